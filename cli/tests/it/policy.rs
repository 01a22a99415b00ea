//! `--policy` and `show --plans`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::fixture::{Repo, Run};

const ROOTS: &str = r#"
#- app/main.tf
data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "../net/terraform.tfstate" }
}
resource "terraform_data" "app" {}
#- net/main.tf other/main.tf
resource "terraform_data" "it" {}
#- net/terraform.tfstate
{"version": 4, "serial": 1, "lineage": "net", "outputs": {}, "resources": []}
#- policy/main.rego
package main
deny contains "net is frozen" if data.tfwave.root == "net"
warn contains "take care" if data.tfwave.root == "other"
"#;

fn with_policy(policy: &str) -> Repo {
    Repo::new(&format!(
        "#- a/main.tf b/main.tf\nresource \"terraform_data\" \"it\" {{}}\n#- policy/main.rego\n{policy}"
    ))
}

fn messages(line: &Value, level: &str) -> Vec<String> {
    let results = line["policy"].as_array().into_iter().flatten().filter(|result| result["level"] == level);
    let mut messages: Vec<_> = results.map(|result| result["message"].as_str().unwrap().to_owned()).collect();
    messages.sort();
    messages
}

fn codes(run: &Run) -> Vec<String> {
    let first = |line: &Value| line["diagnostics"][0]["code"].as_str().unwrap_or("none").to_owned();
    run.lines().iter().map(first).collect()
}

#[track_caller]
fn assert_refused(run: &Run, words: &str) {
    assert!(run.status == 1 && run.stderr.contains(words), "{run:?}");
}

