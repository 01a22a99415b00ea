package main

deny contains "never reached" if {
	input.no_such_key
	no_such_function(1)
}
