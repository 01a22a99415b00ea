package main

names contains name if name := input.resource_changes[_].change.after.input.name

warn contains sprintf("%q is not in lower case with dashes", [name]) if {
	some name in names
	not regex.match(`^[a-z][a-z\d-]*$`, name)
}

# Braces that count nothing, and \Q...\E, are Go's syntax.
deny contains sprintf("%s holds a placeholder", [name]) if {
	some name in names
	regex.match(`\Q-\E{[a-z]+}`, name)
}
