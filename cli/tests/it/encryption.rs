//! OpenTofu's state encryption. The states in `samples/encrypted` were written by OpenTofu 1.11.5.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::fixture::{Repo, Run};

const PASSPHRASE: &str = "a passphrase for the test";
const MARKER: &str = "hunter2-marker";

/// The blocks of a method called `name`, whose passphrase is the expression `passphrase`.
fn method(name: &str, passphrase: &str) -> String {
    format!(
        "key_provider \"pbkdf2\" \"{name}\" {{\n passphrase = {passphrase}\n iterations = 200000\n \
         hash_function = \"sha256\"\n}}\nmethod \"aes_gcm\" \"{name}\" {{ keys = key_provider.pbkdf2.{name} }}\n"
    )
}

/// Settings with the method `main`, followed by `rest`.
fn settings(rest: &str) -> String {
    format!("terraform {{\nencryption {{\n{}{rest}\n}}\n}}\n", method("main", &format!("{PASSPHRASE:?}")))
}

const STATE: &str = "state { method = method.aes_gcm.main }";
const MIGRATING: &str = "method \"unencrypted\" \"old\" {}\n\
    state {\nmethod = method.aes_gcm.main\nfallback { method = method.unencrypted.old }\n}";

/// A root `app` whose state, but not whose configuration, will hold the marker.
fn app(settings: &str) -> Repo {
    Repo::new(&format!(
        "#- app/settings.tofu\n{settings}\n#- app/main.tf\n\
         resource \"terraform_data\" \"db\" {{ input = sensitive(join(\"-\", [\"hunter2\", \"marker\"])) }}\n\
         output \"secret\" {{\nvalue = terraform_data.db.input\nsensitive = true\n}}"
    ))
}

fn sample(name: &str) -> Repo {
    let repo = Repo::new("");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/encrypted").join(name);
    for file in ["main.tf", "terraform.tfstate"] {
        repo.write(&format!("app/{file}"), std::fs::read(folder.join(file)).unwrap());
    }
    repo
}

fn files_with_marker(repo: &Repo) -> String {
    let found = Command::new("grep").args(["-rl", MARKER, "."]).current_dir(repo.path()).output().unwrap();
    String::from_utf8(found.stdout).unwrap()
}

/// The first diagnostic of the first root, which must have failed.
#[track_caller]
fn error(run: &Run) -> String {
    let line = &run.lines()[0];
    assert_eq!((run.status, line["status"].as_str()), (1, Some("error")), "{}", run.stdout);
    line["diagnostics"][0]["detail"].as_str().unwrap().to_owned()
}

#[test]
fn states_that_opentofu_encrypted_are_read() {
    let with_passphrase = |text| Run::of(sample("variable").command("plan --json").env("TF_VAR_passphrase", text));
    assert_eq!(with_passphrase(PASSPHRASE).statuses(), ["app: clean"]);
    assert_eq!(sample("chained").run("plan --json").statuses(), ["app: clean"]);

    let wrong = with_passphrase("not the right passphrase");
    assert!(error(&wrong).contains("the passphrase or key is wrong"));
    assert!(!wrong.stdout.contains("not the right"));
    assert!(error(&with_passphrase("short")).contains("16 bytes or more"));
    assert!(error(&sample("variable").run("plan --json")).contains("var.passphrase"));
    assert_eq!(sample("variable").run("expand --json").statuses(), ["app: complete"]);
}

#[test]
fn a_state_is_never_taken_for_missing_or_trusted_when_it_is_altered() {
    let altered = |file: &str, from: &str, to: &str| {
        let repo = sample("chained");
        repo.edit(file, from, to);
        error(&repo.run("plan --json"))
    };
    assert!(altered("app/main.tf", "[1, 2, 3]", "[1, 2]").contains("is wrong"));
    assert!(altered("app/main.tf", "\"renamed\"", "\"other\"").contains("encrypted_metadata_alias"));
    assert!(altered("app/main.tf", "state { method = method.aes_gcm.main }", "").contains("no settings to decrypt"));
    assert!(altered("app/terraform.tfstate", "\"serial\":1", "\"serial\":9").contains("serial or lineage"));
    assert!(altered("app/terraform.tfstate", "\"v0\"", "\"v9\"").contains("version v0"));
}

