variable "certificate_ids" {
  type = list(string)
}

# The ids become instance keys, and no id exists until its certificate does.
resource "terraform_data" "record" {
  for_each = toset(var.certificate_ids)

  input = { name = "_validate.${each.key}" }
}
