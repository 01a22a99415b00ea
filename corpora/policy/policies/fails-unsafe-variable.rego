package main

deny contains msg if input.resource_changes
