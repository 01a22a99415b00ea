package main

warn contains sprintf("%v %v %v", [numbers.range(3, 1), numbers.range_step(0, 7, 3), [port | some port in low]])

low contains port if {
	port := input.resource_changes[_].change.after.input.port
	port in numbers.range(1, 100)
}
