package main

weights := {"create": 1, "update": 2.5, "delete": 10}

score := sum([weights[action] | some action in input.resource_changes[_].change.actions])

default level := "low"

level := "high" if score > 20

else := "medium" if score > 4

deny contains sprintf("the risk is %s, with a score of %v", [level, score]) if level != "low"
