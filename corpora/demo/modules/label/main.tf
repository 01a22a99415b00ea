variable "environment" {
  type = string

  validation {
    condition     = contains(["staging", "prod"], var.environment)
    error_message = "The environment must be staging or prod."
  }
}

variable "name" {
  type = string
}

variable "team" {
  type = string
}

output "id" {
  value = lower("${var.environment}-${replace(var.name, "_", "-")}")
}

output "tags" {
  value = { Environment = var.environment, Team = var.team }
}
