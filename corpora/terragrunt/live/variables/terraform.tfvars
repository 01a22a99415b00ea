from_tfvars = "tfvars"
nulled      = "tfvars"
