package main

is_large if count(input.resource_changes) > 3

warn contains "large" if is_large

warn contains sprintf("an empty plan of %s is small", [data.tfwave.root]) if not is_large with input as {"resource_changes": []}
