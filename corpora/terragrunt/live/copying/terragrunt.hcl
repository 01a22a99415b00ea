terraform {
  source            = "../../modules//echo"
  include_in_copy   = ["**/.keep"]
  exclude_from_copy = ["conf/skip", "*.auto.tfvars"]
}

generate "added" {
  path      = "../echo/part/added.tf"
  if_exists = "overwrite"
  contents  = "output \"added\" { value = local.own }"
}

inputs = { value = ["input"] }
