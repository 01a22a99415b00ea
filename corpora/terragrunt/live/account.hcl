locals {
  name  = "shop"
  zones = ["a", "b"]
}

inputs = { region = "north", zones = toset(local.zones) }
