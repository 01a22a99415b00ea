//! Which roots are OpenTofu's. Its answers are in `corpora/conformance`.

use expect_test::expect;
use serde_json::Value;

use crate::fixture::{Repo, Run};

const SHARED: &str = r#"
#- modules/m/main.tf
output "read" { value = "tf" }
#- modules/m/main.tofu
output "read" { value = "tofu" }
"#;

const CALLER: &str = "module \"m\" { source = \"../modules/m\" }\noutput \"read\" { value = module.m.read }";

/// Each root's release and the file that it read, or else its first error.
fn dialects(run: &Run) -> String {
    let describe = |line: &Value| match &line["plan"] {
        Value::Null => format!("{}: {}\n", line["root"], line["diagnostics"][0]["summary"]),
        plan => {
            format!("{}: {} {}\n", line["root"], plan["terraform_version"], plan["output_changes"]["read"]["after"])
        }
    };
    run.lines().iter().map(describe).collect::<String>().replace('"', "")
}

#[test]
fn roots_of_both_dialects_share_a_module_in_one_run() {
    let repo = Repo::new(SHARED);
    for path in ["broken/main.tf", "marked/main.tf", "own/main.tofu", "plain/main.tf", "told/main.tf"] {
        repo.write(path, CALLER);
    }
    repo.write("broken/more.tofu", "locals {");
    repo.write("marked/marker.tofu", "");
    expect![[r#"
        broken: Unclosed bracket
        marked: 1.11.5 tofu
        own: 1.11.5 tofu
        plain: 1.15.5 tf
        told: 1.15.5 tf
    "#]]
    .assert_eq(&dialects(&repo.run("plan --json")));

    let entries = "[[roots]]\nmatch = \"told\"\n[[roots]]\nmatch = \"marked\"\nengine = \"terraform\"";
    repo.write("tfwave.toml", format!("engine = \"tofu\"\n{entries}"));
    assert_eq!(dialects(&repo.run("plan --json")), "marked: 1.15.5 tf\ntold: 1.11.5 tofu\n");
}

#[test]
fn a_unit_has_the_dialect_of_the_program_that_terragrunt_is_told_to_run() {
    let repo = Repo::new(SHARED);
    let source = "terraform { source = \"../modules/m\" }";
    repo.write("by-files/terragrunt.hcl", source);
    repo.write("told/terragrunt.hcl", format!("{source}\nterraform_binary = \"/opt/tofu/bin/terraform\""));
    assert_eq!(dialects(&repo.run("plan --json")), "by-files: 1.11.5 tofu\ntold: 1.15.5 tf\n");
    let overruled = Run::of(repo.command("plan --json told").env("TG_TF_PATH", "tofu"));
    assert_eq!(dialects(&overruled), "told: 1.11.5 tofu\n");
}

#[test]
fn a_module_comes_from_opentofus_registry_or_from_the_mirror_of_its_short_address() {
    let repo = Repo::new("#- app/main.tofu\nmodule \"m\" { source = \"acme/queue/aws\" }");
    let error = repo.run("plan --offline --json").lines()[0]["diagnostics"][0]["detail"].to_string();
    assert!(error.contains("registry.opentofu.org"), "{error}");
    let mirror = Repo::new("#- main.tf").commit();
    mirror.git("tag v1.0.0");
    repo.write("tfwave.toml", format!("[module_mirrors]\n\"acme/queue/aws\" = {:?}", mirror.path()));
    assert_eq!(repo.run("plan --offline --json").statuses(), ["app: clean"]);
}

#[test]
fn links_follow_enabled_blocks_and_backends_that_use_variables() {
    let repo = Repo::new(
        r#"
#- one/main.tofu two/main.tofu
variable "file" { default = "own.tfstate" }
terraform {
  backend "local" { path = var.file }
}
#- reader/main.tofu
data "terraform_remote_state" "one" {
  backend = "local"
  config  = { path = "../one/own.tfstate" }
  lifecycle { enabled = true }
}
data "terraform_remote_state" "two" {
  backend = "local"
  config  = { path = "../two/own.tfstate" }
  lifecycle { enabled = false }
}
"#,
    );
    let links = repo.run("roots --json").lines()[1]["links"].as_array().unwrap().clone();
    assert_eq!(links.iter().map(|link| &link["root"]).collect::<Vec<_>>(), ["one"]);
}

/// A state that OpenTofu wrote, whose one object needs no provider to be started.
const TOFUS_STATE: &str = r#"{"version": 4, "serial": 1, "lineage": "a", "resources": [{
  "mode": "data", "type": "null_data_source", "name": "gone", "instances": [{"schema_version": 0, "attributes": {}}],
  "provider": "provider[\"registry.opentofu.org/hashicorp/null\"]"
}]}"#;

fn lock_entry(host: &str, name: &str) -> String {
    format!("provider \"{host}/hashicorp/{name}\" {{ version = \"1.0.0\" }}\n")
}

#[test]
fn the_engine_comes_from_the_lock_file_then_the_state_then_a_version_file() {
    let repo = Repo::new(SHARED);
    for root in ["locked", "mixed", "stored", "team/inherits", "team/locked", "team/overrules"] {
        repo.write(&format!("{root}/main.tf"), CALLER.replace("../", &"../".repeat(root.split('/').count())));
    }
    let [terraforms, tofus] = ["registry.terraform.io", "registry.opentofu.org"].map(|host| lock_entry(host, "null"));
    repo.write("locked/.terraform.lock.hcl", &tofus);
    repo.write("mixed/.terraform.lock.hcl", format!("# Kept by \"terraform init\".\n{tofus}{terraforms}"));
    repo.write("stored/terraform.tfstate", TOFUS_STATE);
    repo.write("team/.opentofu-version", "1.11.5");
    repo.write("team/locked/.terraform.lock.hcl", &terraforms);
    repo.write("team/overrules/.terraform-version", "1.15.5");
    expect![[r#"
        locked: 1.11.5 tofu
        mixed: 1.15.5 tf
        stored: 1.11.5 tofu
        team/inherits: 1.11.5 tofu
        team/locked: 1.15.5 tf
        team/overrules: 1.15.5 tf
    "#]]
    .assert_eq(&dialects(&repo.run("plan --json --offline")));
}

#[test]
fn a_lock_file_that_matches_nothing_fails_the_root() {
    let repo = Repo::new("#- stale/main.tf told/main.tf\nresource \"null_resource\" \"a\" {}");
    repo.write("stale/.terraform.lock.hcl", lock_entry("registry.terraform.io", "tls"));
    repo.write("told/.terraform.lock.hcl", lock_entry("registry.opentofu.org", "null"));
    repo.write("tfwave.toml", "engine = \"terraform\"");
    expect![[r#"
        stale: Lock file does not match
        told: Lock file does not match
    "#]]
    .assert_eq(&dialects(&repo.run("plan --json --offline")));
}
