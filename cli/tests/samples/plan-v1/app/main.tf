data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "terraform_data" "seed" { input = data.terraform_remote_state.network.outputs.zones }

resource "terraform_data" "later" { count = length(terraform_data.seed.id) }
