package main

deny contains "a second file of the same package" if data.lib.plan.is_applyable
