variable "zones" { type = set(string) }

resource "terraform_data" "subnet" {
  for_each = var.zones
  input    = "10.0.${index(sort(var.zones), each.key)}.0/24"
}

output "subnets" {
  value = { for zone, subnet in terraform_data.subnet : zone => { id = subnet.id, cidr = subnet.input } }
}

output "zones" { value = var.zones }
output "unset" { value = null }

output "key" {
  value     = "key-${length(var.zones)}"
  sensitive = true
}
