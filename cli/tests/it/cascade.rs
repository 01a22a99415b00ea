//! `--cascade`.

use expect_test::expect;
use serde_json::json;

use crate::fixture::Repo;

/// A root's text: `local.NAME` is the outputs of each root in `reads`.
fn reading(reads: &[&str], rest: &str) -> String {
    let read = |name: &&str| {
        format!(
            "data \"terraform_remote_state\" \"{name}\" {{\n  backend = \"local\"\n  config = {{ path = \"../{name}/terraform.tfstate\" }}\n}}\n\
             locals {{ {name} = data.terraform_remote_state.{name}.outputs }}\n"
        )
    };
    reads.iter().map(read).collect::<String>() + rest
}

fn repo_of(roots: &[(&str, &[&str], &str)]) -> Repo {
    let repo = Repo::new("");
    roots.iter().for_each(|(name, reads, rest)| repo.write(&format!("{name}/main.tf"), reading(reads, rest)));
    repo
}

fn errors(repo: &Repo, arguments: &str) -> String {
    let describe = |line: &serde_json::Value| {
        let said = line["diagnostics"][0]["detail"].as_str().unwrap_or_default();
        format!("{}: {} {said}", line["root"].as_str().unwrap(), line["status"].as_str().unwrap()).trim().to_owned()
            + "\n"
    };
    repo.run(arguments).lines().iter().map(describe).collect()
}

const THING: &str = "resource \"terraform_data\" \"thing\" {}\noutput \"id\" { value = terraform_data.thing.id }\n";

