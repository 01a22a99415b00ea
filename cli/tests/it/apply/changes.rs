//! What is done to one root, and in which order.

use expect_test::expect;
use serde_json::json;

use super::text;
use crate::fixture::Repo;

const CHAIN: &str = r#"
#- main.tf
resource "terraform_data" "base" {
  triggers_replace = "first"
  lifecycle { create_before_destroy = false }
}
resource "terraform_data" "user" { input = terraform_data.base.id }
output "id" { value = terraform_data.user.output }
"#;

#[test]
fn the_text_shows_the_plan_the_progress_and_the_result() {
    let repo = Repo::new("#- main.tf\nresource \"terraform_data\" \"it\" {}");
    repo.save_plan("");
    let mut run = repo.run("apply .plan --auto-approve");
    let (plan, result) = run.stdout.split_at(run.stdout.rfind("Root").unwrap());
    assert!(plan.contains("+ terraform_data.it"), "{plan}");
    run.stdout = result.to_owned();
    run.check(expect![[r#"
        Root  Result   Created
        .     applied        1

        1 root: 1 applied.
        [stderr]
        .: terraform_data.it: creating
        .: terraform_data.it: created
        [exit 0]
    "#]]);
}

#[test]
fn a_replacement_deletes_first_unless_told_otherwise() {
    let repo = Repo::new(CHAIN);
    assert_eq!(repo.apply("").done(), ["create base", "create user"]);
    repo.edit("main.tf", "first", "second");
    assert_eq!(repo.apply("").done(), ["delete base", "create base", "update user"]);
    repo.edit("main.tf", "false", "true");
    assert_eq!(repo.apply("--replace terraform_data.base").done(), ["create base", "update user", "delete base"]);
    let state = repo.state(".");
    assert_eq!(state["outputs"]["id"]["value"], state["resources"][0]["instances"][0]["attributes"]["id"]);
    assert_eq!(repo.apply("").statuses(), [".: clean"]);
    assert_eq!(repo.state("."), state);
}

#[test]
fn objects_whose_blocks_are_gone_are_deleted_by_their_stored_dependencies() {
    let repo = Repo::new(CHAIN);
    repo.apply("");
    repo.write("main.tf", "");
    assert_eq!(repo.apply("").done(), ["delete user", "delete base"]);
    assert_eq!((repo.objects("."), &repo.state(".")["outputs"]), (vec![], &json!({})));
}

#[test]
fn objects_are_moved_imported_and_forgotten() {
    let repo = Repo::new(CHAIN);
    repo.apply("");
    let refactored = r#"
resource "terraform_data" "renamed" { triggers_replace = "first" }
moved {
  from = terraform_data.base
  to   = terraform_data.renamed
}
removed {
  from = terraform_data.user
  lifecycle { destroy = false }
}
resource "terraform_data" "found" {}
import {
  to = terraform_data.found
  id = "outside"
}"#;
    repo.write("main.tf", refactored);
    assert_eq!(repo.apply("").done(), ["move renamed", "import found", "forget user"]);
    assert_eq!(repo.objects("."), ["found", "renamed"]);
}

#[test]
fn a_failure_stops_its_dependents_and_keeps_the_rest() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "broken" {
  provisioner "local-exec" { command = "echo last words; test -f fixed" }
}
resource "terraform_data" "dependent" { depends_on = [terraform_data.broken] }
resource "terraform_data" "unrelated" {}
"#,
    );
    repo.save_plan("");
    let run = repo.apply_saved("");
    assert_eq!(
        (run.status, run.errors(), run.done()),
        (1, vec!["Provisioner failed".into()], vec!["create unrelated".into()])
    );
    assert!(run.stdout.contains("last words"));
    assert_eq!(repo.objects("."), ["broken tainted", "unrelated"]);
    repo.write("fixed", "");
    assert_eq!(repo.apply("").done(), ["delete broken", "create broken", "create dependent"]);
}

#[test]
fn a_deposed_object_is_kept_until_it_can_be_deleted() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "it" {
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "user" {
  triggers_replace = terraform_data.it.id
  provisioner "local-exec" { command = "test ! -f broken" }
}
"#,
    );
    repo.apply("");
    repo.write("broken", "");
    repo.save_plan("--replace terraform_data.it");
    assert_eq!(repo.apply_saved("").status, 1);
    assert_eq!(repo.objects("."), ["it", "it deposed", "user tainted"]);
    repo.edit("main.tf", "test ! -f broken", "true");
    repo.apply("");
    assert_eq!(repo.objects("."), ["it", "user"]);
}

