//! Terragrunt units with real providers, and with moto in place of STS.

use std::fs;

use crate::fixture::{Repo, Run};
use crate::plan;

const APPLY: &str = "apply .plan --auto-approve --json";

#[test]
fn the_zip_that_a_plan_builds_is_applied_and_what_an_apply_writes_lasts() {
    let repo = Repo::new(
        r#"
#- unit/terragrunt.hcl
terraform { source = "../modules//app" }
#- unit/code.zip
stale
#- modules/app/src/code.txt
new
#- modules/app/main.tf
data "archive_file" "code" {
  type        = "zip"
  source_dir  = "src"
  output_path = "code.zip"
}
resource "terraform_data" "upload" {
  input = filemd5(data.archive_file.code.output_path) == data.archive_file.code.output_md5
  provisioner "local-exec" { command = "grep -q code.txt code.zip" }
}
resource "local_file" "made" {
  filename = "../made"
  content  = terraform_data.upload.output
}
output "is_fresh" { value = terraform_data.upload.input }
"#,
    );
    assert_eq!(plan(&repo, "--out .plan").lines()[0]["plan"]["output_changes"]["is_fresh"]["after"], true);
    let run = Run::of(&mut repo.command_with_providers(APPLY));
    assert_eq!(run.statuses(), ["unit: applied"], "{run:?}");
    assert_eq!(plan(&repo, "").statuses(), ["unit: clean"]);
    assert_eq!(fs::read_to_string(repo.path().join("unit/code.zip")).unwrap(), "stale\n");
    assert!(!repo.path().join("modules/made").exists());
}

#[test]
fn the_lock_file_of_a_source_in_a_package_counts() {
    let repo = Repo::new(
        r#"
#- unit/terragrunt.hcl
terraform { source = "../modules//app" }
#- modules/app/main.tf
resource "random_pet" "name" {}
#- modules/app/.terraform.lock.hcl
provider "registry.terraform.io/hashicorp/random" { version = "0.0.1" }
"#,
    );
    let run = plan(&repo, "");
    assert!(run.statuses() == ["unit: error"] && run.stdout.contains("0.0.1"), "{run:?}");
}

#[test]
fn a_unit_acts_as_its_role_for_each_command_and_shows_no_key() {
    let repo = Repo::new(
        r#"
#- unit/terragrunt.hcl
iam_role                     = "arn:aws:iam::${get_aws_account_id() == "" ? 0 : 210987654321}:role/${get_terraform_command()}"
iam_assume_role_session_name = "session"
inputs                       = { account = get_aws_account_id(), arn = get_aws_caller_identity_arn() }
#- plain/terragrunt.hcl
inputs = { account = get_aws_account_id(), arn = get_aws_account_alias() }
#- unit/main.tf plain/main.tf
variable "account" {}
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo $AWS_ACCESS_KEY_ID; test $AWS_ACCESS_KEY_ID = testing" }
}
output "account" { value = var.account }
"#,
    );
    let lines = plan(&repo, "--out .plan").lines();
    let accounts: Vec<_> = lines.iter().map(|line| &line["plan"]["output_changes"]["account"]["after"]).collect();
    assert_eq!(accounts, ["123456789012", "210987654321"], "{lines:?}");
    let run = Run::of(&mut repo.command_with_providers(APPLY));
    assert_eq!(run.statuses(), ["plain: applied", "unit: error"], "{run:?}");
    assert!(run.stdout.contains("(sensitive value)") && !format!("{run:?}").contains("ASIA"), "{run:?}");
}
