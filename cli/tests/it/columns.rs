//! Batches, dictionaries and kernels change no answer.

use crate::fixture::{Repo, Run};

/// Enough instances for every form of column, with some among them that must be planned the long way.
const WIDE: &str = r#"
#- unit/main.tf
variable "index" { type = number }
variable "env" { type = string }
variable "spec" {
  type = object({ ports = list(number), size = optional(number, 2), tags = optional(map(string), {}) })
}
locals {
  name  = var.index > 20 ? "${upper(var.env)}-${md5(var.env)}" : title(var.env)
  rules = { for pair in setproduct(var.spec.ports, ["a", "b"]) : "${pair[0]}:${pair[1]}" => { port = pair[0] } }
}
resource "terraform_data" "rule" {
  for_each         = local.rules
  input            = merge(each.value, var.spec.tags, { name = local.name, days = try(var.spec.tags.days, lower("NONE")) })
  triggers_replace = var.index == 3 ? sensitive(each.key) : each.key
}
resource "terraform_data" "user" {
  count = var.spec.size
  input = { rule = "id-${terraform_data.rule["80:a"].id}", days = 60 * 24 }
}
output "user" { value = terraform_data.user[0].id }
#- live/main.tf
module "unit" {
  source = "../unit"
  count  = 24
  index  = count.index
  env    = "env${count.index % 3}"
  spec   = { ports = [80, 81 + count.index % 2], tags = count.index % 4 == 0 ? { days = "7" } : null }
}
import {
  to = module.unit[5].terraform_data.user[1]
  id = "existing"
}
resource "terraform_data" "late" { for_each = toset([module.unit[17].user]) }
"#;

#[test]
fn each_part_of_the_engine_can_be_left_out() {
    let repo = Repo::new(WIDE);
    for arguments in ["plan --json", "expand --json"] {
        let without = |part: &str| {
            let mut line = Run::of(repo.command(arguments).env("TFWAVE_BENCH_WITHOUT", part)).lines().remove(0);
            if let Some(timestamp) = line.pointer_mut("/plan/timestamp") {
                timestamp.take();
            }
            line
        };
        let whole = without("");
        assert_eq!(whole["deferred"][0]["origins"][0], "module.unit[17].terraform_data.user[0].id");
        for part in ["batches", "dictionaries", "kernels"] {
            assert_eq!(without(part), whole, "{arguments} without {part}");
        }
    }
}
