variable "zones" { type = set(string) }

resource "terraform_data" "renamed" { input = file("name.txt") }

resource "terraform_data" "zone" {
  for_each = var.zones
  input    = each.key
}

output "zones" { value = keys(terraform_data.zone) }

moved {
  from = terraform_data.original
  to   = terraform_data.renamed
}
