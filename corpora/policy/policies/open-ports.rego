package main

deny contains msg if {
	some resource in input.resource_changes
	rule := resource.change.after.input
	some cidr in rule.cidrs
	not net.cidr_contains("10.0.0.0/8", cidr)
	msg := sprintf("port %d of %s is open to %s", [rule.port, resource.address, cidr])
}
