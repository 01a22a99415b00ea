package main

# Each of these meets a null, a number or an object, and is then merely undefined.
deny contains sprintf("%s starts with a bad word", [resource.address]) if {
	some resource in input.resource_changes
	some value in resource.change.after.input
	startswith(value, "orders")
}

warn contains sprintf("%s has no tags", [resource.address]) if {
	some resource in input.resource_changes
	not has_tags(resource.change.after.input.tags)
}

has_tags(tags) if count(tags) > 0

warn contains "divided by nothing" if 1 / count(input.format_version) / (count(input.format_version) - 3) > 0
