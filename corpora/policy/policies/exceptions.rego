package main

deny_deletes contains "deletes" if input.resource_changes

warn_deletes contains "a warning of the same suffix"

deny contains "bare"

deny_other contains "other"

exception contains ["deletes"] if input.prior_state.values

exception contains [""] if input.variables.region
