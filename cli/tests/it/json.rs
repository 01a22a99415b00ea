//! The fields of the JSON lines.

use expect_test::{Expect, expect};

use crate::fixture::Repo;

const DEFERRED: &str = r#"
#- live/main.tf
resource "terraform_data" "seed" {}
locals {
  names = toset([terraform_data.seed.id])
}
resource "terraform_data" "each" { for_each = local.names }
resource "terraform_data" "after" { input = terraform_data.each }
"#;

/// Puts each top-level field, and each item of one that is an array, on a line of its own.
fn check_fields(repo: &str, arguments: &str, expected: Expect) {
    let mut text = String::new();
    for line in Repo::new(repo).run(arguments).lines() {
        for (name, value) in line.as_object().unwrap() {
            match value.as_array().filter(|items| !items.is_empty()) {
                Some(items) => items.iter().for_each(|item| text += &format!("{name}[]: {item}\n")),
                None => text += &format!("{name}: {value}\n"),
            }
        }
    }
    expected.assert_eq(&text);
}

#[test]
fn roots_says_why_each_is_one() {
    let repo = "#- a/main.tf\nterraform {\n  backend \"local\" {}\n}\n#- b/main.tf\nlocals {}";
    Repo::new(repo).run("roots --json").check(expect![[r#"
        {"format_version":"1.0","root":"a","workspace":"default","reason":"backend","guessed":false,"owners":[],"links":[],"diagnostics":[]}
        {"format_version":"1.0","root":"b","workspace":"default","reason":"uncalled","guessed":true,"owners":[],"links":[],"diagnostics":[]}
        [exit 0]
    "#]]);
}

#[test]
fn a_deferred_block_carries_its_explanation() {
    check_fields(
        DEFERRED,
        "expand --json",
        expect![[r#"
            deferred[]: {"address":"terraform_data.after","argument":null,"cause":"dependency","chain":[],"origins":["terraform_data.seed.id"],"range":{"end":{"byte":182,"column":34,"line":6},"filename":"main.tf","start":{"byte":149,"column":1,"line":6}},"rewrite":null,"unblock":["terraform_data.seed"],"waits_for":"terraform_data.each"}
            deferred[]: {"address":"terraform_data.each","argument":"for_each","cause":"apply","chain":[{"address":"terraform_data.seed.id","range":{"end":{"byte":32,"column":33,"line":1},"filename":"main.tf","start":{"byte":0,"column":1,"line":1}}},{"address":"local.names","loses":"keys","range":{"end":{"byte":84,"column":40,"line":3},"filename":"main.tf","start":{"byte":62,"column":18,"line":3}},"through":"toset()"},{"address":"terraform_data.each","range":{"end":{"byte":146,"column":58,"line":5},"filename":"main.tf","start":{"byte":135,"column":47,"line":5}}}],"origins":["terraform_data.seed.id"],"range":{"end":{"byte":146,"column":58,"line":5},"filename":"main.tf","start":{"byte":135,"column":47,"line":5}},"rewrite":{"advice":"Use keys that are written in the configuration, and keep what is unknown in the values, as in `for_each = { for name, item in var.items : name => item.id }`.","kind":"static_keys"},"unblock":["terraform_data.seed"],"waits_for":null}
            diagnostics[]: {"code":"unknown_instances","detail":"The instances of terraform_data.each depend on terraform_data.seed.id, which is unknown until apply.","range":{"end":{"byte":146,"column":58,"line":5},"filename":"main.tf","start":{"byte":135,"column":47,"line":5}},"severity":"error","summary":"Unknown for_each"}
            format_version: "1.0"
            instances[]: "terraform_data.seed"
            owners: []
            root: "live"
            status: "deferred"
            workspace: "default"
        "#]],
    );
}

#[test]
fn a_deferred_root_has_the_plan_of_everything_else() {
    let line = &Repo::new(DEFERRED).run("plan --json").lines()[0];
    let changes = line["plan"]["resource_changes"].as_array().unwrap();
    assert_eq!(changes.iter().map(|change| &change["address"]).collect::<Vec<_>>(), ["terraform_data.seed"]);
    assert_eq!(line["status"], "deferred");
}

#[test]
fn a_diagnostic_names_its_file_from_the_root() {
    let repo = r#"
#- live/app/main.tf
module "m" { source = "../../modules/m" }
#- modules/m/main.tf
output "x" { value = upper(null) }
"#;
    check_fields(
        repo,
        "plan --json",
        expect![[r#"
            deferred: []
            diagnostics[]: {"code":"unsuitable_function_argument","detail":"upper cannot use this as its \"str\" argument. It must not be null.","range":{"end":{"byte":31,"column":32,"line":1},"filename":"../../modules/m/main.tf","start":{"byte":27,"column":28,"line":1}},"severity":"error","summary":"Unsuitable function argument"}
            format_version: "1.0"
            owners: []
            root: "live/app"
            state: {"exists":false,"location":"live/app/terraform.tfstate"}
            status: "error"
            workspace: "default"
        "#]],
    );
}

#[test]
fn explain_masks_what_is_unknown_or_sensitive() {
    let repo = r#"
#- main.tf
resource "terraform_data" "a" {}
locals {
  all = { id = terraform_data.a.id, key = sensitive("hunter2"), sizes = [1.5, 1e30] }
}
"#;
    check_fields(
        repo,
        "explain --json . local.all",
        expect![[r#"
            deferred: []
            diagnostics: []
            explained[]: {"address":"local.all","cause":"apply","chain":[{"address":"terraform_data.a.id","range":{"end":{"byte":29,"column":30,"line":1},"filename":"main.tf","start":{"byte":0,"column":1,"line":1}}},{"address":"local.all","range":{"end":{"byte":47,"column":6,"line":3},"filename":"main.tf","start":{"byte":44,"column":3,"line":3}}}],"origins":["terraform_data.a.id"],"rewrite":null,"sensitive":{"id":false,"key":true,"sizes":[false,false]},"unblock":["terraform_data.a"],"unknown":{"id":true,"key":false,"sizes":[false,false]},"value":{"id":null,"key":null,"sizes":[1.5,1e+30]}}
            format_version: "1.0"
            owners: []
            root: "."
            state: {"exists":false,"location":"terraform.tfstate"}
            status: "changes"
            workspace: "default"
        "#]],
    );
}

#[test]
fn a_missing_module_says_why_it_is_missing() {
    let repo = Repo::new("#- main.tf\nmodule \"queue\" { source = \"git::https://example.com/queue.git\" }");
    let line = &repo.run("expand --offline --json").lines()[0];
    let detail = line["deferred"][0]["detail"].as_str().unwrap();
    assert!(
        line["status"] == "partial" && detail.contains("example.com/queue") && detail.contains("offline"),
        "{line}"
    );
}
