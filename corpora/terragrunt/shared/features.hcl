feature "inherited" { default = false }
feature "both" { default = "parent" }

inputs = { seen_above = [feature.both.value, feature.own.value] }
