package main

warn contains msg if {
	some name, call in input.configuration.root_module.module_calls
	not strings.any_prefix_match(call.source, ["git::", "registry."])
	msg := sprintf("module %s comes from %s", [upper(name), trim_prefix(call.source, "../")])
}
