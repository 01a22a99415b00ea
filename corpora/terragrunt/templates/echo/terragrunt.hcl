include "root" { path = find_in_parent_folders("root.hcl") }

terraform { source = "${get_repo_root()}/modules//echo" }

inputs = { value = [values, path_relative_to_include(), file("note.txt")] }
