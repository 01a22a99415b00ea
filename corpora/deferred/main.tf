resource "terraform_data" "certificate" {
  for_each = toset(["shop.example.com", "pay.example.com"])

  input = { domain = each.key }
}

locals {
  certificate_ids = [for certificate in terraform_data.certificate : certificate.id]
}

module "validation" {
  source          = "./modules/validation"
  certificate_ids = local.certificate_ids
}
