"""The Terraform text of the workloads."""

MODULES = {
    "label": """
variable "team" { type = string }
variable "env" { type = string }
variable "name" { type = string }
variable "tags" {
  type    = map(string)
  default = {}
}
locals {
  id = lower(join("-", compact([var.team, var.env, replace(var.name, "/[^a-zA-Z0-9]+/", "-")])))
}
output "id" { value = length(local.id) > 40 ? "${substr(local.id, 0, 32)}-${substr(md5(local.id), 0, 7)}" : local.id }
output "tags" { value = merge({ Team = title(var.team), Env = upper(var.env), Name = local.id }, var.tags) }
""",
    "network": """
variable "team" { type = string }
variable "env" { type = string }
variable "zones" { type = list(string) }
variable "single_nat" { type = bool }
variable "cidr" {
  type = string
  validation {
    condition     = can(cidrhost(var.cidr, 0))
    error_message = "Not a CIDR block."
  }
}
module "label" {
  source = "../label"
  team   = var.team
  env    = var.env
  name   = "net"
}
resource "terraform_data" "vpc" { input = { cidr = var.cidr, tags = module.label.tags } }
resource "terraform_data" "subnet" {
  count = length(var.zones)
  input = {
    vpc  = terraform_data.vpc.id
    zone = var.zones[count.index]
    cidr = cidrsubnet(var.cidr, 4, count.index)
    name = format("%s-%02d", module.label.id, count.index + 1)
  }
}
resource "terraform_data" "nat" {
  count = var.single_nat ? 1 : length(terraform_data.subnet)
  input = { subnet = element(terraform_data.subnet[*].id, count.index) }
}
resource "terraform_data" "route" {
  count = length(terraform_data.subnet)
  input = { to = "0.0.0.0/0", via = element(terraform_data.nat[*].id, count.index) }
}
output "subnet_ids" { value = terraform_data.subnet[*].id }
output "cidrs" { value = [for s in terraform_data.subnet : s.input.cidr] }
""",
    "service": """
variable "team" { type = string }
variable "env" { type = string }
variable "name" { type = string }
variable "subnet_ids" { type = list(string) }
variable "cidrs" { type = list(string) }
variable "spec" {
  type = object({
    replicas = optional(number, 2)
    memory   = optional(number, 512)
    ports    = list(number)
    queues   = optional(set(string), [])
    tags     = optional(map(string), {})
  })
}
module "label" {
  source = "../label"
  team   = var.team
  env    = var.env
  name   = var.name
  tags   = var.spec.tags
}
locals {
  replicas = var.env == "prod" ? max(var.spec.replicas, 3) : var.spec.replicas
  rules = { for pair in setproduct(var.spec.ports, var.cidrs) :
  "${pair[0]}:${pair[1]}" => { port = pair[0], cidr = pair[1], tls = contains([443, 8443], pair[0]) } }
}
resource "terraform_data" "task" {
  count = local.replicas
  input = {
    name   = "${module.label.id}-${count.index}"
    memory = var.spec.memory * (count.index == 0 ? 2 : 1)
    subnet = var.subnet_ids[count.index % length(var.subnet_ids)]
    tags   = module.label.tags
  }
}
resource "terraform_data" "rule" {
  for_each = local.rules
  input    = merge(each.value, { description = "allow ${each.key} to ${module.label.id}" })
}
resource "terraform_data" "queue" {
  for_each = var.spec.queues
  input    = { name = "${module.label.id}-${each.key}", days = try(tonumber(var.spec.tags["retention"]), 4) }
}
resource "terraform_data" "policy" {
  count = length(terraform_data.queue) > 0 ? 1 : 0
  input = jsonencode({ Statement = [for k, q in terraform_data.queue : { Sid = title(k), Resource = q.input.name }] })
}
output "task_ids" { value = terraform_data.task[*].id }
""",
}

STACK = """
module "network" {{
  source     = "{modules}/network"
  team       = var.team
  env        = var.env
  cidr       = "10.{octet}.0.0/16"
  zones      = {zones}
  single_nat = var.env != "prod"
}}
module "service" {{
  source     = "{modules}/service"
  for_each   = local.services
  team       = var.team
  env        = var.env
  name       = each.key
  spec       = each.value
  subnet_ids = module.network.subnet_ids
  cidrs      = module.network.cidrs
}}
resource "terraform_data" "alarm" {{
  count = length(flatten([for s in module.service : s.task_ids])) > 8 ? 2 : 1
  input = "${{var.team}}-${{var.env}}-${{count.index}}"
}}
output "tasks" {{ value = {{ for name, s in module.service : name => length(s.task_ids) }} }}
"""
AWS_APP = """
variable "name" { type = string }
variable "cidr" { type = string }
variable "ports" { type = list(number) }
variable "logs" { type = set(string) }
data "aws_caller_identity" "me" {}
data "aws_availability_zones" "all" {}
resource "aws_vpc" "main" {
  cidr_block = var.cidr
  tags       = { Name = var.name }
}
resource "aws_subnet" "private" {
  count             = min(2, length(data.aws_availability_zones.all.names))
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.all.names[count.index]
  cidr_block        = cidrsubnet(var.cidr, 8, count.index)
}
resource "aws_security_group" "app" {
  name   = var.name
  vpc_id = aws_vpc.main.id
  dynamic "ingress" {
    for_each = var.ports
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = aws_subnet.private[*].cidr_block
    }
  }
}
resource "aws_cloudwatch_log_group" "app" {
  for_each          = var.logs
  name              = "/${var.name}/${each.key}"
  retention_in_days = 7
}
data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "AWS"
      identifiers = ["arn:aws:iam::${data.aws_caller_identity.me.account_id}:root"]
    }
  }
}
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = data.aws_iam_policy_document.trust.json
}
resource "aws_ssm_parameter" "password" {
  name  = "/${var.name}/password"
  type  = "SecureString"
  value = "not-for-reports-${var.name}"
}
output "vpc_id" { value = aws_vpc.main.id }
"""

AWS_ROOT = """
terraform {{
  required_providers {{
    aws = {{ source = "hashicorp/aws", version = "~> 6.0" }}
  }}
  backend "s3" {{
    bucket         = "tfstate"
    key            = "{name}.tfstate"
    region         = "eu-west-1"
    use_path_style = true
    use_lockfile   = true
  }}
}}
provider "aws" {{
  region = "{region}"
  default_tags {{
    tags = {{ Owner = "{owner}" }}
  }}
}}
module "app" {{
  source = "../../modules/app"
  name   = "{name}"
  cidr   = "10.{octet}.0.0/16"
  ports  = {ports}
  logs   = {logs}
}}
output "vpc_id" {{ value = module.app.vpc_id }}
"""

S3_ROOT = """
terraform {{
  backend "s3" {{
    bucket                      = "tfstate"
    key                         = "{name}.tfstate"
    region                      = "eu-west-1"
    access_key                  = "made-up"
    secret_key                  = "made-up"
    use_path_style              = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }}
}}
resource "terraform_data" "name" {{ input = "{name}" }}
"""
