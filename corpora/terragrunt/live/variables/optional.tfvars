from_optional = "optional"
