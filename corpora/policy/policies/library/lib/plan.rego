package lib.plan

with_action(action) := [resource | some resource in input.resource_changes; action in resource.change.actions]

is_applyable := input.applyable

deny contains "another package is not asked"
