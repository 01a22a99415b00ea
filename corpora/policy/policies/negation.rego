# Which parts of a negated expression must be defined for it to hold.
package main

never := input.no

null_value := json.unmarshal("null")

false_value := json.unmarshal("false")

is_x(text) if text == "x"

warn contains "1" if not startswith(input.no, "x")

warn contains "2" if not startswith(input.format_version, "x")

warn contains "3" if not input.no == 1

warn contains "4" if not input.no != 1

warn contains "5" if not input.no > 1

warn contains "6" if not input.no

warn contains "7" if not input.no[input.nor]

warn contains "8" if not input.variables[input.no]

warn contains "9" if not input.no[input.format_version]

warn contains "10" if not "a" in input.no

warn contains "11" if not input.no in {"a"}

warn contains "12" if not "a" in {"b", input.no}

warn contains "13" if not count(input.no) == 0

warn contains "14" if not count(null_value) == 0

warn contains "15" if not count(null_value) > 0

warn contains "16" if not (input.no + 1) * 2 == 4

warn contains "17" if not (count(input.format_version) + 1) * 2 == 4

warn contains "18" if not [input.no] == [1]

warn contains "19" if not input.no = 1

warn contains "20" if not never

warn contains "21" if not is_string(never)

warn contains "22" if not never == 1

warn contains "23" if not is_x(input.no)

warn contains "24" if not is_x(input.format_version)

warn contains "25" if not is_x(false_value)

warn contains "26" if not json.unmarshal(input.no).x

warn contains "27" if not object.get(input, "no", {}).x

warn contains "28" if not is_x(input.format_version) with input as {}

warn contains "29" if not is_x(input.no) with input as {"no": "é"}

warn contains "30" if not is_string([x | some x in input.resource_changes; not is_x(x.y)][0])

warn contains "31" if not regex.match(`^a`,
	input.no)

warn contains "32" if not startswith(null_value, "x")
