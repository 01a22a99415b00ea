value = "excluded"
