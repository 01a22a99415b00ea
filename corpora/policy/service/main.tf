variable "name" { type = string }
variable "ports" { type = list(number) }
variable "tags" { type = map(string) }

resource "terraform_data" "rule" {
  for_each = toset([for port in var.ports : tostring(port)])
  input = {
    port  = tonumber(each.key)
    cidrs = each.key == "443" ? ["10.0.0.0/8"] : ["0.0.0.0/0", "10.1.0.0/16"]
    tags  = var.tags
  }
}

resource "terraform_data" "role" {
  input = {
    name   = "${var.name}-role"
    policy = jsonencode({ Statement = [{ Effect = "Allow", Action = ["s3:GetObject", "iam:*"], Resource = "*" }] })
    tags   = var.tags
  }
}
