//! Listing workspaces, page by page. Those of `cloud` and `remote` are with that server's other tests.

use serde_json::{Value as Json, json};
use tfwave_backends::{Error, ErrorKind};

use crate::server::{Answer, Server};
use crate::support::{Root, azure_cloud, state_named};

/// The names, after `default` if that has a state.
fn list(root: &Root, backend: &str, config: &Json) -> Result<Vec<String>, Error> {
    let found = root.with_states(config, |states, config| states.workspaces(backend, config))?;
    Ok(found.default_has_state.then(|| "default".to_owned()).into_iter().chain(found.named).collect())
}

/// Serves `second` to a request that holds `token`.
fn two_pages(server: &Server, start: &str, token: &'static str, first: String, second: String) {
    server.route(start, move |seen| Answer::new(200, if seen.line.contains(token) { &second } else { &first }));
}

#[test]
fn local_workspaces_are_folders() {
    let root = Root::new();
    assert!(list(&root, "local", &json!({})).unwrap().is_empty());
    root.write("envs/b/terraform.tfstate", "").write("envs/a/x", "").write("envs/file", "");
    root.write("terraform.tfstate", state_named("a"));
    assert_eq!(list(&root, "local", &json!({"workspace_dir": "envs"})).unwrap(), ["default", "a", "b"]);
}

#[test]
fn s3_lists_a_shared_prefix_once() {
    let server = Server::start();
    let page = |keys: &[&str], rest: &str| {
        let contents: String = keys.iter().map(|key| format!("<Contents><Key>{key}</Key></Contents>")).collect();
        format!("<ListBucketResult>{contents}{rest}</ListBucketResult>")
    };
    let first = page(&["env:/prod/app", "env:/dev/db"], "<NextContinuationToken>a+b</NextContinuationToken>");
    let second = page(&["env:/r&amp;d/app", "env:/deep/er/app", "env:/prod/app.tflock"], "");
    server.on("GET /bucket/", 404, "<Code>NoSuchKey</Code>").on("GET /bucket/db", 200, state_named("a"));
    two_pages(&server, "GET /bucket/?", "continuation-token=a%2Bb", first, second);
    let config = |key| json!({"bucket": "bucket", "key": key, "region": "x", "endpoint": server.url, "access_key": "a", "secret_key": "s"});
    let root = Root::new();
    assert_eq!(list(&root, "s3", &config("app")).unwrap(), ["prod", "r&d"]);
    assert_eq!(list(&root.sibling(), "s3", &config("db")).unwrap(), ["default", "dev"]);
    assert_eq!(server.seen("GET /bucket/?").len(), 2);
    for (status, body, kind) in [(403, "", ErrorKind::Denied), (200, "<html/>", ErrorKind::Unreadable)] {
        server.on("GET /bucket/?", status, body);
        assert_eq!(list(&Root::new(), "s3", &config("app")).unwrap_err().kind(), kind);
    }
}

#[test]
fn gcs_passes_over_the_empty_state_that_init_leaves() {
    let server = Server::start();
    let first = json!({"items": [{"name": "app/default.tfstate"}, {"name": "app/prod.tflock"}], "nextPageToken": "2"});
    let second = json!({"items": [{"name": "app/prod.tfstate"}]});
    two_pages(&server, "GET /storage/v1/b/b/o?prefix=app%2F", "pageToken=2", first.to_string(), second.to_string());
    let config = json!({"bucket": "b", "prefix": "app", "storage_custom_endpoint": server.url, "access_token": "t"});
    server.on("GET /storage/v1/b/b/o/", 200, json!({"version": 4, "resources": []}));
    assert_eq!(list(&Root::new(), "gcs", &config).unwrap(), ["prod"]);
    server.on("GET /storage/v1/b/b/o/", 200, state_named("a"));
    assert_eq!(list(&Root::new(), "gcs", &config).unwrap(), ["default", "prod"]);
}

#[test]
fn azurerm_follows_its_markers() {
    let server = Server::start();
    azure_cloud(&server, "account", &server.url, "a2V5");
    let page =
        |name, marker| format!("<EnumerationResults><Blob><Name>{name}</Name></Blob>{marker}</EnumerationResults>");
    let pages = (page("appenv:prod", "<NextMarker>2</NextMarker>"), page("appenv:dev", "<NextMarker />"));
    two_pages(&server, "GET /states?", "marker=2", pages.0, pages.1);
    server.route("GET /states/app", |_| Answer::new(404, "").with("x-ms-error-code", "BlobNotFound"));
    let config = json!({
        "storage_account_name": "account", "container_name": "states", "key": "app", "metadata_host": server.url,
        "resource_group_name": "group", "subscription_id": "sub", "tenant_id": "tenant", "client_id": "app",
        "client_secret": "s", "timeout_seconds": 600,
    });
    assert_eq!(list(&Root::new(), "azurerm", &config).unwrap(), ["dev", "prod"]);
}
