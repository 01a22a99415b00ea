output "note" { value = file("note.txt") }
