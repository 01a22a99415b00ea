include "root" {
  path           = find_in_parent_folders("root.hcl")
  merge_strategy = "deep"
}

include "service" {
  path           = "../../shared/service.hcl"
  merge_strategy = "deep"
}

terraform {
  extra_arguments "size" {
    commands  = ["apply"]
    arguments = ["-var", "replicas=5"]
  }
}

dependency "network" {
  config_path                             = "../network"
  mock_outputs                            = { extras = ["own"] }
  mock_outputs_allowed_terraform_commands = ["plan"]
}

generate "prefix" {
  path      = "prefix.tf"
  if_exists = "overwrite"
  contents  = "output \"prefix\" { value = \"the unit's own\" }"
}

inputs = {
  tags  = { owners = ["deep"], kept = { b = 2 }, team = null, blank = "" }
  extra = dependency.network.outputs
}
