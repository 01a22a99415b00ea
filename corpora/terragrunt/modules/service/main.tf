variable "name" { type = string }
variable "subnets" { type = list(string) }
variable "tags" { type = any }

variable "replicas" {
  type    = number
  default = 1
}

variable "extra" {
  type    = any
  default = "none"
}

resource "terraform_data" "task" {
  count = var.replicas
  input = { name = var.name, subnet = element(var.subnets, count.index), tags = var.tags }
}

output "extra" { value = var.extra }
