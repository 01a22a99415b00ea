terraform { source = "../../modules//echo" }

inputs = { value = [2] }