#[test]
fn provisioners_see_their_object_and_hide_secrets() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "it" {
  input = "own"
  provisioner "local-exec" {
    command     = "echo $WORD ${self.output} | tee log"
    environment = { WORD = sensitive("hunter2") }
  }
  provisioner "local-exec" {
    command    = "false"
    on_failure = continue
  }
  provisioner "local-exec" {
    when        = destroy
    interpreter = ["sh", "-c"]
    command     = "echo gone ${self.output} >>log"
  }
}
"#,
    );
    let run = repo.apply("");
    assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    repo.apply("--destroy");
    assert_eq!(repo.read("log"), "hunter2 own\ngone own\n");
}

#[test]
fn a_provisioner_finds_the_files_of_a_fetched_module() {
    let module = Repo::new(
        r#"
#- script
echo hello >greeting
#- main.tf
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "sh ${path.module}/script" }
}
"#,
    );
    let module = module.commit();
    let address = "github.com/acme/greeting";
    let repo = Repo::new(&format!("#- main.tf\nmodule \"m\" {{ source = \"{address}\" }}"));
    repo.write("tfwave.toml", format!("[module_mirrors]\n\"{address}\" = {:?}\n", module.path()));
    repo.apply("");
    assert_eq!(repo.read("greeting"), "hello\n");
}

#[test]
fn what_a_plan_cannot_know_gets_a_real_value() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "it" {
  count = 2
  input = { id = uuid(), at = timestamp(), planned = plantimestamp(), hash = bcrypt("word", 4) }
}
output "all" { value = terraform_data.it[*].output }
"#,
    );
    repo.apply("");
    let all = &repo.state(".")["outputs"]["all"]["value"];
    assert!(all[0]["id"] != all[1]["id"] && text(&all[0]["id"]).len() == 36, "{all}");
    assert!(all[0]["hash"] != all[1]["hash"] && text(&all[0]["hash"]).starts_with("$2a$04$"), "{all}");
    assert!(text(&all[0]["at"]) >= text(&all[0]["planned"]) && text(&all[0]["at"]).ends_with('Z'), "{all}");
}

#[test]
fn variables_are_those_of_the_plan() {
    let repo = Repo::new(
        r#"
#- main.tf
variable "size" { type = number }
variable "token" { ephemeral = true }
resource "terraform_data" "it" {
  count = var.size
  provisioner "local-exec" { command = "echo ${var.token} >>log" }
}
#- terraform.tfvars
size = 2
"#,
    );
    repo.save_plan("--var token=hunter2");
    repo.write("terraform.tfvars", "size = 0");
    assert_eq!(repo.apply_saved("").errors(), ["No value for variable"]);
    assert_eq!(repo.apply_saved("--var token=later --var size=3").errors(), ["Variable changed since the plan"]);
    assert_eq!(repo.apply_saved("--var token=later").done().len(), 2);
    assert_eq!(repo.read("log"), "later\nlater\n");
    let search = std::process::Command::new("grep").args(["-r", "hunter2", "."]).current_dir(repo.path()).output();
    assert_eq!(search.unwrap().status.code(), Some(1));
}