#[test]
fn policies_say_what_conftest_says() {
    let repo = Repo::of_corpus("policy");
    let recorded: Value = serde_json::from_slice(&fs::read(repo.path().join("expected.json")).unwrap()).unwrap();
    let mut differences = Vec::new();
    for entry in fs::read_dir(repo.path().join("policies")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let run = repo.run(&format!("plan --json --policy policies/{name} applied new"));
        let mut got = json!({"applied": "error", "new": "error"});
        for line in run.lines().iter().filter(|line| line["status"] != "error") {
            got[line["root"].as_str().unwrap()] =
                json!({"deny": messages(line, "deny"), "warn": messages(line, "warn")});
        }
        let passes = got.as_object().unwrap().values().all(|answer| answer["deny"] == json!([]));
        if got != recorded[&name] || run.status != i32::from(!passes) {
            differences.push(format!("{name}: want {}\n got {got}\n{}", recorded[&name], run.stderr));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn apply_refuses_a_denied_root_and_those_after_it() {
    let repo = Repo::new(ROOTS);
    let plan = repo.run("plan --json --policy policy --out saved");
    assert_eq!(plan.statuses(), ["app: changes", "net: denied", "other: changes"]);
    assert_eq!(plan.lines()[1]["policy"], json!([{"level": "deny", "rule": "deny", "message": "net is frozen"}]));
    assert_eq!(plan.status, 1);

    fs::remove_dir_all(repo.path().join("policy")).unwrap();
    assert_eq!(repo.run("show saved --json").stdout, plan.stdout);
    let apply = repo.run("apply saved --auto-approve --json");
    assert_eq!(apply.statuses(), ["app: skipped", "net: error", "other: applied"]);
    assert_eq!(apply.lines()[1]["diagnostics"][0]["detail"], "net is frozen");
    assert_eq!(apply.status, 1);
    assert!(!repo.path().join("app/terraform.tfstate").exists());
}

#[test]
fn a_warning_stops_nothing() {
    let run = Repo::new(ROOTS).run("plan --json --policy policy other");
    assert_eq!(messages(&run.lines()[0], "warn"), ["take care"]);
    assert_eq!(run.status, 0);
}

#[test]
fn the_settings_name_the_policies_for_every_command() {
    let repo = Repo::new(ROOTS);
    assert_eq!(repo.run("plan --out unchecked").status, 0);
    repo.write("tfwave.toml", r#"policy = "policy""#);
    for command in ["plan --json", "drift --json --out checked", "show --json unchecked", "show --json checked"] {
        let run = repo.run(command);
        assert_eq!((run.status, &*run.statuses()[1]), (1, "net: denied"), "{command}");
    }
    assert_eq!(repo.run("expand").status, 0);
    assert_eq!(repo.run("apply unchecked --auto-approve --json").statuses()[1], "net: error");

    let from_a_root = Run::of(repo.command("plan --json").current_dir(repo.path().join("net")));
    assert_eq!(from_a_root.statuses(), [".: changes"]);
}

#[test]
fn policies_know_a_roots_workspace_and_owners() {
    let repo = with_policy("package main\nwarn contains json.marshal(data.tfwave)");
    repo.write("tfwave.toml", "[[settings]]\nmatch = \"a\"\nowners = [\"@acme/web\"]");
    let said = messages(&repo.run("plan --json --policy policy --workspace blue a").lines()[0], "warn");
    assert_eq!(said, [r#"{"owners":["@acme/web"],"root":"a","workspace":"blue"}"#]);
}

#[test]
fn later_rounds_are_held_to_the_saved_policies() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "terraform_data" "first" {}
resource "terraform_data" "later" { count = length(terraform_data.first.id) > 0 ? 1 : 0 }
#- policy/main.rego
package main
deny contains "not later" if input.resource_changes[_].name == "later"
"#,
    );
    assert_eq!(repo.run("plan --policy policy --allow-deferred --out saved").status, 0);
    fs::remove_dir_all(repo.path().join("policy")).unwrap();
    let policies = repo.path().join("saved/private/policies.json");
    let saved = fs::read_to_string(&policies).unwrap();
    fs::write(&policies, saved.replace("deny", "warn")).unwrap();
    assert_refused(&repo.run("apply saved --converge --auto-approve"), "Damaged plan");

    fs::write(&policies, saved).unwrap();
    let run = repo.run("apply saved --converge --auto-approve --json");
    assert_eq!((run.status, codes(&run)), (1, vec!["denied_by_policy".to_owned()]));
    let state = fs::read_to_string(repo.path().join("terraform.tfstate")).unwrap();
    assert!(state.contains("first") && !state.contains("later"));
}

#[test]
fn results_are_not_mixed_with_those_of_other_policies() {
    let repo = with_policy("package main\nwarn contains \"one\"");
    assert_eq!(repo.run("plan --out shards/0 --shard 0/2").status, 0);
    assert_refused(&repo.run("plan --out shards/0 --shard 0/2 --resume --policy policy"), "other policies");
    assert_eq!(repo.run("plan --out shards/1 --shard 1/2 --policy policy").status, 0);
    assert_refused(&repo.run("apply shards --auto-approve"), "different policies");
}

#[test]
fn policies_that_cannot_check_anything_are_refused() {
    for (policy, words) in [
        ("package main\ndeny contains", "main.rego"),
        ("package other\ndeny contains \"no\"", "no rule named deny"),
        ("package main\ndenied contains \"no\"", "no rule named deny"),
        ("package main\ndeny contains \"no\" if { false; http.send({}) }", "http.send"),
        ("package main\ndeny contains opa.runtime().env.HOME", "opa.runtime"),
    ] {
        assert_refused(&with_policy(policy).run("plan --policy policy"), words);
    }
    let repo = with_policy("package main\nwarn contains \"fine\"");
    assert_refused(&repo.run("plan --policy policy --policy a"), "a holds no .rego file");
    assert_refused(&repo.run("plan --policy nowhere"), "nowhere cannot be read");
}

#[test]
fn a_policy_that_fails_fails_its_root_alone() {
    let endless = "deny contains \"no\" if { is_a; all := numbers.range(1, 9999); all[_] + all[_] + all[_] < 0 }";
    for (rule, code) in [
        ("x := 1\nx := 2 if is_a\nwarn contains \"x\" if x", "policy_failed"),
        ("deny if is_a", "policy_failed"),
        ("deny[msg] if { is_a; msg := \"no\" }", "policy_failed"),
        ("deny contains {\"text\": \"no\"} if is_a", "policy_failed"),
        ("deny contains \"no\" if { is_a; numbers.range(0, 10000000000) }", "policy_failed"),
        (endless, "policy_took_too_long"),
    ] {
        let repo = with_policy(&format!("package main\nis_a if data.tfwave.root == \"a\"\n{rule}"));
        let run = repo.run("plan --json --policy policy --policy-timeout 1 --out saved");
        assert_eq!((run.status, codes(&run)), (1, vec![code.to_owned(), "none".to_owned()]), "{rule}");
        assert_eq!(repo.run("apply saved --auto-approve --json").statuses(), ["a: error", "b: applied"], "{rule}");
    }
}

#[test]
fn a_policy_is_read_as_editors_save_it() {
    let repo = with_policy("\u{feff}package main\r\n\r\nwarn contains `two\r\nlines`\r\n");
    assert_eq!(messages(&repo.run("plan --json --policy policy").lines()[0], "warn"), ["two\nlines"]);
}

#[test]
fn messages_hide_the_secrets_that_they_quote() {
    let repo = Repo::new(
        r#"
#- main.tf
variable "unused" {
  default   = "hush-variable"
  sensitive = true
}
resource "terraform_data" "db" {
  input = {
    name = "orders"
    key  = sensitive("hush-\"first\"\nhush-second")
    pin  = sensitive(907)
    more = sensitive({ hush-key = ["hush-item"] })
    json = sensitive(jsonencode({ password = "hush-decoded" }))
  }
}
output "token" {
  value     = "hush-output"
  sensitive = true
}
#- policy/main.rego
package main
db := input.resource_changes[0].change.after.input
deny contains sprintf("%s has the pin %d, not 9070", [db.name, db.pin])
warn contains sprintf("%v", [db])
warn contains json.marshal(json.marshal(db.key))
warn contains upper(split(db.key, "\n")[1]) if print(db)
warn contains json.unmarshal(db.json).password
warn contains concat(" ", [input.variables.unused.value, input.output_changes.token.after])
#- failing/main.rego
package main
x := input.variables.unused.value
x := input.output_changes.token.after
deny contains x
"#,
    );
    assert_eq!(repo.run("plan --out unchecked").status, 0);
    let line = &repo.run("plan --json --policy policy --out checked").lines()[0];
    assert_eq!(messages(line, "deny"), ["orders has the pin (sensitive value), not 9070"]);
    assert_eq!(messages(line, "warn").len(), 5);
    assert!(!line["policy"].to_string().to_lowercase().contains("hush"), "{}", line["policy"]);
    assert_eq!(repo.run("show --json unchecked --policy policy").lines()[0]["policy"], line["policy"]);
    for command in ["plan --policy policy", "plan --policy failing", "show checked --format markdown"] {
        let run = repo.run(command);
        assert!(run.status == 1 && !(run.stdout.clone() + &run.stderr).to_lowercase().contains("hush"), "{run:?}");
    }
}

#[test]
fn a_sweep_without_its_plans_passes_no_check() {
    let repo = with_policy("package main\nwarn contains \"fine\"");
    repo.write("tfwave.toml", r#"policy = "policy""#);
    assert_eq!(repo.run("plan --out saved").status, 0);
    fs::remove_dir_all(repo.path().join("saved/private")).unwrap();
    for flags in ["--json", "--policy policy", "--plans plans"] {
        assert_refused(&repo.run(&format!("show saved {flags}")), "No plans");
    }
    assert_eq!(repo.run("show saved").status, 0, "its results were saved with it");
}

#[test]
fn each_plan_gets_a_private_file_of_its_own() {
    let repo = Repo::new("#- top/main.tf beside/main.tf\nresource \"terraform_data\" \"it\" {}\n#- broken/main.tf\n{");
    let in_top = |arguments| Run::of(repo.command(arguments).current_dir(repo.path().join("top")));
    let lines = in_top("plan --json --workspace blue --out saved . ../beside ../broken").lines();
    assert_eq!(in_top("show saved --plans plans").status, 1);
    for (line, file) in lines.iter().zip(["plan.blue.json", "%2E%2E/beside/plan.blue.json"]) {
        let path = repo.path().join("top/plans").join(file);
        assert_eq!(serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap(), line["plan"]);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(!repo.path().join("top/plans/%2E%2E/broken").exists());
    assert_refused(&in_top("show saved --plans plans"), "is not empty");
}
