package main

owner := resource.name if some resource in input.resource_changes

deny contains owner if owner == "nobody"
