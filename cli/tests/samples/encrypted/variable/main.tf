variable "passphrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "main" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
    state { method = method.aes_gcm.main }
  }
}
resource "terraform_data" "db" { input = "hunter2-marker" }
output "secret" { value = terraform_data.db.input }
