dependency "absent" { config_path = "../absent" }

inputs = { value = dependency.absent.outputs.value }
