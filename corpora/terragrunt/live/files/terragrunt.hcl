terraform { source = "../../modules//files" }

generate "data" {
  path           = "data/generated.txt"
  if_exists      = "error"
  comment_prefix = "; "
  contents       = "generated"
}

generate "kept" {
  path      = "kept.tf"
  if_exists = "skip"
  contents  = "output \"kept\" { value = \"generated\" }"
}

generate "removed" {
  path        = "removed.tf"
  if_exists   = "error"
  if_disabled = "remove"
  disable     = true
  contents    = ""
}

generate "replaced" {
  path              = "replaced.tf"
  if_exists         = "overwrite"
  disable_signature = true
  contents          = "output \"replaced\" { value = \"generated\" }"
}
