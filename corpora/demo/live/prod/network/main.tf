module "network" {
  source      = "../../../modules/network"
  environment = "prod"
  cidr        = "10.0.0.0/16"
  zones       = ["eu-west-1a", "eu-west-1b"]
}

output "subnet_ids" {
  value = module.network.subnet_ids
}
