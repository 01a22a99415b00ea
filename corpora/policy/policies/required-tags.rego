package main

required := {"team", "env"}

warn contains msg if {
	some resource in input.resource_changes
	missing := required - {key | resource.change.after.input.tags[key]}
	count(missing) > 0
	msg := sprintf("%s lacks %v", [resource.address, missing])
}
