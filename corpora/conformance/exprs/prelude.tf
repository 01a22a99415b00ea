resource "terraform_data" "u" {
  input = {
    str = "x", num = 1, bool = true
    list = tolist(["a"]), set = toset(["a"]), map = tomap({ a = "x" })
    obj = { a = "x", n = 1 }, tuple = ["a", 1], objs = tolist([{ id = "x" }])
  }
}
locals {
  u   = terraform_data.u.output
  dyn = jsondecode(local.u.str)
}
