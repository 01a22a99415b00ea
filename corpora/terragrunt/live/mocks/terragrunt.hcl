terraform { source = "../../modules//echo" }

dependency "unapplied" {
  config_path  = "../unapplied"
  mock_outputs = { value = "mock" }
}

dependency "merged" {
  config_path                   = "../network/terragrunt.hcl"
  mock_outputs                  = { subnets = ["mock"], later = "mock" }
  mock_outputs_merge_with_state = true
}

dependency "skipped" {
  config_path  = "../network"
  skip_outputs = true
  mock_outputs = { subnets = ["skipped"] }
}

dependency "disabled" {
  config_path  = "../nowhere"
  enabled      = false
  mock_outputs = { value = "disabled" }
}

dependency "own_backend" { config_path = "../own-backend" }

inputs = {
  value = [
    dependency.unapplied.outputs, dependency.merged.outputs, dependency.skipped.outputs,
    dependency.disabled.outputs, dependency.own_backend.outputs,
  ]
}
