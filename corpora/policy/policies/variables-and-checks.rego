package main

deny contains sprintf("%s is outside Europe", [input.variables.region.value]) if {
	not startswith(input.variables.region.value, "eu-")
}

warn contains problem.message if some problem in input.checks[_].instances[_].problems
