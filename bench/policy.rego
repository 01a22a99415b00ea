# What scripts/bench_policy.py runs: rules of the usual kinds, each of which looks at every change of a root.
package main

changes contains resource if {
	some resource in input.resource_changes
	resource.change.actions != ["no-op"]
}

deny contains sprintf("%s would be destroyed", [resource.address]) if {
	some resource in changes
	"delete" in resource.change.actions
}

deny contains sprintf("%s is not in snake case", [resource.address]) if {
	some resource in changes
	not regex.match(`^[a-z][a-z0-9_]*$`, resource.name)
}

deny contains sprintf("%s has no %s tag", [resource.address, tag]) if {
	some resource in changes
	tags := resource.change.after.input.tags
	some tag in {"Team", "Env"}
	not tags[tag]
}

warn contains sprintf("%s changes %d objects", [data.tfwave.root, count(changes)]) if count(changes) > 50
