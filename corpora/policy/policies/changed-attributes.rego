package main

warn contains msg if {
	some resource in input.resource_changes
	{"before": before, "after": after} := object.filter(resource.change, ["before", "after"])
	some key, old in before.input.tags
	new := after.input.tags[key]
	old != new
	msg := sprintf("%s: tag %s goes from %s to %s", [resource.address, key, old, new])
}
