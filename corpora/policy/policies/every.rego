package main

all_created if {
	every resource in input.resource_changes {
		resource.change.actions == ["create"]
	}
}

warn contains "this root is new" if all_created

deny contains "this root is not new" if not all_created
