//! Providers that need no cloud.

use std::process::Command;

use serde_json::json;

use crate::fixture::{Repo, Run};
use crate::{change, counted, plan};

#[test]
fn roots_share_a_provider_that_opens_no_file() {
    let repo = Repo::new("#- a/main.tf b/main.tf c/main.tf\nresource \"random_pet\" \"name\" {}");
    let run = plan(&repo, "--timings a b c");
    assert_eq!(run.statuses(), ["a: changes", "b: changes", "c: changes"]);
    // One more may validate while the configured one is starting.
    assert!(counted(&run, "launches") <= 2, "{}", run.stderr);
    for line in ["ms  registry.terraform.io/hashicorp/random\n", "\n  launch ", "\n  config ", " calls: random_pet\n"] {
        assert!(run.stderr.contains(line), "{}", run.stderr);
    }
}

#[test]
fn each_root_reads_its_own_files_however_small_the_budget() {
    let repo = Repo::new(
        r#"
#- a/main.tf b/main.tf c/main.tf
data "local_file" "name" { filename = "name.txt" }
resource "random_pet" "pet" { prefix = trimspace(data.local_file.name.content) }
"#,
    );
    ["a", "b", "c"].iter().for_each(|root| repo.write(&format!("{root}/name.txt"), root));
    let lines = plan(&repo, "--provider-memory 1MB a b c").lines();
    let prefixes: Vec<_> = lines.iter().map(|line| &change(line, "random_pet.pet")["after"]["prefix"]).collect();
    assert_eq!(prefixes, ["a", "b", "c"]);
}

#[test]
fn a_provider_sees_the_files_of_a_fetched_module() {
    let module = Repo::new(
        r#"
#- greeting.txt
hello
#- main.tf
data "local_file" "greeting" { filename = "${path.module}/greeting.txt" }
resource "terraform_data" "it" { input = trimspace(data.local_file.greeting.content) }
"#,
    );
    for arguments in ["init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm start"] {
        assert!(Command::new("git").args(arguments.split(' ')).current_dir(module.path()).status().unwrap().success());
    }
    let address = "github.com/acme/greeting";
    let repo = Repo::new(&format!("#- main.tf\nmodule \"m\" {{ source = \"{address}\" }}"));
    repo.write("tfwave.toml", format!("[module_mirrors]\n\"{address}\" = {:?}\n", module.path()));
    let lines = plan(&repo, ".").lines();
    assert_eq!(change(&lines[0], "module.m.terraform_data.it")["after"]["input"], "hello");
}

#[test]
fn protocol_6_plans_nested_and_write_only_attributes() {
    let repo = Repo::new(
        r#"
#- main.tf
provider "kubernetes" {}
resource "kubernetes_secret_v1" "it" {
  metadata { name = "it" }
  data_wo          = { password = "never-stored" }
  data_wo_revision = 1
}
resource "kubernetes_validating_admission_policy_v1" "it" {
  metadata = { name = "it" }
  spec = {
    failure_policy    = "Fail"
    audit_annotations = []
    match_constraints = {}
    validations       = [{ expression = "true", message = "always" }]
  }
}
"#,
    );
    let lines = plan(&repo, ".").lines();
    assert_eq!(change(&lines[0], "kubernetes_secret_v1.it")["after"]["data_wo"], json!(null));
    let policy = change(&lines[0], "kubernetes_validating_admission_policy_v1.it");
    assert_eq!(policy["after"]["spec"]["validations"][0]["message"], "always");
}

#[test]
fn init_caches_schemas_for_plan_and_expand() {
    let repo = Repo::new(
        r#"
#- good/main.tf
resource "random_pet" "name" {}
resource "terraform_data" "part" { count = length(random_pet.name.separator) }
#- bad/main.tf
terraform {
  required_providers {
    random = { version = "0.0.1" }
  }
}
"#,
    );
    let run = |arguments| Run::of(&mut repo.command_with_providers(arguments));
    let init = run("init --json bad good");
    assert_eq!((init.statuses(), init.status), (vec!["bad: error".to_owned(), "good: ready".to_owned()], 1));
    assert_eq!(init.lines()[1]["providers"][0]["source"], "registry.terraform.io/hashicorp/random");
    assert_eq!(counted(&run("plan --timings good"), "schemas"), 0);
    repo.write("good/typo.tf", "output \"typo\" { value = random_pet.name.lenght }");
    assert_eq!(run("expand --json good").statuses(), ["good: error"]);
}

#[test]
fn roots_share_kubernetes_unless_their_configuration_names_a_file_of_theirs() {
    let secret = "resource \"kubernetes_secret_v1\" \"it\" {\n  metadata { name = \"it\" }\n}";
    let repo = Repo::new(&format!("#- a/main.tf b/main.tf c/main.tf d/main.tf own/main.tf\n{secret}"));
    repo.write("own/provider.tf", r#"provider "kubernetes" { config_path = "kubeconfig" }"#);
    repo.write("own/kubeconfig", "apiVersion: v1\nkind: Config\n");
    let run = plan(&repo, "--timings a b c d own");
    assert_eq!(run.statuses(), ["a: changes", "b: changes", "c: changes", "d: changes", "own: changes"]);
    // One more may validate while the configured ones are starting.
    assert!(counted(&run, "launches") <= 3, "{}", run.stderr);
}

#[test]
fn lanes_that_are_done_stay_done_while_others_wait() {
    let repo = Repo::new(
        r#"
#- main.tf
resource "random_pet" "it" {
  count = 10
  lifecycle {
    precondition {
      condition     = count.index == 5
      error_message = "Not ${count.index}."
    }
  }
}
"#,
    );
    let run = plan(&repo, "--timings .");
    assert_eq!(run.lines()[0]["diagnostics"].as_array().unwrap().len(), 9);
    assert!(counted(&run, "lanes") < 25, "{}", run.stderr);
}
