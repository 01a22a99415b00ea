//! `[[settings]]`, patterns of workspaces, and the warnings about `tfwave.toml`.

use serde_json::json;

use crate::fixture::{Repo, Run};

const EMPTY_STATE: &str = r#"{"version": 4, "serial": 1, "lineage": "one", "resources": []}"#;

fn roots(run: &Run) -> Vec<String> {
    let name = |line: &serde_json::Value| {
        format!("{}@{}", line["root"].as_str().unwrap(), line["workspace"].as_str().unwrap())
    };
    run.lines().iter().map(name).collect()
}

fn said(run: &Run) -> String {
    run.stderr.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn settings_give_values_and_leave_discovery_alone() {
    let repo = Repo::new(
        r#"
#- tfwave.toml
[[settings]]
match = "{account}/**"
var_files = ["{top}/config/{account}.tfvars"]
[[settings]]
match = "prod/db"
vars = { n = 1 }
[[settings]]
match = "prdo/*"
#- config/prod.tfvars
n = 2
#- prod/app/main.tf prod/db/main.tf
variable "n" {}
module "m" { source = "./modules/m" }
resource "terraform_data" "a" { count = var.n }
#- prod/app/modules/m/main.tf prod/db/modules/m/main.tf
"#,
    );
    let run = repo.run("expand --json");
    assert_eq!(run.statuses(), ["prod/app: complete", "prod/db: complete"]);
    assert_eq!(run.lines().iter().map(|line| line["instances"].as_array().unwrap().len()).collect::<Vec<_>>(), [2, 1]);
    assert!(said(&run).ends_with(r#"the [[settings]] entry "prdo/*" matches no root."#), "{run:?}");

    let below = Run::of(repo.command("expand --json").current_dir(repo.path().join("prod/app")));
    assert_eq!((below.statuses(), below.stderr), (vec![".: complete".to_owned()], String::new()));
}

#[test]
fn a_folder_with_a_backend_is_not_left_out_in_silence() {
    let backend = "terraform {\n backend \"local\" {}\n}";
    let repo = Repo::new(&format!(
        "#- live/a/main.tf new/b/main.tf old/main.tf modules/m/main.tf\n{backend}\n#- plain/main.tf"
    ));
    repo.write("tfwave.toml", "exclude = ['old']\n[[roots]]\nmatch = 'live/*'");
    let run = repo.run("roots --json");
    assert_eq!(roots(&run), ["live/a@default"]);
    assert!(said(&run).contains("no [[roots]] entry matches them: new/b. "), "{run:?}");
    assert_eq!(repo.run("roots live").stderr, "");
}

fn with_workspaces(patterns: &str) -> Repo {
    Repo::new(&format!(
        r#"
#- tfwave.toml
[[settings]]
match = "{{app}}"
workspaces = {patterns}
var_files = ["{{top}}/{{workspace}}.tfvars"]
#- db/main.tf web/main.tf
variable "n" {{ default = 5 }}
resource "terraform_data" "a" {{ count = var.n }}
#- default.tfvars web-dev.tfvars web-prod.tfvars other.tfvars
n = 1
#- web/terraform.tfstate.d/web-dev/terraform.tfstate web/terraform.tfstate.d/web-prod/terraform.tfstate
{EMPTY_STATE}
#- web/terraform.tfstate.d/other/terraform.tfstate db/terraform.tfstate
{EMPTY_STATE}"#
    ))
}

#[test]
fn a_pattern_takes_the_workspaces_that_the_backend_has() {
    let repo = with_workspaces("['*']");
    let all = ["db@default", "web@other", "web@web-dev", "web@web-prod"];
    assert_eq!(roots(&repo.run("roots --json")), all);
    assert_eq!(roots(&repo.run("plan --json --workspace web-dev")), ["web@web-dev"]);
    assert_eq!(roots(&repo.run("plan --json --out saved")), all);
    assert_eq!(repo.run("apply --auto-approve saved").status, 0);
    assert_eq!(repo.run("drift").status, 0);

    let run = with_workspaces("['{app}-*']").run("plan --json");
    assert_eq!(roots(&run), ["web@web-dev", "web@web-prod"]);
    assert!(said(&run).ends_with("matches `workspaces`: db."), "{run:?}");
}

#[test]
fn expand_takes_a_patterns_workspace_for_missing() {
    let run = with_workspaces("['*']").run("expand --json web");
    assert_eq!(run.statuses(), ["web: partial"]);
    assert_eq!(
        (&run.lines()[0]["deferred"][0]["cause"], &run.lines()[0]["instances"]),
        (&json!("workspace"), &json!([]))
    );
}

#[test]
fn a_backend_that_cannot_be_listed_fails_its_root() {
    let repo = with_workspaces("['*']\nbackend = { path = '{workspace}.tfstate' }");
    assert_eq!(repo.run("plan --json").statuses(), ["db: error", "web: error"]);
}

#[test]
fn a_plan_that_needs_a_workspace_lists_them() {
    let repo = Repo::new(&format!(
        "#- main.tf\nlocals {{ size = {{ dev = 1 }}[terraform.workspace] }}\n#- terraform.tfstate.d/dev/terraform.tfstate\n{EMPTY_STATE}"
    ));
    let first = &repo.run("plan --json").lines()[0]["diagnostics"][0];
    assert!(first["detail"].as_str().unwrap().ends_with("Its backend has dev."), "{first}");
    assert_eq!(repo.run("plan --workspace dev").status, 0);
}

#[test]
fn after_and_tfe_outputs_make_links() {
    let cloud =
        |name| format!("terraform {{\n cloud {{\n organization = \"o\"\n workspaces {{ name = \"{name}\" }}\n }}\n}}");
    let repo = Repo::new(&format!(
        r#"
#- tfwave.toml
[[settings]]
match = "live/app"
after = ["../net", "live/up", "{{top}}/live/gone"]
#- live/net/main.tf live/app/main.tf
#- live/up/main.tf
{}
#- live/down/main.tf
{}
data "tfe_outputs" "up" {{ workspace = "up" }}"#,
        cloud("up"),
        cloud("down")
    ));
    let run = repo.run("roots --json");
    let link = |root, kind, through| json!({"root": root, "workspace": "default", "kind": kind, "through": through, "certain": true});
    assert_eq!(run.lines()[0]["links"], json!([link("live/net", "order", "after"), link("live/up", "order", "after")]));
    assert_eq!(run.lines()[1]["links"], json!([link("live/up", "tfe_outputs", "data.tfe_outputs.up")]));
    assert!(said(&run).ends_with("do not exist: live/gone."), "{run:?}");
}

#[test]
fn a_backend_that_is_wholly_unknown_is_one_doubt_and_no_link() {
    let repo = Repo::new(
        r#"
#- a/main.tf b/main.tf
terraform {
  backend "s3" {}
}
#- reader/main.tf
data "terraform_remote_state" "a" {
  backend = "s3"
  config  = { bucket = "b", key = "a", region = "eu-west-1" }
}
#- vague/main.tf
variable "name" {}
data "terraform_remote_state" "a" {
  backend = "s3"
  config  = { bucket = var.name, key = var.name }
}
#- other/main.tf
terraform {
  backend "s3" { key = "other" }
}
"#,
    )
    .commit();
    let run = repo.run("roots --json");
    assert!(run.lines().iter().all(|line| line["links"] == json!([])));
    assert!(said(&run).contains("they read: a, b, vague. Give the variables"), "{run:?}");

    repo.write("a/more.tf", "");
    let run = repo.run("roots --json --affected main");
    assert_eq!(roots(&run), ["a@default", "reader@default", "vague@default"]);
    assert_eq!(run.lines()[1]["affected"][0]["route"], "doubt");

    let repo = repo.commit();
    repo.write("other/more.tf", "");
    assert_eq!(roots(&repo.run("roots --json --affected main")), ["other@default", "vague@default"]);
}
