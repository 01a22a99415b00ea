package main

deny contains "a script is piped into a shell" if {
	contains(base64.decode(input.resource_changes[_].change.after.input.user_data), "| sh")
}

deny contains "a pod is privileged" if {
	yaml.unmarshal(input.resource_changes[_].change.after.input.manifest).privileged
}
