package main

deny contains sprintf("%s in %s, with %d owners", [data.tfwave.root, data.tfwave.workspace, count(data.tfwave.owners)]) if {
	data.tfwave.root != "new"
}
