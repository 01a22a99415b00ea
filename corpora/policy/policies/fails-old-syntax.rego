package main

deny[msg] {
	msg := "Rego before version 1"
}
