package main

warn contains msg if {
	database := input.resource_changes[_].change.after.input
	msg := sprintf("%-16s|%8.2f|%03d|%x|%t|%e|%d|100%%", [
		database.name, database.price, database.replicas, 255, database.encrypted, database.price, database.price,
	])
}

warn contains sprintf("%s and %s", ["one"])

warn contains sprintf("%s", [1, "two"])

warn contains sprintf("%[2]s %[1]s %v", ["a", "b"])

warn contains sprintf("%v %v %v %s %v", [null, set(), {"b": [1, 2.5], "a": {"x"}}, ["y"], 0.00001])
