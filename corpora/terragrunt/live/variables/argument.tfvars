from_argument = "argument"
