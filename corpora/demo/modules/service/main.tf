variable "environment" {
  type = string
}

variable "name" {
  type = string
}

variable "team" {
  type = string
}

variable "subnet_ids" {
  type = list(string)
}

variable "spec" {
  type = object({
    image    = string
    replicas = optional(number, 1)
    memory   = optional(number, 512)
    queues   = optional(set(string), [])
  })
}

module "label" {
  source      = "../label"
  environment = var.environment
  name        = var.name
  team        = var.team
}

resource "terraform_data" "task" {
  count = var.spec.replicas

  input = {
    name   = "${module.label.id}-${count.index}"
    memory = var.spec.memory
    subnet = element(var.subnet_ids, count.index)
    tags   = module.label.tags
  }
  triggers_replace = var.spec.image

  lifecycle {
    create_before_destroy = true
  }
}

resource "terraform_data" "queue" {
  for_each = var.spec.queues

  input = { name = "${module.label.id}-${each.key}" }
}

output "hostname" {
  value = "${module.label.id}.internal"
}
