terraform { source = "../../modules//echo" }

generate "main" {
  path      = "main.tf"
  if_exists = "overwrite_terragrunt"
  contents  = ""
}
