terraform {
  extra_arguments "files" {
    commands           = get_terraform_commands_that_need_vars()
    arguments          = ["-var-file=${get_terragrunt_dir()}/argument.tfvars"]
    required_var_files = [find_in_parent_folders("common.tfvars")]
    optional_var_files = ["${get_terragrunt_dir()}/optional.tfvars", "${get_terragrunt_dir()}/absent.tfvars"]
    env_vars           = { TF_VAR_from_env_vars = "env_vars" }
  }
}

inputs = {
  from_input       = "input"
  from_environment = "input"
  from_env_vars    = "input"
  from_tfvars      = "input"
  from_required    = "input"
  nulled           = null
  untyped          = { text = "<$${x}>", numbers = [1.5, 12345678901234567890] }
  number           = 3
  parsed           = "[\"a\", \"b\"]"
  anything         = { set = toset(["b", "a"]), text = "$${x}", none = false ? "a" : null }
  undeclared       = true
}
