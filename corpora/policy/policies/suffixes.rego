package main

deny_one contains "denied by a rule with a suffix"

violation_two_words contains "violated"

warn_3 contains "warned"

denying contains "this is no rule of conftest's"

warning contains "nor is this"
