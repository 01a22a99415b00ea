terraform { source = "../../modules/network" }

inputs = { name = "n", zones = ["a"] }
