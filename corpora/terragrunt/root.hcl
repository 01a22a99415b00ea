locals {
  account = read_terragrunt_config(find_in_parent_folders("account.hcl"))
  stage   = get_env("TFWAVE_STAGE")
  prefix  = "${local.account.locals.name}-${local.stage}"
}

remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
  config   = { path = "${get_parent_terragrunt_dir()}/state/${path_relative_to_include()}.tfstate" }
}

generate "prefix" {
  path      = "prefix.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    output "prefix" { value = "${local.prefix}" }
  EOT
}

inputs = {
  name = local.prefix
  tags = { team = "platform", owners = ["root"], kept = { a = 1 }, blank = "set" }
}
