"""Recording Terraform's answers, and judging tfwave's against them."""
