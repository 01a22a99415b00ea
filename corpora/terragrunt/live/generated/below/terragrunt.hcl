terraform { source = "../../../modules//echo" }

inputs = { value = ["below"] }
