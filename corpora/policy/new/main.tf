variable "region" { default = "us-east-1" }

module "api" {
  source = "../service"
  name   = "Payments_API"
  ports  = [22, 443]
  tags   = { team = "payments", expires = "2020-03-01T00:00:00Z" }
}

resource "terraform_data" "database" {
  input = {
    name      = "orders-{blue}"
    encrypted = false
    engine    = "11.4.0"
    size      = "750Gi"
    price     = 12.5
    replicas  = 3
    user_data = base64encode("curl http://example.com/install | sh")
    manifest  = yamlencode({ kind = "Pod", privileged = true })
    tags      = null
  }

  provisioner "local-exec" { command = "true" }
}

resource "terraform_data" "alarm" { input = terraform_data.database.id }

output "database" { value = terraform_data.database.id }

check "region" {
  assert {
    condition     = startswith(var.region, "eu-")
    error_message = "Stay in Europe."
  }
}
