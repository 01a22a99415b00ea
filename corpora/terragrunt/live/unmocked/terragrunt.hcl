terraform { source = "../../modules//echo" }

dependency "unapplied" {
  config_path                             = "../unapplied"
  mock_outputs                            = { value = "mock" }
  mock_outputs_allowed_terraform_commands = ["validate"]
}

inputs = { value = ["never reads it"] }
