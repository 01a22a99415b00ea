resource "terraform_data" "database" {
  input = { engine = "postgres", version = 16 }

  lifecycle {
    prevent_destroy = true
  }
}

moved {
  from = terraform_data.db
  to   = terraform_data.database
}
