variable "environment" {
  type = string
}

variable "cidr" {
  type = string
}

variable "zones" {
  type = list(string)
}

module "label" {
  source      = "../label"
  environment = var.environment
  name        = "network"
  team        = "platform"
}

resource "terraform_data" "vpc" {
  input            = { name = module.label.id, tags = module.label.tags }
  triggers_replace = var.cidr
}

resource "terraform_data" "subnet" {
  for_each = { for index, zone in var.zones : zone => cidrsubnet(var.cidr, 4, index) }

  input            = { vpc = terraform_data.vpc.id, zone = each.key }
  triggers_replace = each.value
}

output "subnet_ids" {
  value = [for zone in var.zones : terraform_data.subnet[zone].id]
}
