//! Whose state is whose: roots that share one, have none, have lost theirs, or are gone and have left theirs.

use std::fs;

use serde_json::json;

use crate::fixture::{Repo, Run};

const OBJECT: &str = r#"resource "terraform_data" "db" {}"#;

fn stored_at(path: &str) -> String {
    format!("terraform {{\n backend \"local\" {{ path = \"{path}\" }}\n}}\n{OBJECT}")
}

#[track_caller]
fn error(run: &Run, root: &str) -> String {
    let line = run.lines().into_iter().find(|line| line["root"] == root).unwrap_or_else(|| panic!("{run:?}"));
    assert_eq!((run.status, &line["status"]), (1, &json!("error")), "{run:?}");
    assert!(line.get("plan").is_none());
    line["diagnostics"][0]["detail"].as_str().unwrap().to_owned()
}

#[test]
fn roots_that_share_a_state_fail_however_it_is_spelt_and_whichever_are_chosen() {
    let repo = Repo::new(&format!(
        "#- a/main.tf c/main.tf\n{OBJECT}\n#- b/main.tf\n{}",
        stored_at("link/./terraform.tfstate")
    ));
    std::os::unix::fs::symlink("../a", repo.path().join("b/link")).unwrap();
    let repo = repo.commit();
    let run = repo.run("plan --json");
    assert_eq!(run.statuses(), ["a: error", "b: error", "c: changes"]);
    assert!(error(&run, "a").contains("a/terraform.tfstate: a, b."));

    repo.write("b/more.tf", "");
    assert_eq!(repo.run("plan --json --affected main").statuses(), ["b: error"]);
    assert_eq!(repo.run("drift --json --shard 0/3").statuses(), ["a: error"]);
    assert_eq!(repo.run("expand").status, 0);
    let listed = repo.run("roots --json");
    assert_eq!((listed.status, &listed.lines()[1]["diagnostics"][0]["severity"]), (0, &json!("warning")));
    assert_eq!(repo.run("roots").stdout.matches("Roots share a state").count(), 1);
}

#[test]
fn units_that_inherit_one_key_fail() {
    let repo = Repo::new(&format!(
        r#"
#- root.hcl
remote_state {{
  backend  = "s3"
  generate = {{ path = "backend.tf", if_exists = "overwrite" }}
  config   = {{ bucket = "b", key = "one", region = "eu-west-1", endpoints = {{ s3 = "http://127.0.0.1:1" }} }}
}}
#- a/terragrunt.hcl b/terragrunt.hcl
include "root" {{ path = find_in_parent_folders("root.hcl") }}
#- a/main.tf b/main.tf
{OBJECT}"#
    ));
    assert!(error(&repo.run("plan --json"), "b").contains("s3://b/one"));
}

#[test]
fn every_format_says_where_no_state_was_found() {
    let repo = Repo::new(&format!("#- old/main.tf\n{OBJECT}")).applied();
    repo.write("new/main.tf", stored_at("../states/new.tfstate"));
    let lines = repo.run("plan --json --out saved").lines();
    assert_eq!(lines[0]["state"], json!({"location": "states/new.tfstate", "exists": false}));
    assert_eq!(lines[1]["state"], json!({"location": "old/terraform.tfstate", "exists": true}));
    for command in ["plan", "drift", "show saved"] {
        for format in ["text", "markdown", "html"] {
            let said = repo.run(&format!("{command} --format {format}")).stdout;
            assert!(said.contains("states/new.tfstate") && !said.contains("old/terraform.tfstate"), "{said}");
        }
    }
}

#[test]
fn a_backend_that_is_empty_beside_a_local_state_fails() {
    let repo = Repo::new(&format!("#- main.tf\n{OBJECT}")).applied();
    repo.write("main.tf", stored_at("moved.tfstate"));
    assert!(error(&repo.run("plan --json"), ".").contains("at terraform.tfstate, has 1 object"));
    fs::copy(repo.path().join("terraform.tfstate"), repo.path().join("moved.tfstate")).unwrap();
    assert_eq!(repo.run("plan --json").statuses(), [".: clean"]);

    let record = json!({"backend": {"type": "local", "config": {"path": "moved.tfstate", "workspace_dir": null}}});
    repo.write(".terraform/terraform.tfstate", record.to_string());
    fs::remove_file(repo.path().join("terraform.tfstate")).unwrap();
    let elsewhere = "plan --json --backend-config path=other.tfstate";
    assert!(error(&repo.run(elsewhere), ".").contains("at moved.tfstate, has 1 object"));
    assert_eq!(Run::of(repo.command(elsewhere).env("TF_CLI_ARGS_init", "-reconfigure")).statuses(), [".: changes"]);
}

