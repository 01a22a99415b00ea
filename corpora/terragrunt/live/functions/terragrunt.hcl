include "root" { path = find_in_parent_folders("root.hcl") }

terraform { source = "../../modules//echo" }

locals {
  read = read_terragrunt_config("../network")

  paths = [
    get_terragrunt_dir(), get_original_terragrunt_dir(), get_parent_terragrunt_dir(), path_relative_to_include(),
    path_relative_from_include(), get_path_from_repo_root(), get_path_to_repo_root(),
    find_in_parent_folders("account.hcl"), find_in_parent_folders("absent.hcl", "fallback"),
    try(find_in_parent_folders("absent.tfvars"), "caught"),
  ]
}

inputs = {
  value = {
    paths    = [for path in local.paths : replace(path, get_repo_root(), "TOP")]
    command  = get_terraform_command()
    commands = [get_terraform_commands_that_need_locking(), get_terraform_commands_that_need_input()]
    parallel = get_terraform_commands_that_need_parallelism()
    tfvars   = read_tfvars_file("../common.tfvars")
    marked   = mark_as_read("greeting.tpl")
    template = templatefile("greeting.tpl", { name = "unit" })
    inputs   = local.read.inputs
    source   = local.read.terraform.source
    absent   = read_terragrunt_config("absent.hcl", { inputs = "default" }).inputs
    ran      = run_cmd("--terragrunt-quiet", "sh", "-c", "basename \"$PWD\"")
  }
}
