data "terraform_remote_state" "network" {
  backend  = "local"
  config   = { path = "../network/terraform.tfstate" }
  defaults = { unset = "default" }
}

locals { network = data.terraform_remote_state.network.outputs }

resource "terraform_data" "node" {
  for_each         = local.network.subnets
  input            = { subnet = each.value.id, address = cidrhost(each.value.cidr, 10), key = local.network.key }
  triggers_replace = each.key == "a" ? length(local.network.zones) : 0
}

output "nodes" {
  value = [for zone, node in terraform_data.node : { name = "node-${node.id}", address = node.input.address }]
}

output "note" { value = local.network.unset }
