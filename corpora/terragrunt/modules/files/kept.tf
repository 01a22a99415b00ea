output "kept" { value = "from the source" }
