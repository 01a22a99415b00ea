include "root" { path = find_in_parent_folders("root.hcl") }

include "service" {
  path   = "../../shared/service.hcl"
  expose = true
}

include "unmerged" {
  path           = "../../shared/unmerged.hcl"
  merge_strategy = "no_merge"
  expose         = true
}

terraform {
  extra_arguments "size" {
    commands  = ["plan"]
    arguments = ["-var=replicas=2", "-lock-timeout=5m"]
  }
}

locals {
  shout  = upper(local.colour)
  colour = include.unmerged.locals.colour
}

generate = include.unmerged.generate

inputs = {
  extra = {
    shout    = local.shout
    banner   = include.service.locals.banner
    size     = include.unmerged.inputs.extra.size
    token    = dependency.network.outputs.token
    unmocked = dependency.network.outputs.zone_of
  }
}
