# A head that is undefined for some solutions of its body, or that iterates.
package main

xs := [{"a": "1"}, {}, {"a": "3"}, {}]

warn contains x.a if some x in xs

warn contains sprintf("s%v", [x.a]) if some x in xs

warn contains {"msg": concat("", ["o", x.a])} if some x in xs

warn contains concat("", ["w", xs[_].a])

warn contains sprintf("c%v", [[x.a | some x in xs]])

warn contains sprintf("d%v", [{x.a | some x in xs}])

warn contains sprintf("e%v", [{k: x.a | some k, x in xs}])

o[k] := x.a if some k, x in xs

warn contains sprintf("f%v", [o])

o2[x.a] := 1 if some x in xs

warn contains sprintf("g%v", [o2])

o3[x.a] contains 1 if some x in xs

warn contains sprintf("h%v", [o3])

one := x.a if some x in [{}, {"a": "i"}, {}]

warn contains one

f(ys) := y.a if some y in ys

warn contains f([{}, {"a": "j"}, {}])

kind(["create"]) := "new"

kind([_, _]) := "replaced"

warn contains kind(y) if some y in [["a","b"], ["c"]]

warn contains sprintf("k%v", [[xs[_].a | true]])

no := input.errored

warn contains sprintf("l%v", [no])

level(x) := x.a if x.b

else := x.c if { x.d } # A comment.

else := concat("", ["m", "3"])

warn contains level(x) if some x in [{"a": "m1", "b": true}, {"c": "m2", "d": true}, {"b": true}]

chosen := input.no if input.format_version

else := input.format_version if true

warn contains chosen

warn contains sprintf("n%v", [
	x.a,
]) if {
	some x in xs
	not x.b # A comment.
}

nested[x.a][k] := (k + 1) * 2 if some k, x in xs

warn contains sprintf("p%v", [nested])

warn contains input.no[_]

warn contains sprintf("q%v", [xs]) if true with input as {}

warn contains last.a if "3" == xs[_].a with input as "" with data.tfwave as `raw`

last := {"a": "r"}

warn contains sprintf("t%v", ["a" == last.a]) if "" != last.a

ends_in_text := last.a == ""

warn contains sprintf("u%v", [ends_in_text]) if not `a` == lower(`é`)
