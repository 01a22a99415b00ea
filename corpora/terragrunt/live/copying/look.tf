module "part" { source = "./part" }

output "part" { value = module.part }
output "hidden" { value = fileexists(".debug") }
output "listed" { value = [for name in fileset(path.module, "conf/**") : name if !strcontains(name, "manifest")] }
