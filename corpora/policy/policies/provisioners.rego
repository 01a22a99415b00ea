package main

deny contains msg if {
	some resource in input.configuration.root_module.resources
	some provisioner in object.get(resource, "provisioners", [])
	msg := sprintf("%s runs %s", [resource.address, provisioner.type])
}
