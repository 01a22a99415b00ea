"""Recording Terraform's answers. The crate in judge/ holds tfwave to them."""
