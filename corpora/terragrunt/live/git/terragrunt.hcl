terraform { source = "git::file://${get_repo_root()}//modules/network?ref=v1" }

inputs = { name = "tagged", zones = ["z"] }
