//! Which units a run takes, and Terragrunt's variables in the environment.

use super::units;
use crate::fixture::{Repo, Run};

fn names(run: &Run) -> String {
    run.lines().iter().map(|line| line["root"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn estate() -> Repo {
    units(&[
        ("dev/app", "dependencies { paths = [\"../db\"] }"),
        ("dev/db", "dependencies { paths = [\"../net\"] }"),
        ("dev/net", "terraform { source = \"../../modules/m\" }"),
        ("prod/app", ""),
        ("prod/app/jobs", ""),
    ])
}

#[test]
fn filters_take_what_terragrunt_takes() {
    let repo = estate();
    for (filters, expected) in [
        ("!app", "dev/db dev/net prod/app/jobs"),
        ("!./prod/*", "dev/app dev/db dev/net prod/app/jobs"),
        ("\u{feff}# frozen\r\n\r\n !prod/** \r\n", "dev/app dev/db dev/net"),
        ("./dev/*\njobs\n!name=d*", "dev/app dev/net prod/app/jobs"),
        ("./dev/** | !db | type=unit", "dev/app dev/net"),
        ("{dev/app}...", "dev/app dev/db dev/net"),
        ("./dev/app...1", "dev/app dev/db"),
        ("...^net", "dev/app dev/db"),
        ("!source=**/m", "dev/app dev/db prod/app prod/app/jobs"),
    ] {
        repo.write(".terragrunt-filters", filters);
        assert_eq!(names(&repo.run("roots --json")), expected, "{filters}");
    }
}

#[test]
fn excludes_count_from_the_current_folder_and_from_each_path_but_not_against_a_named_unit() {
    let repo = estate();
    repo.write(".terragrunt-excludes", "prod/app\n");
    repo.write("dev/.terragrunt-excludes", "./db\n");
    assert_eq!(names(&repo.run("roots --json dev prod")), "dev/app dev/net prod/app/jobs");
    assert_eq!(names(&repo.run("roots --json prod/app")), "prod/app prod/app/jobs");
    let with = |name, value| names(&Run::of(repo.command("roots --json").env(name, value)));
    assert_eq!(with("TERRAGRUNT_EXCLUDE_DIR", "dev/app,**/jobs"), "dev/db dev/net");
    assert_eq!(with("TG_QUEUE_EXCLUDES_FILE", "none"), "dev/app dev/db dev/net prod/app prod/app/jobs");
    assert_eq!(with("TG_FILTER", "app"), "dev/app");
}

#[test]
fn a_filter_that_cannot_be_obeyed_fails_every_unit() {
    let repo = estate();
    for filter in ["[main...HEAD]", "reading=a.hcl", "colour=red", "a |", "{open"] {
        repo.write(".terragrunt-filters", filter);
        let run = repo.run("plan --json");
        assert_eq!(run.stdout.matches("Unusable Terragrunt filter").count(), 5, "{filter}: {run:?}");
    }
}

#[test]
fn no_unit_vanishes_for_what_lies_below_it_or_includes_it() {
    let repo = Repo::new(
        r#"
#- above-broken/terragrunt.hcl
#- above-broken/main.tf base/main.tf included/main.tf
resource "terraform_data" "r" {}
#- above-broken/below/terragrunt.hcl
include { path = "absent.hcl" }
#- base/terragrunt.hcl included/terragrunt.hcl
#- beside/terragrunt.hcl
include { path = "../base/terragrunt.hcl" }
#- included/below/terragrunt.hcl parent/below/terragrunt.hcl
include { path = find_in_parent_folders() }
#- parent/terragrunt.hcl read/terragrunt.hcl
generate "provider" {
  path      = "provider.tf"
  if_exists = "error"
  contents  = "provider \"aws\" {}"
}
#- read/below/terragrunt.hcl unreadable/below/terragrunt.hcl
#- unreadable/terragrunt.hcl
inputs = {
"#,
    );
    assert_eq!(
        names(&repo.run("roots --json")),
        "above-broken above-broken/below base beside included included/below parent/below read/below unreadable \
         unreadable/below"
    );
}

#[test]
fn a_variable_that_would_change_the_answer_is_obeyed_or_refused_by_name() {
    let repo = units(&[("unit", "terraform { source = \"git::https://example.com/all.git//m?ref=v1\" }")]);
    std::fs::remove_file(repo.path().join("unit/main.tf")).unwrap();
    let map = format!("git::https://example.com/all.git={}", repo.path().join("modules").display());
    let plan =
        |name, value| Run::of(repo.command("plan --json --offline unit").env("TG_SOURCE_MAP", &map).env(name, value));
    for (name, value) in
        [("TG_LOG_LEVEL", "debug"), ("TG_BUCKET_PREFIX", "ours"), ("TG_GRAPH", "false"), ("TG_EXPERIMENT", "cas")]
    {
        assert_eq!(plan(name, value).statuses(), ["unit: changes"], "{name}");
    }
    for (name, value) in [
        ("TG_SOURCE", "../m"),
        ("TERRAGRUNT_CONFIG", "other.hcl"),
        ("TG_WORKING_DIR", "unit"),
        ("TG_EXPERIMENT", "cas,symlinks"),
        ("TG_AUTH_PROVIDER_CMD", "true"),
    ] {
        let run = plan(name, value);
        assert!(run.statuses() == ["unit: error"] && run.stdout.contains(name), "{name}: {run:?}");
    }
}
