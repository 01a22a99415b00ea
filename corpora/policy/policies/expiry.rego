package main

deny contains msg if {
	expires := time.parse_rfc3339_ns(input.resource_changes[_].change.after.input.tags.expires)
	expires < time.parse_ns("2006-01-02", "2024-01-01")
	expires < time.now_ns()
	msg := sprintf("expired on %v, a %s", [time.date(expires), time.weekday(expires)])
}
