//! Decrypted files and the auth provider command. Roles are tested against moto, in `peers`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use expect_test::expect;

use super::{digest, output, units};
use crate::fixture::{Repo, Run};

fn program(repo: &Repo, path: &str, script: &str) {
    repo.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(repo.path().join(path), Permissions::from_mode(0o755)).unwrap();
}

/// Whether any file under `folder`, bar those in a folder called `private`, holds `text`.
fn is_on_disk(folder: &Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match path.is_dir() {
        true => !path.ends_with("private") && is_on_disk(&path, text),
        false => String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text),
    })
}

#[test]
fn expand_takes_what_needs_credentials_for_unknown() {
    let repo = units(&[
        ("account", "inputs = { size = length(get_aws_account_id()) }"),
        ("role", "iam_role = \"arn:aws:iam::${get_aws_account_id()}:role/r\""),
        ("sops", "inputs = yamldecode(sops_decrypt_file(\"secrets.yaml\"))"),
    ]);
    repo.write("sops/secrets.yaml", "");
    expect![[r#"
        account: partial 0
          terraform_data.r data [get_aws_account_id()]
        role: complete 1
        sops: partial 0
          terraform_data.r data [sops_decrypt_file('secrets.yaml')]
    "#]]
    .assert_eq(&digest(&repo.run("expand --json")));
}

#[test]
fn what_sops_decrypts_reaches_the_plan_and_no_report_for_people() {
    let repo = Repo::new(
        r#"
#- unit/terragrunt.hcl broken/terragrunt.hcl
locals { secrets = yamldecode(sops_decrypt_file("../secrets.yaml")) }
generate "notes" {
  path      = "notes.txt"
  if_exists = "error"
  contents  = local.secrets.password
}
inputs = { url = "db://${local.secrets.password}@${local.secrets.host}" }
#- unit/main.tf
variable "url" {}
resource "terraform_data" "it" { input = var.url }
output "url" { value = var.url }
#- broken/main.tf
variable "url" {}
output "text" { value = file(var.url) }
#- secrets.yaml
password: uhagre2frperg
host: public-host
"#,
    );
    program(&repo, "bin/sops", "test $1 = --decrypt && sed '1s/: .*/: hunter2''secret/' $2");
    let path = format!("{}:{}", repo.path().join("bin").display(), std::env::var("PATH").unwrap());
    let run = |arguments| Run::of(repo.command(arguments).env("PATH", &path));
    assert_eq!(output(&run("plan --json unit"), "unit", "url"), "\"db://hunter2secret@public-host\"");
    for arguments in
        ["plan", "plan --json broken", "plan --format markdown", "explain unit var.url", "plan --out .plan unit"]
    {
        let Run { stdout, stderr, .. } = run(arguments);
        assert!(stdout.contains("(sensitive value)@public-host"), "{arguments}: {stdout}{stderr}");
        assert!(!stdout.contains("hunter2secret") && !stderr.contains("hunter2secret"), "{arguments}: {stdout}");
    }
    assert!(!is_on_disk(repo.path(), "hunter2secret"));
    assert!(Run::of(repo.command("plan unit").env("PATH", "")).stdout.contains("sops cannot be started"));
}

#[test]
fn the_auth_provider_command_runs_in_each_unit_and_adds_to_its_environment() {
    let hook = "terraform {\nbefore_hook \"h\" {\ncommands = [\"plan\"]\n\
                execute = [\"sh\", \"-c\", \"test $AWS_SECRET_ACCESS_KEY = provided\"]\n}\n}";
    let repo = units(&[("unit", &format!("{hook}\ninputs = {{ size = length(get_env(\"UNIT\")) }}"))]);
    repo.write("unit/more.tf", "output \"size\" { value = var.size }");
    let keys = r#""awsCredentials": {"ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "'$1'"}"#;
    program(&repo, "auth", &format!(r#"echo '{{{keys}, "envs": {{"UNIT": "'$(basename $(pwd))'"}}}}'"#));
    let plan = |line: &str| Run::of(repo.command("plan --json --allow-run-cmd").env("TG_AUTH_PROVIDER_CMD", line));
    assert_eq!(output(&plan("../auth provided"), "unit", "size"), "\"4\"");
    let run = plan("echo not-json");
    assert!(run.stdout.contains("Auth provider command failed") && !run.stdout.contains("not-json"), "{run:?}");
}
