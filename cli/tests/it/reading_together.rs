//! States are read many at a time, however few the threads.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tiny_http::{Request, Response, Server};

use crate::fixture::{Repo, Run};

const TOGETHER: usize = 8;

/// Answers only once [`TOGETHER`] requests are waiting. Each state has its own path as the output `path`.
struct Crowded(Arc<Server>);

impl Crowded {
    fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let listener = Arc::clone(&server);
        std::thread::spawn(move || {
            let mut waiting = Vec::new();
            while waiting.len() < TOGETHER
                && let Ok(Some(request)) = listener.recv_timeout(Duration::from_secs(15))
            {
                waiting.push(request);
            }
            let status = if waiting.len() == TOGETHER { 200 } else { 403 };
            waiting.into_iter().chain(listener.incoming_requests()).for_each(|request| answer(request, status));
        });
        Self(server)
    }

    fn url(&self) -> String {
        format!("http://{}", self.0.server_addr())
    }
}

impl Drop for Crowded {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

fn answer(request: Request, status: u16) {
    let outputs = json!({"path": {"value": request.url(), "type": "string"}});
    let state = json!({"version": 4, "serial": 1, "lineage": "l", "outputs": outputs, "resources": []});
    let status = if request.url() == "/denied" { 403 } else { status };
    _ = request.respond(Response::from_string(state.to_string()).with_status_code(status));
}

fn many_roots(files: impl Fn(usize) -> String) -> Repo {
    Repo::new(&(0..TOGETHER).map(files).collect::<String>())
}

fn planned_paths(run: &Run) -> Vec<serde_json::Value> {
    run.lines().iter().map(|line| line["plan"]["output_changes"]["path"]["after"].clone()).collect()
}

#[test]
fn each_root_gets_its_own_state() {
    let server = Crowded::start();
    let url = server.url();
    let repo = many_roots(|n| {
        let backend = format!("terraform {{\n  backend \"http\" {{ address = \"{url}/{n}\" }}\n}}");
        format!("#- r{n}/main.tf\n{backend}\noutput \"path\" {{ value = \"/{n}\" }}\n")
    });
    let lines = repo.run("plan --json --jobs 1").lines();
    assert_eq!(lines.iter().filter(|line| line["status"] == "clean").count(), TOGETHER);
}

#[test]
fn remote_states_are_fetched_across_roots_and_one_that_fails_spares_the_rest() {
    let server = Crowded::start();
    let url = server.url();
    let repo = many_roots(|n| {
        let path = if n == 0 { "denied".to_owned() } else { n.to_string() };
        format!(
            r#"#- r{n}/main.tf
data "terraform_remote_state" "up" {{
  count   = 2
  backend = "http"
  config  = {{ address = "{url}/{path}" }}
}}
output "path" {{ value = data.terraform_remote_state.up[1].outputs.path }}
"#
        )
    });
    let run = repo.run("plan --json --jobs 1");
    assert_eq!(run.lines()[0]["status"], "error");
    assert_eq!(planned_paths(&run)[1..], Vec::from_iter((1..TOGETHER).map(|n| format!("/{n}"))));
}

#[test]
fn the_dependencies_of_units_are_read_together() {
    let server = Crowded::start();
    let url = server.url();
    let state = |path: String| {
        let generate = r#"generate = { path = "backend.tf", if_exists = "overwrite" }"#;
        format!("remote_state {{\n  backend = \"http\"\n  {generate}\n  config = {{ address = \"{url}/{path}\" }}\n}}")
    };
    let repo = many_roots(|n| {
        format!(
            r#"#- up/u{n}/terragrunt.hcl
{}
#- up/u{n}/main.tf
locals {{}}
#- apps/a{n}/terragrunt.hcl
{}
dependency "up" {{ config_path = "../../up/u{n}" }}
inputs = {{ path = dependency.up.outputs.path }}
#- apps/a{n}/main.tf
variable "path" {{}}
output "path" {{ value = var.path }}
"#,
            state(format!("u{n}")),
            state(format!("a{n}"))
        )
    });
    let run = repo.run("plan --json --jobs 1 apps");
    assert_eq!(planned_paths(&run), Vec::from_iter((0..TOGETHER).map(|n| format!("/u{n}"))));
}
