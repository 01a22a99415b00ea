package main

deny contains "never" if input.no_such_key

warn contains "never" if false
