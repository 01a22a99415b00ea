package main

resources contains value if {
	walk(input.planned_values.root_module, [path, value])
	path[count(path) - 2] == "resources"
	value.mode == "managed"
}

warn contains sprintf("%d planned: %s", [count(resources), concat(", ", sort({it.address | some it in resources}))])
