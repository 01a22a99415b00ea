//! Changes that real providers make.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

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

/// A root that calls a fetched module, which zips `var.code` beside its own files.
fn zipping() -> Repo {
    let repo = Repo::new(
        r#"
#- .module/main.tf
variable "code" {}
data "archive_file" "it" {
  type                    = "zip"
  source_content          = var.code
  source_content_filename = "code"
  output_path             = "${path.module}/code.zip"
}
resource "terraform_data" "upload" {
  input = filemd5(data.archive_file.it.output_path) == data.archive_file.it.output_md5
  provisioner "local-exec" { command = "${self.output} && cp ${path.module}/code.zip uploaded.zip" }
}
"#,
    );
    ["init -q", "add -A", "commit -q -m all"].into_iter().for_each(|step| repo.git(&format!("-C .module {step}")));
    let source = format!("git::file://{}/.module", repo.path().display());
    let call = format!("module \"m\" {{\nsource = {source:?}\ncode = var.code\n}}");
    repo.write("main.tf", format!("variable \"code\" {{}}\n{call}"));
    assert_eq!(repo.run("expand").status, 0, "the module is fetched here, since providers run offline");
    repo
}

#[test]
fn a_file_that_planning_made_in_a_fetched_module_is_there_for_functions_and_for_apply() {
    let repo = zipping();
    let run = apply(&repo, "--var code=one");
    assert_eq!(run.statuses(), [".: applied"], "{run:?}");
    let read = |path| fs::read(repo.path().join(path)).unwrap();
    assert_eq!(read("uploaded.zip"), read(".terraform/modules/m/code.zip"));
}

#[test]
fn a_planned_file_that_is_missing_or_differs_is_refused() {
    let repo = Repo::new(
        r#"
#- main.tf
variable "code" {}
data "archive_file" "it" {
  count                   = 8
  type                    = "zip"
  source_content          = var.code
  source_content_filename = "code"
  output_path             = "code.zip"
}
resource "terraform_data" "upload" { input = data.archive_file.it[0].output_md5 }
"#,
    );
    let attempt = || Run::of(&mut repo.command_with_providers(APPLY));
    assert_eq!(plan(&repo, "--out .plan --var code=one").status, 0);
    assert_eq!(plan(&repo, "--var code=two").status, 0);
    assert!(attempt().stdout.contains("made code.zip for the plan, and it has since been written over"));
    fs::remove_file(repo.path().join("code.zip")).unwrap();
    assert!(attempt().stdout.contains("made code.zip for the plan, and it is missing"));
    assert_eq!(plan(&repo, "--var code=one").status, 0);
    assert_eq!(attempt().statuses(), [".: applied"]);
}

#[test]
fn an_interrupt_stops_a_providers_change() {
    let repo = Repo::new("#- main.tf\nresource \"time_sleep\" \"it\" { create_duration = \"1h\" }");
    assert_eq!(plan(&repo, "--out .plan").status, 0);
    let mut command = repo.command_with_providers(APPLY);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().ends_with("creating")));
    assert!(Command::new("sh").args(["-c", "kill $0", &child.id().to_string()]).status().unwrap().success());
    let said = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(said.contains("Interrupted") && !said.contains("did not stop"), "{said}");
}

#[test]
fn the_state_of_a_root_that_pins_an_older_release_lists_only_configured_secrets() {
    let repo = Repo::new(
        r#"
#- new/main.tf old/main.tf
resource "random_password" "it" {
  length  = 8
  keepers = { key = sensitive("secret") }
}
#- old/pin.tf
terraform { required_version = "~> 1.5.0" }
"#,
    );
    let listed = |root: &str| {
        let state = fs::read(repo.path().join(root).join("terraform.tfstate")).unwrap();
        let state: serde_json::Value = serde_json::from_slice(&state).unwrap();
        let paths = state["resources"][0]["instances"][0]["sensitive_attributes"].as_array().unwrap();
        paths.iter().map(|path| path[0]["value"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    // The second apply stores what its plan refreshed.
    for statuses in [["new: applied", "old: applied"], ["new: clean", "old: clean"]] {
        assert_eq!(apply(&repo, "").statuses(), statuses);
        assert_eq!(["new", "old"].map(listed), ["bcrypt_hash keepers result", "keepers"]);
    }
}