#[test]
fn a_count_or_a_value_that_turns_out_otherwise_is_an_error() {
    for (argument, error) in [
        ("count = fileexists(local.flag) ? 0 : 3", "Instances contradict the plan"),
        ("input = fileexists(local.flag)", "Value contradicts the plan"),
    ] {
        let repo = Repo::new(&format!(
            r#"
#- main.tf
locals {{ flag = terraform_data.first.input }}
resource "terraform_data" "first" {{
  input = "flag"
  provisioner "local-exec" {{ command = "touch flag" }}
}}
resource "terraform_data" "second" {{ {argument} }}
"#
        ));
        repo.save_plan("");
        let run = repo.apply_saved("");
        assert_eq!((run.status, run.errors(), repo.objects(".")), (1, vec![error.into()], vec!["first".into()]));
    }
}

#[test]
fn the_state_keeps_what_tfwave_does_not_understand() {
    let repo = Repo::new(CHAIN);
    repo.apply("");
    let mut state = repo.state(".");
    let places = ["", "/resources/1", "/resources/1/instances/0"];
    places.iter().for_each(|place| state.pointer_mut(place).unwrap()["novel"] = json!([1]));
    repo.write("terraform.tfstate", state.to_string());
    repo.edit("main.tf", "first", "second");
    repo.apply("");
    let next = repo.state(".");
    assert!(places.iter().all(|place| next.pointer(place).unwrap()["novel"] == json!([1])), "{next}");
    assert!(next["lineage"] == state["lineage"] && next["serial"].as_u64() > state["serial"].as_u64());
    assert_eq!(repo.read("terraform.tfstate.backup"), state.to_string());
}

#[test]
fn a_refresh_stores_outputs_and_changes_no_object() {
    let repo = Repo::new(CHAIN);
    repo.apply("--target terraform_data.base");
    repo.edit("main.tf", "first", "second");
    repo.write("more.tf", r#"output "stored" { value = terraform_data.base.triggers_replace }"#);
    assert!(repo.apply("--refresh-only").done().is_empty());
    let outputs = json!({"id": {"value": null, "type": "dynamic"}, "stored": {"value": "first", "type": "string"}});
    assert_eq!(repo.state(".")["outputs"], outputs);
}

#[test]
fn an_alias_of_the_built_in_provider_is_stored() {
    let repo = Repo::new(
        r#"
#- a/main.tf
provider "terraform" { alias = "other" }
resource "terraform_data" "it" { provider = terraform.other }
"#,
    );
    repo.apply("");
    assert_eq!(repo.state("a")["resources"][0]["provider"], r#"provider["terraform.io/builtin/terraform"].other"#);
    assert_eq!(repo.apply("--destroy").done(), ["delete it"]);
}

#[test]
fn a_dependent_that_is_not_targeted_still_marks_its_dependency_create_before_destroy() {
    let repo = Repo::new(
        r#"
#- a/main.tf
resource "terraform_data" "base" {}
resource "terraform_data" "user" {
  depends_on = [terraform_data.base]
  lifecycle { create_before_destroy = true }
}
"#,
    );
    assert_eq!(repo.apply("--target terraform_data.base").done(), ["create base"]);
    assert_eq!(repo.state("a")["resources"][0]["instances"][0]["create_before_destroy"], true);
    let replaced = repo.apply("--target terraform_data.base --replace terraform_data.base");
    assert_eq!(replaced.done(), ["delete base", "create base"]);
}

#[test]
fn the_state_has_no_kind_of_check_that_an_older_release_refuses() {
    let repo = Repo::new(
        r#"
#- main.tf
variable "size" {
  default = 1
  validation {
    condition     = var.size > 0
    error_message = "Too small."
  }
}
resource "terraform_data" "it" {
  lifecycle {
    precondition {
      condition     = var.size < 9
      error_message = "Too large."
    }
  }
}
output "it" { value = terraform_data.it.id }
"#,
    );
    repo.apply("");
    let state = repo.state(".");
    let kinds: Vec<_> = super::items(&state["check_results"]).map(|result| &result["object_kind"]).collect();
    assert_eq!(kinds, ["resource"]);
}
