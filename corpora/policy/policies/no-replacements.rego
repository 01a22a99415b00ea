package main

replaces(resource) if {
	"delete" in resource.change.actions
	"create" in resource.change.actions
}

violation contains {"msg": msg, "details": {"address": resource.address}} if {
	resource := input.resource_changes[_]
	replaces(resource)
	msg := sprintf("%v is replaced because of %v", [resource.address, resource.change.replace_paths])
}
