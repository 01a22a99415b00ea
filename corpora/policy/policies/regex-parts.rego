package main

warn contains msg if {
	address := input.resource_changes[_].address
	msg := sprintf("%v %v %v %s %v %v", [
		regex.split(`[.\[\]]`, address),
		regex.find_n(`[a-z]{4,}`, address, 2),
		regex.find_all_string_submatch_n(`(\w+)\.(x)?(\w+)`, address, -1),
		regex.replace(address, `^(?P<kind>\w+)\.(\w+)`, "$2 of ${kind}$$"),
		regex.split(``, "abc"),
		regex.is_valid(`(?<=a)b`),
	])
}
