use serde_json::{Value as Json, json};
use tfwave_backends::ErrorKind;

use crate::server::{Answer, Server};
use crate::support::{Root, merged, state_named};

const VERSION: &str = "GET /api/v2/workspaces/ws-1/current-state-version";

/// The organization `acme` with the workspace `app-prod`, whose state is named for the authorization that read it.
fn terraform_enterprise() -> Server {
    let server = Server::start();
    let links = json!({"current-state-version": {"data": {"id": "sv-1", "type": "state-versions"}}});
    let download = json!({"hosted-state-download-url": format!("{}/api/state-versions/sv-1/hosted_state", server.url)});
    server
        .on("GET /api/v2/", 404, "")
        .on(
            "GET /api/v2/organizations/acme/workspaces/app-prod",
            200,
            json!({"data": {"id": "ws-1", "relationships": links}}),
        )
        .on(VERSION, 200, json!({"data": {"id": "sv-1", "attributes": download}}))
        .route("GET /api/state-versions/", |seen| Answer::new(200, state_named(seen.header("authorization"))));
    server
}

/// A `host` block stands in for discovery, so the name is never looked up.
fn root_at(server: &Server, more: &str) -> Root {
    let root = Root::new();
    let services = format!("host \"tfe.test\" {{\n  services = {{ \"tfe.v2\" = \"{}/api/v2/\" }}\n}}\n", server.url);
    root.write_home(".terraformrc", format!("{services}{more}"));
    root
}

fn config(workspaces: Json) -> Json {
    json!({"hostname": "tfe.test", "organization": "acme", "token": "hunter2", "workspaces": workspaces})
}

#[test]
fn each_way_of_naming_a_workspace_finds_it() {
    let server = terraform_enterprise();
    let root = root_at(&server, "");
    for (backend, workspaces, workspace) in [
        ("remote", json!({"name": "app-prod"}), "default"),
        ("remote", json!([{"prefix": "app-"}]), "prod"),
        ("cloud", json!({"name": "app-prod"}), "app-prod"),
        ("cloud", json!({"tags": ["app"]}), "app-prod"),
    ] {
        assert_eq!(root.name(backend, &config(workspaces), workspace), "Bearer hunter2");
    }
}

#[test]
fn a_workspace_that_the_backend_cannot_have_is_refused() {
    let server = terraform_enterprise();
    for (backend, workspaces, workspace) in [
        ("remote", json!({"name": "app-prod"}), "prod"),
        ("remote", json!({"prefix": "app-"}), "default"),
        ("cloud", json!({"name": "app-prod"}), "other"),
        ("cloud", json!({"tags": ["app"]}), "default"),
    ] {
        root_at(&server, "").check_error(backend, &config(workspaces), workspace, ErrorKind::Workspace, "workspace");
    }
}

#[test]
fn the_token_comes_from_the_roots_variables_or_the_cli_configuration() {
    let server = terraform_enterprise();
    let config = merged(config(json!({"name": "app-prod"})), json!({"token": null}));
    root_at(&server, "").check_error("remote", &config, "default", ErrorKind::Credentials, "terraform login tfe.test");
    let root = root_at(&server, "credentials \"tfe.test\" {\n  token = \"stored\"\n}\n");
    assert_eq!(root.name("remote", &config, "default"), "Bearer stored");
    assert_eq!(root.env("TF_TOKEN_tfe_test", "own").name("remote", &config, "default"), "Bearer own");
}

#[test]
fn the_token_does_not_go_to_another_server() {
    let (server, archive) = (terraform_enterprise(), Server::start());
    archive.route("GET /", |seen| Answer::new(200, state_named(seen.header("authorization"))));
    server.on(VERSION, 200, json!({"data": {"attributes": {"hosted-state-download-url": archive.url}}}));
    assert_eq!(root_at(&server, "").name("remote", &config(json!({"name": "app-prod"})), "default"), "");
}

#[test]
fn not_found_is_no_state_only_if_the_workspace_says_that_it_has_none() {
    let server = terraform_enterprise();
    let named = |name: &str| config(json!({"name": name}));
    root_at(&server, "").check_error("remote", &named("hidden"), "default", ErrorKind::NoStore, "acme/hidden");
    server.on(VERSION, 404, "");
    root_at(&server, "").check_error("remote", &named("app-prod"), "default", ErrorKind::Denied, "may not read");
    let new = json!({"data": {"id": "ws-2", "relationships": {"current-state-version": {"data": null}}}});
    server.on("GET /api/v2/organizations/acme/workspaces/new", 200, new);
    assert_eq!(root_at(&server, "").name("remote", &named("new"), "default"), "none");
}
