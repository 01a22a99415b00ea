package main

deny contains "never true" if startswith("one argument")
