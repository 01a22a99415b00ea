use serde_json::{Value as Json, json};
use tfwave_backends::{Error, ErrorKind};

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
pub fn root_at(server: &Server, more: &str) -> Root {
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
    let server = terraform_enterprise();
    let archive = Server::start();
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

fn variable(name: &str, value: &str) -> Json {
    json!({"attributes": {"key": name, "value": value, "category": "terraform"}})
}

fn set_execution_mode(server: &Server, mode: &str) {
    let relationships = json!({"project": {"data": {"id": "prj-1"}}});
    let workspace = json!({"id": "ws-1", "attributes": {"execution-mode": mode}, "relationships": relationships});
    server.on("GET /api/v2/organizations/acme/workspaces/app-prod", 200, json!({"data": workspace}));
}

/// Serves `items` one to a page.
fn serve_pages(server: &Server, path: &str, items: Vec<Json>) {
    server.route(&format!("GET /api/v2/{path}?"), move |seen| {
        let page = seen.line.split_once("number%5D=").map_or(1, |(_, number)| number.parse().unwrap());
        let pagination = json!({"next-page": (page < items.len()).then_some(page + 1)});
        Answer::new(200, json!({"data": Vec::from_iter(items.get(page - 1)), "meta": {"pagination": pagination}}))
    });
}

fn values(root: &Root) -> Result<Option<Vec<String>>, Error> {
    let config = config(json!({"name": "app-prod"}));
    let variables = root.with_states(&config, |states, config| states.variables("cloud", config, "default"))?;
    Ok(variables.map(|all| all.into_iter().map(|it| it.value.unwrap_or_else(|| "withheld".into())).collect()))
}

#[test]
fn variables_prevail_in_the_documented_order() {
    // From the strongest: the name, the priority, the owner and the scope.
    let sources = [
        ("l", true, "organizations", "global"),
        ("k", true, "organizations", "projects"),
        ("j", true, "organizations", "workspaces"),
        ("i", true, "projects", "projects"),
        ("h", true, "projects", "workspaces"),
        ("own", false, "", ""),
        ("g", false, "projects", "workspaces"),
        ("f", false, "projects", "projects"),
        ("Z", false, "organizations", "workspaces"),
        ("e", false, "organizations", "workspaces"),
        ("d", false, "organizations", "projects"),
        ("c", false, "organizations", "global"),
    ];
    let server = terraform_enterprise();
    set_execution_mode(&server, "agent");
    let mut sets = Vec::new();
    for (rank, (name, priority, owner, scope)) in sources.into_iter().enumerate().rev() {
        // Each source sets the variables of all the stronger ones, and one more.
        let variables = (0..=rank).map(|number| variable(&format!("v{number}"), name)).collect();
        if name == "own" {
            serve_pages(&server, "workspaces/ws-1/vars", variables);
            continue;
        }
        serve_pages(&server, &format!("varsets/{name}/relationships/vars"), variables);
        sets.push(json!({
            "id": name,
            "attributes": {"name": name, "priority": priority, "global": scope == "global"},
            "relationships": {"parent": {"data": {"type": owner}}, scope: {"data": [{"id": "ws-1"}, {"id": "prj-1"}]}},
        }));
    }
    serve_pages(&server, "workspaces/ws-1/varsets", sets);
    assert_eq!(values(&root_at(&server, "")).unwrap().unwrap(), sources.map(|(name, ..)| name));
}

#[test]
fn variables_are_needed_unless_runs_are_local() {
    let server = terraform_enterprise();
    set_execution_mode(&server, "remote");
    assert_eq!(values(&root_at(&server, "")).unwrap_err().kind(), ErrorKind::Denied);
    assert_eq!(values(&root_at(&server, "").env("TF_FORCE_LOCAL_BACKEND", "1")), Ok(None));
    set_execution_mode(&server, "local");
    assert_eq!(values(&root_at(&server, "")), Ok(None));
}

#[test]
fn workspaces_are_listed_by_prefix_tags_and_project() {
    let server = terraform_enterprise();
    let named = |name: &str| json!({"id": name, "attributes": {"name": name}});
    serve_pages(&server, "organizations/acme/workspaces", ["app-prod", "old-app-dev", "app-dev"].map(named).into());
    serve_pages(&server, "organizations/acme/projects", ["webs", "web"].map(named).into());
    let list = |backend, workspaces| {
        let found = root_at(&server, "").with_states(&config(workspaces), |states, it| states.workspaces(backend, it));
        found.map(|found| (found.named.join(" "), found.default_has_state)).unwrap()
    };
    let query = || {
        let line = server.last("GET /api/v2/organizations/acme/workspaces?").line;
        percent_encoding::percent_decode_str(&line).decode_utf8_lossy().into_owned()
    };
    assert_eq!(list("remote", json!({"prefix": "app-"})), ("dev prod".into(), false));
    assert_eq!(list("remote", json!({"name": "app-prod"})), ("".into(), true));
    assert_eq!(list("cloud", json!({"name": "app-prod"})), ("app-prod".into(), false));
    assert_eq!(list("cloud", json!({"tags": ["a", "b"], "project": "web"})).0, "app-dev app-prod old-app-dev");
    assert!(query().contains("&search[tags]=a,b&filter[project][id]=web&"), "{}", query());
    list("cloud", json!({"tags": {"k": "v"}}));
    assert!(query().contains("&filter[tagged][0][key]=k&filter[tagged][0][value]=v&"), "{}", query());
}

#[test]
fn a_refusal_is_waited_out_for_as_long_as_its_header_says() {
    let server = terraform_enterprise();
    server.route(VERSION, |_| Answer::new(429, "").with("x-ratelimit-limit", "30").with("x-ratelimit-reset", "600.5"));
    let arenas = tfwave_core::arena::Arenas::default();
    let refusal = root_at(&server, "").with_states(&config(json!({"name": "app-prod"})), |states, config| {
        states.read(&arenas.lend(), "remote", config, "default").err()
    });
    // That is longer than any read waits, so there is no second try.
    assert!(refusal.unwrap().to_string().contains("429"));
    assert_eq!(server.seen(VERSION).len(), 1);
}
