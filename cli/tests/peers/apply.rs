//! Changes that real providers make.

use std::fs;
use std::process::Command;

use crate::fixture::{Repo, Run};
use crate::plan;

const APPLY: &str = "apply .plan --auto-approve --json";

fn apply(repo: &Repo, flags: &str) -> Run {
    assert_eq!(plan(repo, &format!("--out .plan {flags}")).status, 0);
    Run::of(&mut repo.command_with_providers(APPLY))
}

#[test]
fn each_root_makes_changes_in_its_own_folder_however_small_the_budget() {
    let repo = Repo::new(
        r#"
#- a/main.tf b/main.tf
ephemeral "random_password" "unsaved" { length = 20 }
resource "random_pet" "name" {
  provisioner "local-exec" { command = "echo ${base64encode(ephemeral.random_password.unsaved.result)} >password" }
}
resource "local_file" "made" {
  filename = "made"
  content  = random_pet.name.id
}
data "local_file" "read" { filename = local_file.made.filename }
output "name" { value = data.local_file.read.content }
"#,
    );
    assert_eq!(plan(&repo, "--out .plan").status, 0);
    let run = Run::of(&mut repo.command_with_providers(&format!("{APPLY} --provider-memory 1MB")));
    assert_eq!(run.statuses(), ["a: applied", "b: applied"], "{run:?}");
    let read = |path| fs::read_to_string(repo.path().join(path)).unwrap();
    assert!(read("b/terraform.tfstate").contains(&format!(r#""value": "{}""#, read("b/made"))));
    assert_eq!(read("b/password").len(), 29);
    assert_eq!(plan(&repo, "").statuses(), ["a: clean", "b: clean"]);
    assert_eq!(apply(&repo, "--destroy").status, 0);
    assert!(!repo.path().join("a/made").exists());
}

#[test]
fn another_build_of_a_provider_is_refused() {
    let repo = Repo::new("#- main.tf\nresource \"random_pet\" \"name\" {}");
    assert_eq!(plan(&repo, "--out .plan").status, 0);
    repo.write(".build/terraform-provider-random", "#!/bin/sh");
    assert!(Command::new("chmod").args(["-R", "+x"]).arg(repo.path().join(".build")).status().unwrap().success());
    let overrides = format!("dev_overrides {{\n\"hashicorp/random\" = {:?}\n}}", repo.path().join(".build"));
    repo.write(".settings", format!("provider_installation {{\n{overrides}\n}}"));
    let run = Run::of(repo.command_with_providers(APPLY).env("TF_CLI_CONFIG_FILE", repo.path().join(".settings")));
    assert!(run.stdout.contains("Provider changed since the plan"), "{run:?}");
    assert!(!repo.path().join("terraform.tfstate").exists());
}
