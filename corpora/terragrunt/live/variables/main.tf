variable "from_input" {}
variable "from_environment" {}
variable "from_env_vars" {}
variable "from_tfvars" {}
variable "from_argument" {}
variable "from_required" {}
variable "from_optional" {}
variable "nulled" { default = "default" }
variable "untyped" {}
variable "number" { type = number }
variable "parsed" { type = list(string) }
variable "anything" { type = any }

output "sources" {
  value = [
    var.from_input, var.from_environment, var.from_env_vars, var.from_tfvars, var.from_argument, var.from_required,
    var.from_optional,
  ]
}

output "forms" { value = [var.nulled, var.untyped, var.number, var.parsed, var.anything] }
