package main

warn contains msg if {
	some resource in input.resource_changes
	resource.change.after_unknown.input == true
	msg := sprintf("%s cannot be checked until apply", [resource.address])
}

deny contains sprintf("output %s is unknown", [name]) if input.output_changes[name].after_unknown
