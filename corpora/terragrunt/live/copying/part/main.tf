locals { own = "unit" }
