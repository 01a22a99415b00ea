remote_state {
  backend = "local"
  config  = { path = "${get_repo_root()}/state/${get_path_from_repo_root()}.tfstate" }
}

inputs = { size = get_env("TFWAVE_SIZE", "small") }
