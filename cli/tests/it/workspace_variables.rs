//! The variables that a `cloud` workspace keeps on its server.

use std::sync::Arc;

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::fixture::{Repo, Run};

const ROOT: &str = r#"
terraform {
  cloud {
    hostname     = "tfe.test"
    organization = "acme"
    token        = "t"
    workspaces { name = "app" }
  }
}
variable "a" { default = "default" }
output "a" { value = var.a }
"#;

/// A root, and the server of its workspace.
struct Hosted {
    repo: Repo,
    server: Arc<Server>,
}

impl Hosted {
    /// Of `variables`, those marked `priority` are in a priority set.
    fn new(mode: &str, variables: &[Value]) -> Self {
        let listed = |priority: bool| {
            let chosen = variables.iter().filter(|variable| (variable["priority"] == true) == priority);
            Value::from_iter(chosen.map(|variable| json!({"attributes": variable})))
        };
        let answers = [
            ("/organizations/acme/workspaces/app", json!({"id": "ws", "attributes": {"execution-mode": mode}})),
            ("/workspaces/ws/vars", listed(false)),
            ("/workspaces/ws/varsets", json!([{"id": "set", "attributes": {"name": "policy", "priority": true}}])),
            ("/varsets/set/relationships/vars", listed(true)),
        ];
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let listener = Arc::clone(&server);
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                let answer = answers.iter().find(|(path, _)| request.url().split('?').next() == Some(path));
                let body = answer.map(|(_, data)| json!({"data": data}).to_string()).unwrap_or_default();
                let status = if answer.is_some() { 200 } else { 404 };
                _ = request.respond(Response::from_string(body).with_status_code(status));
            }
        });
        let repo = Repo::new(&format!("#- main.tf{ROOT}"));
        let services = format!("{{ \"tfe.v2\" = \"http://{}/\" }}", server.server_addr());
        repo.write("rc", format!("host \"tfe.test\" {{\n  services = {services}\n}}\n"));
        Self { repo, server }
    }

    /// The planned output, or the first error.
    fn plan(&self, flags: &str, env: &[(&str, &str)]) -> Value {
        let mut command = self.repo.command(&format!("plan --offline --json {flags}"));
        command.env("TF_CLI_CONFIG_FILE", self.repo.path().join("rc")).envs(env.iter().copied());
        let line = Run::of(&mut command).lines().remove(0);
        match line["status"] == "error" {
            true => line["diagnostics"][0]["detail"].clone(),
            false => line["plan"]["output_changes"]["a"]["after"].clone(),
        }
    }

    /// Saves a plan, and applies it.
    fn apply(&self) -> Run {
        let run =
            |arguments| Run::of(self.repo.command(arguments).env("TF_CLI_CONFIG_FILE", self.repo.path().join("rc")));
        assert_eq!(run("plan --out .plan").status, 0);
        run("apply .plan --auto-approve --json")
    }

    #[track_caller]
    fn check_refusal(&self, cause: &str) {
        let answer = self.plan("", &[]).to_string();
        assert!(answer.contains(cause), "{answer}");
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn terraform(value: &str) -> Value {
    json!({"key": "a", "value": value, "category": "terraform"})
}

fn env(name: &str, value: &str) -> Value {
    json!({"key": name, "value": value, "category": "env"})
}

fn marked(mut variable: Value, flag: &str) -> Value {
    variable[flag] = true.into();
    variable
}

#[test]
fn the_workspace_outranks_files_and_yields_to_the_user() {
    let hosted = Hosted::new("remote", &[terraform("workspace"), env("a", "unrelated")]);
    hosted.repo.write("a.auto.tfvars", "a = \"file\"");
    assert_eq!(hosted.plan("", &[]), "workspace");
    assert_eq!(hosted.plan("", &[("TF_VAR_a", "exported")]), "exported");
    assert_eq!(hosted.plan("--var a=flag", &[("TF_VAR_a", "exported")]), "flag");
    let hosted = Hosted::new("remote", &[terraform("workspace"), marked(terraform("policy"), "priority")]);
    assert_eq!(hosted.plan("--var a=flag", &[]), "policy");
    assert_eq!(Hosted::new("local", &[terraform("workspace")]).plan("", &[]), "default");
}

#[test]
fn a_value_is_an_expression_only_if_it_is_marked_so() {
    assert_eq!(Hosted::new("remote", &[terraform("[1]")]).plan("", &[]), "[1]");
    assert_eq!(Hosted::new("remote", &[marked(terraform("[1]"), "hcl")]).plan("", &[]), json!([1]));
}

#[test]
fn a_sensitive_variable_must_be_given_if_the_root_declares_it() {
    let secret = marked(terraform(""), "sensitive");
    for variable in [secret.clone(), marked(secret, "priority"), marked(env("TF_VAR_a", ""), "sensitive")] {
        let hosted = Hosted::new("remote", &[variable]);
        hosted.check_refusal("Give var.a with");
        assert_eq!(hosted.plan("", &[("TF_VAR_a", "given")]), "given");
    }
    let undeclared = json!({"key": "other", "category": "terraform", "sensitive": true});
    assert_eq!(Hosted::new("remote", &[undeclared]).plan("", &[]), "default");
}

#[test]
fn the_servers_environment_gives_variables_as_it_would_to_terraform() {
    let hosted = Hosted::new("remote", &[env("TF_VAR_a", "exported")]);
    assert_eq!(hosted.plan("", &[]), "exported");
    hosted.repo.write("terraform.tfvars", "a = \"file\"");
    assert_eq!(hosted.plan("", &[]), "file");
    let hosted = Hosted::new("remote", &[env("TF_CLI_ARGS_plan", "-var-file=prod.tfvars -parallelism=3")]);
    hosted.repo.write("prod.tfvars", "a = \"prod\"");
    assert_eq!(hosted.plan("", &[]), "prod");
    Hosted::new("remote", &[env("TF_CLI_ARGS_plan", "-target=a.b")]).check_refusal("-target");
    Hosted::new("remote", &[marked(env("TF_CLI_ARGS", ""), "sensitive")]).check_refusal("is sensitive");
}

#[test]
fn a_setting_that_is_not_safe_to_give_a_provider_is_refused_by_name() {
    let hosted = Hosted::new("remote", &[env("AWS_ACCESS_KEY_ID", "id"), env("VAULT_ADDR", "https://vault.test")]);
    assert_eq!(hosted.plan("", &[]), "default");
    hosted.repo.write("vault.tf", "resource \"vault_mount\" \"a\" {}");
    hosted.check_refusal("VAULT_ADDR");
    assert!(!hosted.plan("", &[("VAULT_ADDR", "https://vault.test")]).to_string().contains("VAULT_ADDR"));
}

#[cfg(feature = "peers")]
#[test]
fn a_provider_works_in_the_workspaces_region_with_the_users_credentials() {
    let hosted = Hosted::new("remote", &[env("AWS_REGION", "ap-south-1"), env("AWS_PROFILE", "on-the-server")]);
    hosted.repo.write("aws.tf", "data \"aws_region\" \"a\" {}\noutput \"region\" { value = data.aws_region.a.region }");
    let rc = hosted.repo.path().join("rc");
    let files = std::env::var_os("TF_CLI_CONFIG_FILE").map(Into::into).into_iter().chain([rc.clone()]);
    hosted.repo.write("rc", files.map(|file| std::fs::read_to_string(file).unwrap() + "\n").collect::<String>());
    let run = Run::of(hosted.repo.command_with_providers("plan --json").env("TF_CLI_CONFIG_FILE", rc));
    assert_eq!(run.lines()[0]["plan"]["output_changes"]["region"]["after"], "ap-south-1", "{run:?}");
}

#[test]
fn a_workspace_that_runs_remotely_is_not_applied_unless_it_has_no_changes() {
    let hosted = Hosted::new("remote", &[]);
    assert_eq!(hosted.apply().lines()[0]["diagnostics"][0]["code"], "workspace_runs_remotely");
    hosted.repo.write("main.tf", ROOT.replace("output \"a\" { value = var.a }", ""));
    assert_eq!(hosted.apply().statuses(), [".: clean"]);
}
