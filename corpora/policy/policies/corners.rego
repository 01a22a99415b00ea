# Corners of the language that policies often meet.
package main

first := input.resource_changes[0]

warn contains "every over nothing" if every item in input.no { item }

warn contains "every over an empty list" if every item in [] { item }

warn contains "in a null" if "a" in json.unmarshal("null")

warn contains "some in a null" if some _ in first.change.before.no

warn contains "null is not false" if json.unmarshal("null")

warn contains "unequal to nothing" if input.no != 1

warn contains "null sorts first" if json.unmarshal("null") < 1

warn contains "text sorts after numbers" if input.format_version > 100

warn contains "one is one" if 1 == 1.0

warn contains sprintf("%v %v %v", [7 / 2, 7 % 2, round(2.5)])

warn contains sprintf("%v", [object.get(first, ["change", "no", "deeper"], "default")])

warn contains sprintf("%v", [to_number("22") + count("héllo")])

warn contains sprintf("%v", [{"a", "b"} & {"b"} | {"c"}])

warn contains sprintf("%v", [[split("a/b", "/"), substring("hello", 1, -1), indexof("hello", "l"), trim("-a-", "-")]])

warn contains sprintf("%v", [[max([1, 2]), array.concat([1], [2]), object.union({"a": 1}, {"b": 2}), type_name(first)]])

warn contains sprintf("%v", [[glob.match("*.example.com", [], "a.b.example.com"), glob.match("a*", null, "a.b")]])

warn contains sprintf("%v", [[glob.match("{a,b}_*", ["."], "a_x/y"), glob.match("m.**", ["."], "m.a.b")]])

warn contains sprintf("%v", [[net.cidr_contains("0.0.0.0/0", "10.0.0.1"), net.cidr_contains("10.0.0.1/8", "::1/128")]])

warn contains sprintf("%v", [by_action])

by_action[action] contains resource.name if {
	some resource in input.resource_changes
	some action in resource.change.actions
}

default size(_) := "unknown"

size(resource) := resource.change.after.input.size

warn contains size(resource) if some resource in input.resource_changes

kind(["create"]) := "new"

kind([_, _]) := "replaced"

warn contains kind(resource.change.actions) if some resource in input.resource_changes

warn contains msg if {
	msg = concat("/", [name, type])
	name = input.resource_changes[i].name
	type = input.resource_changes[i].type
}

warn contains name if {
	[_, name] := split(input.resource_changes[_].address, ".")
}

warn contains sprintf("%d", [total]) if count(input.resource_changes, total)
