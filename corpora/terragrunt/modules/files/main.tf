module "label" {
  source = "./label"
  parts  = ["own", "module"]
}

output "files" {
  value = {
    both      = file("${path.module}/both.txt")
    source    = file("${path.cwd}/source.txt")
    generated = file("data/generated.txt")
    sibling   = fileexists("../echo/main.tf")
    listed    = fileset(path.module, "**/*.txt")
    label     = module.label.text
  }
}