#[test]
fn nothing_of_the_state_reaches_the_disk_in_the_clear() {
    let repo = app(&settings(STATE)).applied();
    repo.write("app/more.tf", "resource \"terraform_data\" \"more\" {}");
    let saved = repo.run("plan --json --out .plan");
    assert!(saved.stdout.contains(MARKER));
    assert_eq!(repo.run("show --json .plan").stdout, saved.stdout);
    let private = || {
        let files = std::fs::read_dir(repo.path().join(".plan/private")).unwrap();
        BTreeSet::from_iter(files.map(|file| std::fs::read(file.unwrap().path()).unwrap()))
    };
    let before = private();
    assert!(before.iter().all(|file| !file.starts_with(b"{\"configuration\"")), "the footprint is in the clear");
    assert_eq!(repo.run("plan --json --out .plan --resume").stdout, saved.stdout);
    assert!(private() == before, "the root was planned again");
    assert_eq!(repo.run("apply --auto-approve .plan").status, 0);
    assert_eq!(repo.run("drift --out .sweep").status, 0);
    assert!(repo.read("app/terraform.tfstate.backup").contains("encrypted_data"));
    assert_eq!(files_with_marker(&repo), "");
    assert_eq!(repo.run("plan --json").statuses(), ["app: clean"]);
}

#[test]
fn policies_and_other_checkers_get_a_saved_plan_decrypted() {
    let repo = app(&settings(STATE));
    repo.write("gate.rego", "package main\ndeny contains input.resource_changes[_].address");
    assert_eq!(repo.run("plan --out .plan").status, 0);
    let checked = repo.run("show --policy gate.rego .plan");
    assert!(checked.status == 1 && checked.stdout.contains("denied"), "{checked:?}");
    assert_eq!(repo.run("show --plans .plans .plan").status, 0);
    assert!(repo.read(".plans/app/plan.json").contains(MARKER));
}

#[test]
fn a_saved_plan_opens_only_with_the_roots_key() {
    let repo = app(&settings(STATE));
    assert_eq!(repo.run("plan --out .plan").status, 0);
    repo.edit("app/settings.tofu", PASSPHRASE, "another passphrase altogether");
    for command in ["apply --auto-approve .plan", "show --json .plan"] {
        let run = repo.run(command);
        assert!(run.status == 1 && run.stderr.contains("Encrypted state"), "{run:?}");
    }
    assert_eq!(repo.run("show .plan").status, 0);
    assert_eq!(repo.read("app/terraform.tfstate"), "");
}

#[test]
fn a_fallback_migrates_a_state_with_no_changes_and_its_backup() {
    let repo = app("").applied();
    repo.write("app/settings.tofu", settings(STATE));
    assert!(error(&repo.run("plan --json")).contains("add a `fallback`"));
    repo.write("app/settings.tofu", settings(&MIGRATING.replace("state {", "state {\nenforced = true")));
    assert!(error(&repo.run("plan --json")).contains("`enforced`"));

    repo.write("app/settings.tofu", settings(MIGRATING));
    let repo = repo.applied();
    assert_eq!(files_with_marker(&repo), "");

    let rotating = "state {\nmethod = method.aes_gcm.new\nfallback { method = method.aes_gcm.main }\n}";
    let new = method("new", "\"the passphrase after rotation\"");
    repo.write("app/settings.tofu", settings(&format!("{new}{rotating}")));
    let repo = repo.applied();
    repo.write("app/settings.tofu", settings(&format!("{new}state {{ method = method.aes_gcm.new }}")));
    assert_eq!(repo.run("plan --json").statuses(), ["app: clean"]);
}

#[test]
fn the_variable_adds_to_the_block_in_either_syntax() {
    let native = format!("{}{STATE}", method("main", "local.passphrase"));
    let json = r#"{"key_provider": {"pbkdf2": {"main": {"passphrase": "${local.passphrase}", "iterations": 200000}}},
        "method": {"aes_gcm": {"main": {"keys": "${key_provider.pbkdf2.main}"}}},
        "state": {"method": "method.aes_gcm.main"}}"#;
    let repo = app(&settings(STATE)).applied();
    repo.write("app/settings.tofu", format!("locals {{ passphrase = {PASSPHRASE:?} }}"));
    let plan = |text: &str| Run::of(repo.command("plan --json").env("TF_ENCRYPTION", text));
    assert_eq!(plan(&native).statuses(), ["app: clean"]);
    assert_eq!(plan(json).statuses(), ["app: clean"]);

    repo.write("app/settings.tofu", settings(STATE).replace(PASSPHRASE, "this one is overridden"));
    assert_eq!(plan(&format!("key_provider \"pbkdf2\" \"main\" {{ passphrase = {PASSPHRASE:?} }}")).status, 0);
    let broken = plan("key_provider \"pbkdf2\" \"main\" { passphrase = tonumber(\"do not print me\") }");
    assert!(broken.status == 1 && !broken.stdout.contains("do not print me"));
}

