package main

deny contains sprintf("%s is not encrypted", [resource.address]) if {
	some resource in input.resource_changes
	resource.name == "database"
	resource.change.after
	not resource.change.after.input.encrypted
}
