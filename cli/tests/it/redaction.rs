//! Secrets stay out of everything but the `plan` document.

use expect_test::expect;
use serde_json::json;

use crate::diff::with_state;
use crate::fixture::{Repo, Run};

fn assert_keeps_secrets(run: &Run) {
    assert!(!run.stdout.contains("hunter") && !run.stderr.contains("hunter"), "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_value_that_turns_sensitive_is_hidden_on_both_sides() {
    let configuration = r#"
variable "secret" { sensitive = true }
resource "terraform_data" "whole" { input = var.secret }
resource "terraform_data" "member" { input = { user = "root", password = var.secret } }
resource "terraform_data" "item" { input = ["first", var.secret, "added"] }
resource "terraform_data" "reshaped" { input = { password = var.secret } }
output "secret" {
  value     = { password = var.secret }
  sensitive = true
}
"#;
    let stored = json!({
        "whole": "hunter1",
        "member": {"user": "root", "password": "hunter1"},
        "item": ["first", "hunter1"],
        "reshaped": ["hunter1"],
    });
    let run = with_state(configuration, stored).run("plan -var secret=hunter2");
    assert_keeps_secrets(&run);
    run.check(expect![[r#"
        Root  Status   Add  Change  Destroy  Outputs
        .     changes    -       4        -        1

        ── Changes ─────────────────────────────────────────────────────────────────────────────────────────

          ~ terraform_data.item will be updated in place
                id     = "item-id"
              ~ input  = [
                    "first",
                  ~ (sensitive value),
                  + "added",
                ]
              ~ output = (sensitive value)

          ~ terraform_data.member will be updated in place
                id     = "member-id"
              ~ input  = {
                  ~ password = (sensitive value)
                    # 1 unchanged attribute
                }
              ~ output = (sensitive value)

          ~ terraform_data.reshaped will be updated in place
                id     = "reshaped-id"
              - input  = (sensitive value)
              + input  = {
                  + password = (sensitive value)
                }
              ~ output = (sensitive value)

          ~ terraform_data.whole will be updated in place
                id     = "whole-id"
              ~ input  = (sensitive value)
              ~ output = (sensitive value)

          + output.secret = (sensitive value)

        1 root: 1 with changes.
        Plan: 0 to add, 4 to change, 0 to destroy, 1 output to set or remove.
        [exit 0]
    "#]]);
}

#[test]
fn explain_hides_what_is_sensitive() {
    let repo = Repo::new("#- main.tf\nvariable \"s\" { sensitive = true }\nlocals {\n  all = [1, { key = var.s }]\n}");
    for arguments in ["var.s", "local.all", "var.s --json", "local.all --json", "local.all --expand"] {
        let run = repo.run(&format!("explain -var s=hunter2 . {arguments}"));
        assert!(run.status == 0 && run.stdout.contains("sensitive"), "{run:?}");
        assert_keeps_secrets(&run);
    }
}

#[test]
fn errors_quote_neither_a_sensitive_value_nor_a_variables_file() {
    let repo = Repo::new(
        r#"
#- type/main.tf syntax/main.tf
variable "s" {
  type      = number
  sensitive = true
}
#- type/terraform.tfvars call/terraform.tfvars
s = "hunter2"
#- syntax/terraform.tfvars
s = "hunter2" oops
#- call/main.tf
variable "s" { sensitive = true }
locals {
  number = tonumber(var.s)
  member = { a = 1 }[var.s]
}
"#,
    );
    assert_eq!(repo.run("plan --json").statuses(), ["call: error", "syntax: error", "type: error"]);
    for command in ["plan", "plan --json", "expand", "expand --json"] {
        assert_keeps_secrets(&repo.run(command));
    }
}

#[test]
fn a_sensitive_import_id_is_not_named() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "it" {}
import {
  to = terraform_data.it
  id = sensitive("hunter2")
}
"#,
    );
    let run = repo.run("plan");
    assert!(run.stdout.contains("terraform_data.it will be imported from a sensitive id"), "{run:?}");
    assert_keeps_secrets(&run);
}