#[test]
fn the_variable_alone_makes_a_root_opentofus() {
    let repo = Repo::new(&format!("#- app/main.tf\noutput \"o\" {{ value = {MARKER:?} }}"));
    let text = format!("{}{STATE}", method("main", &format!("{PASSPHRASE:?}")));
    for command in ["plan --out .plan", "apply --auto-approve .plan"] {
        assert_eq!(Run::of(repo.command(command).env("TF_ENCRYPTION", &text)).status, 0);
    }
    assert!(repo.read("app/terraform.tfstate").contains("encrypted_data"));
}

#[test]
fn other_key_providers_and_methods_are_refused_by_name() {
    for (from, to) in [("pbkdf2", "gcp_kms"), ("aes_gcm", "external")] {
        let detail = error(&app(&settings(STATE).replace(from, to)).run("plan --json"));
        assert!(detail.contains(&format!("{to:?}")), "{detail}");
    }
}

#[test]
fn a_remote_state_is_read_with_the_readers_own_settings() {
    let repo = app(&settings(STATE)).applied();
    let reader = "data \"terraform_remote_state\" \"app\" {\nbackend = \"local\"\n\
        config = { path = \"../app/terraform.tfstate\" }\n}";
    let sources =
        |block| settings(&format!("remote_state_data_sources {{\n{block} {{ method = method.aes_gcm.main }}\n}}"));
    for (name, settings) in [
        ("by-default", sources("default")),
        ("by-name", sources("remote_state_data_source \"app\"")),
        ("by-other-name", sources("remote_state_data_source \"other\"")),
        ("own-state-only", settings(STATE)),
    ] {
        repo.write(&format!("{name}/main.tofu"), format!("{settings}{reader}"));
    }
    let expected =
        ["app: clean", "by-default: clean", "by-name: clean", "by-other-name: error", "own-state-only: error"];
    assert_eq!(repo.run("plan --json --out .plan").statuses(), expected);
    assert_eq!(files_with_marker(&repo), "");
}

#[test]
fn a_rescued_state_is_encrypted_and_the_advice_decrypts_it() {
    let repo = app(&settings(STATE));
    let sabotage = "provisioner \"local-exec\" { command = \"rm terraform.tfstate; mkdir terraform.tfstate\" }";
    repo.write(
        "app/last.tf",
        format!("resource \"terraform_data\" \"z\" {{\ndepends_on = [terraform_data.db]\n{sabotage}\n}}"),
    );
    assert_eq!(repo.run("plan --out .plan").status, 0);
    let applied = repo.run("apply --auto-approve --json .plan");
    assert!(applied.status == 1 && applied.stdout.contains("tfwave decrypt --workspace default"), "{applied:?}");
    assert_eq!(files_with_marker(&repo), "");
    let decrypted = Run::of(repo.command("decrypt errored.tfstate").current_dir(repo.path().join("app")));
    assert!(decrypted.stdout.contains(MARKER), "{decrypted:?}");
}

#[test]
fn terragrunt_units_encrypt_with_one_key_and_read_each_other() {
    let repo = Repo::new(&format!(
        r#"
#- root.hcl
terraform_binary = "tofu"
remote_state {{
  backend    = "local"
  generate   = {{ path = "backend.tf", if_exists = "overwrite" }}
  config     = {{ path = "${{get_terragrunt_dir()}}/terraform.tfstate" }}
  encryption = {{ key_provider = "pbkdf2", passphrase = "{PASSPHRASE}", iterations = 200000 }}
}}
#- a/terragrunt.hcl b/terragrunt.hcl
include "root" {{ path = find_in_parent_folders("root.hcl") }}
#- a/main.tf b/main.tf
output "secret" {{ value = join("-", ["hunter2", "marker"]) }}
"#
    ))
    .applied();
    assert_eq!(files_with_marker(&repo), "");
    let metadata =
        |unit| serde_json::from_str::<Value>(&repo.read(&format!("{unit}/terraform.tfstate"))).unwrap()["meta"].take();
    assert!(metadata("a")["key_provider.pbkdf2.default"].is_string());
    assert_eq!(metadata("a"), metadata("b"));

    repo.write("c/terragrunt.hcl", "dependency \"a\" { config_path = \"../a\" }\ninputs = dependency.a.outputs");
    repo.write("c/main.tf", "variable \"secret\" {}");
    assert_eq!(repo.run("plan --json c").lines()[0]["plan"]["variables"]["secret"]["value"], MARKER);
}
