"""Seeded random configurations, for comparing tfwave with Terraform."""
