include "root" { path = find_in_parent_folders("root.hcl") }

terraform { source = "../../modules//network" }

inputs = read_terragrunt_config("../account.hcl").inputs
