variable "services" {
  type = any
}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

module "service" {
  source   = "../../../modules/service"
  for_each = var.services

  environment = "prod"
  name        = each.key
  team        = "payments"
  subnet_ids  = data.terraform_remote_state.network.outputs.subnet_ids
  spec        = each.value
}

output "hostnames" {
  value = { for name, service in module.service : name => service.hostname }
}
