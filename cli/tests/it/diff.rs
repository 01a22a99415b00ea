//! How changes to stored objects read.

use expect_test::{Expect, expect};
use serde_json::{Value, json};

use crate::fixture::Repo;

/// A repository whose state holds a `terraform_data` of each name, with that input.
pub fn with_state(configuration: &str, inputs: Value) -> Repo {
    let repo = Repo::new(&format!("#- main.tf\n{configuration}"));
    let resource = |(name, input): (&String, &Value)| {
        let typed = json!({"value": input, "type": type_of(input)});
        let attributes = json!({"id": format!("{name}-id"), "input": typed, "output": typed, "triggers_replace": null});
        json!({
            "mode": "managed", "type": "terraform_data", "name": name,
            "provider": "provider[\"terraform.io/builtin/terraform\"]",
            "instances": [{"schema_version": 0, "attributes": attributes}],
        })
    };
    let resources: Vec<Value> = inputs.as_object().unwrap().iter().map(resource).collect();
    let state =
        json!({"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "x", "resources": resources});
    repo.write("terraform.tfstate", state.to_string());
    repo
}

fn type_of(value: &Value) -> Value {
    match value {
        Value::Null => json!("dynamic"),
        Value::Bool(_) => json!("bool"),
        Value::Number(_) => json!("number"),
        Value::String(_) => json!("string"),
        Value::Array(items) => json!(["tuple", items.iter().map(type_of).collect::<Value>()]),
        Value::Object(members) => json!(["object", members.iter().map(|(k, v)| (k, type_of(v))).collect::<Value>()]),
    }
}

/// Checks the lines for `input` when it goes from `before` to the expression `after`.
fn check_input(before: Value, after: &str, expected: Expect) {
    let run = with_state(&format!("resource \"terraform_data\" \"a\" {{\n  input = {after}\n}}"), json!({"a": before}))
        .run("plan");
    let lines =
        run.stdout.lines().skip_while(|line| !line.contains(" input ")).take_while(|line| !line.contains(" output "));
    expected.assert_eq(&lines.map(|line| format!("{}\n", &line[6..])).collect::<String>());
}

#[test]
fn each_action_has_its_sign_and_its_reason() {
    let configuration = r#"
resource "terraform_data" "kept" { input = 1 }
resource "terraform_data" "updated" { input = 2 }
resource "terraform_data" "replaced" {
  input            = 1
  triggers_replace = "now"
}
resource "terraform_data" "renamed" { input = 1 }
moved {
  from = terraform_data.old
  to   = terraform_data.renamed
}
removed {
  from = terraform_data.released
  lifecycle { destroy = false }
}
import {
  to = terraform_data.adopted
  id = "found"
}
resource "terraform_data" "adopted" {}
"#;
    let stored = json!({"kept": 1, "updated": 1, "replaced": 1, "old": 1, "released": 1, "gone": 1});
    with_state(configuration, stored).run("plan").check(expect![[r#"
        1 root: 1 with changes.
        Plan: 0 to add, 1 to change, 1 to replace, 1 to destroy, 1 to import, 1 to move, 1 to forget.

        ── Destroyed or replaced ───────────────────────────────────────────────────────────────────────────

          - terraform_data.gone will be destroyed, as it is no longer in the configuration
        -/+ terraform_data.replaced will be replaced, as triggers_replace changes

        ── Roots ───────────────────────────────────────────────────────────────────────────────────────────

        Root  Status   Add  Change  Replace  Destroy  Import  Move  Forget
        .     changes    -       1        1        1       1     1       1

        ── Changes ─────────────────────────────────────────────────────────────────────────────────────────

          > terraform_data.adopted will be imported from "found"

          - terraform_data.gone will be destroyed, as it is no longer in the configuration
              - id     = "gone-id"
              - input  = 1
              - output = 1

          . terraform_data.released will be dropped from the state, and not destroyed, as it is no longer in the configuration

          > terraform_data.renamed will be moved from terraform_data.old

        -/+ terraform_data.replaced will be replaced
              ~ id               = "replaced-id" -> (known after apply)
              ~ output           = 1 -> (known after apply)
              + triggers_replace = "now" # forces replacement
                # 1 unchanged attribute

          ~ terraform_data.updated will be updated in place
                id     = "updated-id"
              ~ input  = 1 -> 2
              ~ output = 1 -> (known after apply)

        1 root: 1 with changes.
        Plan: 0 to add, 1 to change, 1 to replace, 1 to destroy, 1 to import, 1 to move, 1 to forget.
        [exit 0]
    "#]]);
}

#[test]
fn an_object_shows_only_what_changes_and_what_names_it() {
    let before = json!({"name": "web", "size": 1, "zone": "a", "old": true, "tags": {"team": "x"}, "shape": [1]});
    let after = r#"{ name = "web", size = 2, zone = "a", "new key" = null, tags = { team = "x" }, shape = { a = 1 } }"#;
    check_input(
        before,
        after,
        expect![[r#"
        ~ input  = {
              name      = "web"
            + "new key" = null
            - old       = true
            - shape     = [
                - 1,
              ]
            + shape     = {
                + a = 1
              }
            ~ size      = 1 -> 2
              # 2 unchanged attributes
          }
    "#]],
    );
}

#[test]
fn an_item_put_into_a_list_does_not_shift_the_rest() {
    check_input(
        json!([1, 2, 3, 4, 5, 6, 7]),
        "[1, 2, 3, 99, 4, 5, 6, 7]",
        expect![[r#"
        ~ input  = [
              # 2 unchanged elements
              3,
            + 99,
              4,
              # 3 unchanged elements
          ]
    "#]],
    );
}

#[test]
fn a_set_shows_what_joins_and_leaves() {
    check_input(
        json!(["a", "b", "c"]),
        r#"toset(["c", "b", "z"])"#,
        expect![[r#"
        ~ input  = [
            - "a",
            + "z",
              # 2 unchanged elements
          ]
    "#]],
    );
}

#[test]
fn text_is_compared_line_by_line() {
    check_input(
        json!("1\n2\n3\n4\n5\n6\n"),
        r#""1\n2\n3\n4\n5\nsix\n""#,
        expect![[r#"
        ~ input  = <<-EOT
              # 2 unchanged lines
              3
              4
              5
            - 6
            + six
          EOT
    "#]],
    );
}

#[test]
fn json_in_a_string_is_compared_by_its_structure() {
    let before = json!(r#"{"Action": ["get"], "Effect": "Allow"}"#);
    check_input(
        before.clone(),
        r#"jsonencode({ Action = ["get", "put"], Effect = "Allow" })"#,
        expect![[r#"
        ~ input  = jsonencode(
            ~ {
                ~ Action = [
                      "get",
                    + "put",
                  ]
                  # 1 unchanged attribute
              }
          )
    "#]],
    );
    check_input(
        before,
        r#"jsonencode({ Action = ["get"], Effect = "Allow" })"#,
        expect![[r#"
        ~ input  = "{\"Action\": [\"get\"], \"Effect\": \"Allow\"}" -> "{\"Action\":[\"get\"],\"Effect\":\"Allow\"}"
    "#]],
    );
}
