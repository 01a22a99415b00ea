variable "is_earlier" { default = false }

module "web" {
  source = "../service"
  name   = "web"
  ports  = var.is_earlier ? [80, 443] : [443]
  tags   = { team = "web", env = var.is_earlier ? "stage" : "prod" }
}

resource "terraform_data" "database" {
  input            = { name = "sessions", encrypted = true, engine = "16.2.0", size = "20Gi", price = 0.25, replicas = 1 }
  triggers_replace = var.is_earlier
}
