package main

deny contains msg if {
	some resource in input.resource_changes
	resource.change.actions == ["delete"]
	msg := sprintf("%s would be deleted (%s)", [resource.address, resource.action_reason])
}
