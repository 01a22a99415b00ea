locals { zones = toset(["a", "b"]) }

unit "first" {
  source = "../../templates/echo"
  path   = "group/first"
  values = { zones = local.zones, from = basename(get_terragrunt_dir()) }
}

unit "beside" {
  source                  = "../../templates/echo"
  path                    = "beside"
  no_dot_terragrunt_stack = true
  values                  = { zones = [] }
}

stack "inner" {
  source = "../../templates/pair"
  path   = "inner"
  values = { zones = ["c"] }
}
