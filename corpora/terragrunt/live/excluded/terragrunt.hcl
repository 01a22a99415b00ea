terraform { source = "../../modules//echo" }

exclude {
  if                   = get_env("TFWAVE_STAGE") == "test"
  actions              = ["plan"]
  exclude_dependencies = true
}

dependencies { paths = ["../excluded-too"] }

inputs = { value = [1] }
