package main

databases[resource.address] := resource.change.after.input if {
	some resource in input.resource_changes
	resource.name == "database"
}

deny contains sprintf("%s runs %s", [address, database.engine]) if {
	some address, database in databases
	semver.compare(database.engine, "13.0.0") < 0
}

warn contains sprintf("%s costs %v for %d bytes", [address, database.price * database.replicas, bytes]) if {
	some address, database in databases
	bytes := units.parse_bytes(database.size)
}
