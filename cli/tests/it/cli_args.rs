//! `TF_CLI_ARGS` and its kin.

use serde_json::json;

use crate::fixture::{Repo, Run};

const ROOT: &str = r#"
#- app/main.tf
terraform {
  backend "local" {}
}
variable "name" { default = "default" }
resource "terraform_data" "a" { input = var.name }
resource "terraform_data" "b" {}
#- app/prod.tfvars
name = "file"
"#;

fn run(repo: &Repo, arguments: &str, variables: &[(&str, &str)]) -> Run {
    Run::of(repo.command(arguments).envs(variables.iter().copied()))
}

fn changes(run: &Run) -> Vec<serde_json::Value> {
    run.lines()[0]["plan"]["resource_changes"].as_array().unwrap_or_else(|| panic!("{run:?}")).clone()
}

#[test]
fn variables_count_in_terraforms_order() {
    let repo = Repo::new(ROOT);
    let name = |flags: &str, variables: &[(&str, &str)]| {
        changes(&run(&repo, &format!("plan --json {flags}"), variables))[0]["change"]["after"]["input"].clone()
    };
    let own = ("TF_CLI_ARGS_plan", "-lock-timeout 5m -no-color -var-file=prod.tfvars");
    let general = ("TF_CLI_ARGS", "-var 'name=two words' -input=false");
    assert_eq!(name("", &[own]), "file");
    assert_eq!(name("", &[own, general]), "two words");
    assert_eq!(name("--var name=flag", &[own, general]), "flag");
    assert_eq!(
        name("", &[("TF_CLI_ARGS_apply", "-var name=apply"), ("TF_CLI_ARGS_init", "-var name=init")]),
        "default"
    );

    repo.write("tfwave.toml", "[[roots]]\nmatch = 'app'\nenv = { TF_CLI_ARGS_plan = '', TF_VAR_name = 'own' }");
    assert_eq!(name("", &[own]), "own");
}

#[test]
fn flags_choose_the_plan_and_its_state() {
    let repo = Repo::new(ROOT);
    let variables = [
        ("TF_CLI_ARGS_init", "-backend-config=path=elsewhere.tfstate"),
        ("TF_CLI_ARGS_plan", "-target terraform_data.b -detailed-exitcode"),
        ("TF_CLI_ARGS_apply", "-auto-approve -parallelism=1"),
    ];
    let plan = run(&repo, "plan --json --out saved", &variables);
    assert_eq!((plan.status, changes(&plan).len()), (2, 1));
    assert_eq!(run(&repo, "apply saved", &variables).status, 0);
    assert!(repo.path().join("app/elsewhere.tfstate").exists());

    let destroy = run(&repo, "plan --json", &[variables[0], ("TF_CLI_ARGS", "-destroy")]);
    assert_eq!(changes(&destroy)[0]["change"]["actions"], json!(["delete"]));
}

#[test]
fn what_cannot_be_obeyed_is_refused_by_name() {
    let repo = Repo::new(ROOT);
    assert_eq!(repo.run("plan --out saved").status, 0);
    for (arguments, variable, text, named) in [
        ("plan", "TF_CLI_ARGS_plan", "-state=secret", "TF_CLI_ARGS_plan has -state,"),
        ("plan", "TF_CLI_ARGS_init", "-plugin-dir=secret", "TF_CLI_ARGS_init has -plugin-dir,"),
        ("plan", "TF_CLI_ARGS_init", "-backend=false", "-backend"),
        ("plan", "TF_CLI_ARGS", "-exclude=secret", "-exclude"),
        ("plan", "TF_CLI_ARGS", "-var 'a=secret", "quote"),
        ("plan", "TF_CLI_ARGS", "secret", "neither a flag"),
        ("plan --refresh-only", "TF_CLI_ARGS", "-destroy", "-destroy and -refresh-only"),
        ("drift", "TF_CLI_ARGS_plan", "-refresh=false", "-refresh"),
        ("apply --auto-approve saved", "TF_CLI_ARGS_apply", "-target=terraform_data.a", "-target"),
        ("apply --auto-approve saved", "TF_CLI_ARGS_apply", "-state-out=secret", "-state-out"),
        ("apply --auto-approve saved", "TF_CLI_ARGS_apply", "-var name=secret", "var.name"),
    ] {
        let refused = run(&repo, arguments, &[(variable, text)]);
        let said = refused.stdout + &refused.stderr;
        assert!(refused.status == 1 && said.contains(named) && !said.contains("secret"), "{text}: {said}");
    }
    assert!(!repo.path().join("app/terraform.tfstate").exists());

    repo.write("tfwave.toml", "[[roots]]\nmatch = 'app'\nenv = { TF_CLI_ARGS_plan = '-target=terraform_data.a' }");
    assert_eq!(repo.run("plan --json").statuses(), ["app: error"]);
}
