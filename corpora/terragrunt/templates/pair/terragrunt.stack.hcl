unit "second" {
  source = "${get_repo_root()}/templates/echo"
  path   = "second"
  values = { zones = concat(values.zones, ["d"]) }
}
