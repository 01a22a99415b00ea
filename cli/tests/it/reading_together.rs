//! States are read many at a time, however few the threads.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::fixture::{Repo, Run};

const TOGETHER: usize = 8;

/// A read that is left alone at the server fails at the time limit.
const PLAN: &str = "plan --json --jobs 1 --root-timeout 15";

/// Starts a server that answers only once [`TOGETHER`] requests are waiting, and gives its URL.
fn crowded_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let crowd: Vec<_> = listener.incoming().take(TOGETHER).collect();
        crowd.into_iter().chain(listener.incoming()).flatten().for_each(answer);
    });
    url
}

/// Each state has its own path as the output `path`.
fn answer(mut socket: TcpStream) {
    let head = BufReader::new(&socket).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: String = head.collect();
    let path = head.split(' ').nth(1).unwrap_or_default();
    let outputs = json!({"path": {"value": path, "type": "string"}});
    let state = json!({"version": 4, "serial": 1, "lineage": "l", "outputs": outputs, "resources": []}).to_string();
    let status = if path == "/denied" { "403 Forbidden" } else { "200 OK" };
    _ = write!(socket, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{state}", state.len());
}

fn many_roots(files: impl Fn(usize) -> String) -> Repo {
    Repo::new(&(0..TOGETHER).map(files).collect::<String>())
}

fn planned_paths(run: &Run) -> Vec<serde_json::Value> {
    run.lines().iter().map(|line| line["plan"]["output_changes"]["path"]["after"].clone()).collect()
}

#[test]
fn each_root_gets_its_own_state() {
    let url = crowded_server();
    let repo = many_roots(|n| {
        let backend = format!("terraform {{\n  backend \"http\" {{ address = \"{url}/{n}\" }}\n}}");
        format!("#- r{n}/main.tf\n{backend}\noutput \"path\" {{ value = \"/{n}\" }}\n")
    });
    let lines = repo.run(PLAN).lines();
    assert_eq!(lines.iter().filter(|line| line["status"] == "clean").count(), TOGETHER);
}

#[test]
fn remote_states_are_fetched_across_roots_and_one_that_fails_spares_the_rest() {
    let url = crowded_server();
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
    let run = repo.run(PLAN);
    assert_eq!(run.lines()[0]["status"], "error");
    assert_eq!(planned_paths(&run)[1..], Vec::from_iter((1..TOGETHER).map(|n| format!("/{n}"))));
}

#[test]
fn the_dependencies_of_units_are_read_together() {
    let url = crowded_server();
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
    let run = repo.run(&format!("{PLAN} apps"));
    assert_eq!(planned_paths(&run), Vec::from_iter((0..TOGETHER).map(|n| format!("/u{n}"))));
}
