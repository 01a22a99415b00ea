locals {
  colour = "green"
}

inputs = { name = "never merged", extra = { size = 3 } }

generate "note" {
  path      = "note.tf"
  if_exists = "error"
  contents  = "output \"note\" { value = \"handed on\" }"
}
