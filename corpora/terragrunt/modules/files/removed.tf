output "removed" { value = "from the source" }
