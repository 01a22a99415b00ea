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

/// Each resource has instances that stay as they are, beside some that only look so.
const STORED: &str = r#"
#- live/main.tf
locals {
  inputs = [1, "1", 0.1, true, [1], { a = 1 }, tolist(["a"]), tomap({ a = "b" }), null, sensitive("s"), "was plain", 7]
}
resource "terraform_data" "inputs" {
  count = length(local.inputs)
  input = local.inputs[count.index]
}
resource "terraform_data" "tagged" {
  count            = 8
  input            = { name = "n${count.index}", tags = merge({ a = 1 }, { index = count.index }) }
  triggers_replace = count.index == 2 ? "old" : null
}
resource "terraform_data" "before_move" {
  count = 5
  input = count.index
}
"#;

/// What `arguments` give, which must be the same without each part.
fn answer(repo: &Repo, arguments: &str) -> serde_json::Value {
    let without = |part: &str| {
        let mut line = Run::of(repo.command(arguments).env("TFWAVE_BENCH_WITHOUT", part)).lines().remove(0);
        if let Some(timestamp) = line.pointer_mut("/plan/timestamp") {
            timestamp.take();
        }
        line
    };
    let whole = without("");
    for part in ["batches", "dictionaries", "kernels"] {
        assert_eq!(without(part), whole, "{arguments} without {part}");
    }
    whole
}

#[test]
fn each_part_of_the_engine_can_be_left_out() {
    let repo = Repo::new(WIDE);
    for arguments in ["plan --json", "expand --json"] {
        assert_eq!(answer(&repo, arguments)["deferred"][0]["origins"][0], "module.unit[17].terraform_data.user[0].id");
    }
}

#[test]
fn only_what_is_unchanged_is_planned_as_unchanged() {
    let repo = Repo::new(STORED).applied();
    let changed = |arguments| {
        let line = answer(&repo, arguments);
        let changes = line["plan"]["resource_changes"].as_array().unwrap().iter();
        let changed = changes.filter(|it| it["change"]["actions"][0] != "no-op" || it["previous_address"].is_string());
        changed.map(|it| it["address"].as_str().unwrap().replace("terraform_data.", "")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(changed("plan --json"), "");

    for (from, to) in [
        (r#"[1, "1", 0.1,"#, r#"["1", "1", 0.10,"#),
        (r#"tolist(["a"])"#, r#"["a"]"#),
        (r#"sensitive("s"), "was plain""#, r#""s", sensitive("was plain")"#),
        (r#""old""#, r#""new""#),
        (r#""before_move" {"#, r#""after_move" {"#),
    ] {
        repo.edit("live/main.tf", from, to);
    }
    repo.write("live/moved.tf", "moved {\n from = terraform_data.before_move\n to = terraform_data.after_move\n}");
    let mut state: serde_json::Value = serde_json::from_str(&repo.read("live/terraform.tfstate")).unwrap();
    state["resources"][2]["instances"][5]["status"] = "tainted".into();
    repo.write("live/terraform.tfstate", state.to_string());
    assert_eq!(
        changed("plan --json"),
        "after_move[0] after_move[1] after_move[2] after_move[3] after_move[4] \
         inputs[0] inputs[6] inputs[9] inputs[10] tagged[2] tagged[5]"
    );
    for arguments in ["plan --json --destroy", "plan --json --refresh-only", "drift --json"] {
        answer(&repo, arguments);
    }
}
