include { path = find_in_parent_folders("root.hcl") }

terraform {
  source = "../../modules/echo"

  before_hook "greet" {
    commands = ["plan"]
    execute  = ["true"]
  }
}

dependencies { paths = ["../network"] }

inputs = { value = ["not applied"] }
