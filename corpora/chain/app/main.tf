data "terraform_remote_state" "of" {
  for_each = toset(["cluster", "network"])
  backend  = "local"
  config   = { path = "../${each.key}/terraform.tfstate" }
}

locals { nodes = data.terraform_remote_state.of["cluster"].outputs.nodes }

resource "terraform_data" "task" {
  count = length(local.nodes)
  input = local.nodes[count.index]
}

output "summary" {
  value = {
    zones    = data.terraform_remote_state.of["network"].outputs.zones
    note     = data.terraform_remote_state.of["cluster"].outputs.note
    prefixed = [for node in local.nodes : startswith(node.name, "node-")]
  }
}
