terraform {
  encryption {
    key_provider "pbkdf2" "inner" {
      passphrase    = "a passphrase for the test"
      iterations    = 200000
      hash_function = "sha256"
    }
    key_provider "pbkdf2" "outer" {
      chain                    = key_provider.pbkdf2.inner
      iterations               = 200000
      hash_function            = "sha256"
      key_length               = 24
      encrypted_metadata_alias = "renamed"
    }
    method "aes_gcm" "main" {
      keys = key_provider.pbkdf2.outer
      aad  = [1, 2, 3]
    }
    state { method = method.aes_gcm.main }
  }
}
resource "terraform_data" "db" { input = "hunter2-marker" }
