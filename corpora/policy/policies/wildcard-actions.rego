package main

deny contains msg if {
	some resource in input.resource_changes
	some statement in json.unmarshal(resource.change.after.input.policy).Statement
	some action in statement.Action
	glob.match("iam:*", [":"], action)
	msg := concat(" ", [resource.address, "allows", action, "in", json.marshal(statement)])
}
