output "replaced" { value = "from the source" }
