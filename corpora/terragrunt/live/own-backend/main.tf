terraform {
  backend "local" {}
}

variable "size" { type = string }

resource "terraform_data" "disk" { input = var.size }

output "size" { value = terraform_data.disk.output }
