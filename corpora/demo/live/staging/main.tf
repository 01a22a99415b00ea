variable "services" {
  type = any
}

module "network" {
  source      = "../../modules/network"
  environment = "staging"
  cidr        = "10.1.0.0/16"
  zones       = ["eu-west-1a"]
}

module "service" {
  source   = "../../modules/service"
  for_each = var.services

  environment = "staging"
  name        = each.key
  team        = "platform"
  subnet_ids  = module.network.subnet_ids
  spec        = each.value
}
