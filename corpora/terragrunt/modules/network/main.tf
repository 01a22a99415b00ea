variable "name" { type = string }
variable "zones" { type = set(string) }

module "label" {
  source   = "../label"
  for_each = var.zones
  parts    = [var.name, each.key]
}

resource "terraform_data" "subnet" {
  for_each = module.label
  input    = each.value.text
}

output "subnets" { value = tolist([for subnet in terraform_data.subnet : subnet.input]) }
output "zone_of" { value = tomap({ for zone, subnet in terraform_data.subnet : subnet.input => zone }) }

output "token" {
  value     = "not a real secret"
  sensitive = true
}