#[test]
fn a_whole_drift_sweep_needs_some_state() {
    let repo = Repo::new(&format!("#- a/main.tf b/main.tf\n{OBJECT}")).applied();
    for format in ["text", "json"] {
        let mistyped = repo.run(&format!("drift --workspace prdo --format {format}"));
        assert!(mistyped.status == 1 && mistyped.stderr.contains("No root has a state"));
    }
    for shard in 0..2 {
        assert_eq!(repo.run(&format!("drift --workspace prdo --shard {shard}/2 --out night/{shard}")).status, 0);
    }
    assert_eq!(repo.run("show night").status, 1);
}

#[test]
fn a_state_that_the_baseline_had_is_missed_until_it_is_back() {
    let repo = Repo::new(&format!("#- a/main.tf b/main.tf\n{OBJECT}")).applied();
    let state = fs::read(repo.path().join("a/terraform.tfstate")).unwrap();
    assert_eq!(repo.run("drift --out 1").status, 0);
    repo.write("a/terraform.tfstate", "");
    assert!(error(&repo.run("drift --json --baseline 1"), "a").contains("now has none at a/terraform.tfstate"));
    assert_eq!(repo.run("drift --baseline 1 --out 2").status, 1);
    repo.write("a/terraform.tfstate", r#"{"version": 4, "serial": 1, "lineage": "new", "resources": []}"#);
    assert!(error(&repo.run("drift --json --baseline 2"), "a").contains("a new, empty one"));
    repo.write("a/terraform.tfstate", state);
    assert_eq!(repo.run("drift --baseline 2").status, 0);
}

#[test]
fn a_root_that_a_branch_deletes_fails_while_nothing_owns_its_objects() {
    let db = stored_at("../db.tfstate");
    let empty = stored_at("../empty.tfstate").replace(OBJECT, "");
    let files = format!("#- db/main.tf\n{db}\n#- empty/main.tf\n{empty}\n#- tracked/main.tf web/main.tf\n{OBJECT}");
    let repo = Repo::new(&files).applied().commit();
    repo.git("rm -qr db empty");
    for command in ["plan", "plan --cascade", "drift", "plan --shard 0/2"] {
        let run = repo.run(&format!("{command} --json --affected main"));
        assert_eq!(run.statuses(), ["db: error"], "{command}");
        assert!(error(&run, "db").contains("db.tfstate still has 1 object"));
    }
    assert_eq!(repo.run("plan --affected main --shard 1/2").status, 0);
    assert_eq!(repo.run("plan web --affected main").status, 0);
    for command in ["roots", "expand"] {
        let run = repo.run(&format!("{command} --affected main"));
        assert!(run.status == 0 && run.stderr.contains("db, empty."), "{run:?}");
    }

    repo.write("renamed/main.tf", db);
    repo.git("mv tracked moved");
    assert_eq!(repo.run("plan --json --affected main").statuses(), ["moved: clean", "renamed: clean"]);
    repo.git("rm -qrf moved");
    assert!(error(&repo.run("plan --json --affected main"), "tracked").contains("at the base revision"));
}

#[test]
fn a_deleted_roots_state_may_lie_outside_the_work_tree() {
    let repo =
        Repo::new(&format!("#- git/db/main.tf\n{}\n#- git/web/main.tf", stored_at("../../db.tfstate"))).applied();
    for step in ["init -q -b main", "add -A", "commit -qm all", "rm -qr db"] {
        repo.git(&format!("-C git {step}"));
    }
    assert!(error(&repo.run("plan git --json --affected main"), "git/db").contains("at db.tfstate still has 1 object"));
}

#[test]
fn a_root_that_the_baseline_had_is_reported_each_night_by_one_shard() {
    let repo =
        Repo::new(&format!("#- a/main.tf c/main.tf\n{OBJECT}\n#- b/main.tf\n{}", stored_at("../b.tfstate"))).applied();
    let night = |night: u32, flags: &str| {
        (0..2).for_each(|shard| _ = repo.run(&format!("drift --shard {shard}/2 --out {night}/{shard} {flags}")));
        repo.run(&format!("show --json {night}"))
    };
    assert_eq!(night(1, "").status, 0);
    fs::remove_dir_all(repo.path().join("b")).unwrap();
    assert_eq!(night(2, "--baseline 1").statuses(), ["a: clean", "b: error", "c: clean"]);
    assert_eq!(night(3, "--baseline 2").statuses(), ["a: clean", "b: error", "c: clean"]);
    assert_eq!(repo.run("drift a --baseline 3").status, 0);
    fs::remove_file(repo.path().join("b.tfstate")).unwrap();
    assert_eq!(night(4, "--baseline 3").statuses(), ["a: clean", "c: clean"]);
}
