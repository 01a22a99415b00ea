locals {
  base   = "${get_parent_terragrunt_dir()}/../modules"
  banner = trimspace(file("banner.txt"))
}

terraform {
  source = "${local.base}//service"

  extra_arguments "size" {
    commands  = ["plan", "apply"]
    arguments = ["-var", "replicas=9"]
  }
}

dependency "network" {
  config_path                             = "../network"
  mock_outputs                            = { zone_of = { mock = "x" }, extras = ["shared"] }
  mock_outputs_allowed_terraform_commands = ["validate"]
  mock_outputs_merge_strategy_with_state  = "deep_map_only"
}

inputs = {
  subnets = dependency.network.outputs.subnets
  tags    = { owners = ["service"], banner = local.banner, here = basename(get_terragrunt_dir()) }
}
