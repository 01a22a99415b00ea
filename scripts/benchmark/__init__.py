"""Workloads, and timing tfwave beside its peers."""
