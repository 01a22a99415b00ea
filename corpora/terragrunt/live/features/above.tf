variable "seen_above" { type = any }

output "seen_above" { value = var.seen_above }
