package main

test_nothing_is_created if count(deny) == 0 with input as parse_config("json", "{}")
