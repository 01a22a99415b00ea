terraform { source = "../../modules//echo" }

exclude {
  if      = true
  actions = ["apply"]
}

inputs = { value = [3] }