#[test]
fn an_explanation_crosses_roots() {
    let repo = repo_of(&[
        ("z", &[], THING),
        ("y", &["z"], "output \"ids\" { value = split(\",\", local.z.id) }"),
        ("x", &["y"], "resource \"terraform_data\" \"each\" { for_each = toset(local.y.ids) }"),
    ]);
    for command in ["plan", "expand"] {
        let deferred = &repo.run(&format!("{command} --cascade --json")).lines()[0]["deferred"][0];
        assert_eq!(deferred["cause"], "apply");
        assert_eq!(
            (&deferred["origins"], &deferred["unblock"]),
            (&json!(["z:terraform_data.thing.id"]), &json!(["z:terraform_data.thing"]))
        );
        assert_eq!(deferred["chain"][0]["range"]["filename"], "../z/main.tf");
    }
    repo.run("explain x local.y --cascade").check(expect![[r#"
        local.y = {
          ids = (known after apply)
        }
          unknown     until apply
          born in     z:terraform_data.thing.id
          passes      z:terraform_data.thing.id        z/main.tf:1
                      z:output.id                      z/main.tf:2
                      y:data.terraform_remote_state.z  y/main.tf:1
                      y:local.z                        y/main.tf:5
                      y:output.ids                     y/main.tf:6  through split()
                      data.terraform_remote_state.y    x/main.tf:1
                      local.y                          x/main.tf:5
          apply first -target=terraform_data.thing (in z)

        No state for x at x/terraform.tfstate

        The root x has 1 deferred block, which `tfwave plan` explains.
        [exit 1]
    "#]]);
    expect![[r#"
        x: error This backend holds no state for the workspace "default". Apply its root first.
        y: error This backend holds no state for the workspace "default". Apply its root first.
        z: changes
    "#]]
    .assert_eq(&errors(&repo, "plan --json"));
}

#[test]
fn a_failure_stops_only_the_roots_downstream() {
    let repo = repo_of(&[
        ("a", &["b"], ""),
        ("b", &["a"], ""),
        ("after-cycle", &["b"], ""),
        ("after-failure", &["failing"], ""),
        ("after-typo", &["typo"], ""),
        ("apart", &[], THING),
        ("failing", &[], "output \"x\" { value = var.undeclared }"),
        ("typo", &[], "output {{"),
    ]);
    expect![[r#"
        a: error This backend holds no state for the workspace "default". Apply its root first.
        after-cycle: error This reads the outputs of b, which could not be planned.
        after-failure: error This reads the outputs of failing, which could not be planned.
        after-typo: error This reads the outputs of typo, which could not be planned.
        apart: changes
        b: error This backend holds no state for the workspace "default". Apply its root first.
        failing: error This module declares no variable `undeclared`.
        typo: error Expected the name of an argument, but found `{`.
    "#]]
    .assert_eq(&errors(&repo, "plan --cascade --json"));
}

#[test]
fn roots_in_a_cycle_read_stored_outputs_and_are_told_of_planned_ones() {
    let output = |value| format!("output \"id\" {{ value = {value} }}");
    let read = |root| format!("output \"seen\" {{ value = local.{root}.id }}");
    let (a, b) = (output(2) + "\n" + &read("b"), output(1) + "\n" + &read("a"));
    let repo = repo_of(&[("a", &["b"], &a), ("b", &["a"], &b), ("reader", &["a"], &read("a"))]);
    let one = json!({"value": 1, "type": "number"});
    let state =
        json!({"version": 4, "serial": 1, "lineage": "x", "outputs": {"id": one, "seen": one}, "resources": []});
    for root in ["a", "b"] {
        repo.write(&format!("{root}/terraform.tfstate"), state.to_string());
    }
    let lines = repo.run("plan --cascade --json").lines();
    let seen: Vec<_> = lines.iter().map(|line| line["plan"]["output_changes"]["seen"]["after"].clone()).collect();
    assert_eq!(seen, [1, 1, 2]);
    assert_eq!((&lines[0]["diagnostics"], &lines[2]["diagnostics"]), (&json!([]), &json!([])));
    assert!(lines[1]["diagnostics"][0]["detail"].as_str().unwrap().contains("The plan of that root changes id."));
}

#[test]
fn a_state_that_another_state_names_is_waited_for() {
    let named = "data \"terraform_remote_state\" \"named\" {\n  backend = \"local\"\n  config = { path = local.index.path }\n}\n\
                 output \"got\" { value = data.terraform_remote_state.named.outputs.value }";
    let repo = repo_of(&[
        ("a", &["index"], named),
        ("index", &[], "output \"path\" { value = \"../late/terraform.tfstate\" }"),
        ("late", &["index"], "output \"value\" { value = length(local.index.path) }"),
    ]);
    let lines = repo.run("plan --cascade --json").lines();
    assert_eq!((lines.len(), &lines[0]["plan"]["output_changes"]["got"]["after"]), (3, &json!(25)));
}

#[test]
fn linked_roots_stay_in_one_shard() {
    let repo =
        repo_of(&[("a", &[], THING), ("b", &["a"], ""), ("c", &["b"], ""), ("d", &[], THING), ("e", &[], THING)]);
    let shard = |index| repo.run(&format!("plan --cascade --json --shard {index}/2")).statuses();
    assert_eq!([0, 1].map(shard), [&["a: changes", "b: clean", "c: clean"][..], &["d: changes", "e: changes"]]);
}

#[test]
fn a_root_that_is_not_chosen_keeps_its_stored_outputs() {
    let repo = Repo::of_corpus("chain");
    assert_eq!(repo.run("plan --cascade --json app cluster").statuses(), ["app: clean", "cluster: clean"]);
    assert_eq!(repo.run("plan --json").statuses(), ["app: clean", "cluster: clean", "network: changes"]);
    assert_eq!(repo.run("plan --cascade --destroy").status, 1);
}

#[test]
fn units_read_planned_outputs_in_place_of_mocks() {
    let repo = Repo::new(
        r#"
#- up/terragrunt.hcl
#- up/main.tf
resource "terraform_data" "thing" {}
output "ids" { value = { known = "yes", id = terraform_data.thing.id } }
#- down/terragrunt.hcl
dependency "up" {
  config_path  = "../up"
  mock_outputs = { ids = { mock = "mock" } }
}
inputs = { ids = dependency.up.outputs.ids, name = "of-${dependency.up.outputs.ids.id}" }
#- down/main.tf
variable "ids" { type = map(string) }
variable "name" { type = string }
resource "terraform_data" "each" {
  for_each = var.ids
  input    = each.value
}
resource "terraform_data" "named" { for_each = toset([var.name]) }
#- generating/terragrunt.hcl
dependency "up" { config_path = "../up" }
generate "main" {
  path      = "main.tf"
  if_exists = "error"
  contents  = "locals { id = \"${dependency.up.outputs.ids.id}\" }"
}
"#,
    );
    let down = &repo.run("plan --cascade --json").lines()[0];
    let inputs = down["plan"]["resource_changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["index"].clone(), it["change"]["after"]["input"].clone()));
    assert_eq!(json!(inputs.collect::<Vec<_>>()), json!([["id", null], ["known", "yes"]]));
    assert_eq!(down["deferred"][0]["origins"], json!(["up:terraform_data.thing.id"]));
    expect![[r#"
        down: deferred The instances of terraform_data.named depend on up:terraform_data.thing.id, which is unknown until apply.
        generating: error generate.main.contents is needed before planning can start, but up:terraform_data.thing.id is not known yet.
        up: changes
    "#]].assert_eq(&errors(&repo, "plan --cascade --json"));
}
