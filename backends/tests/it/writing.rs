//! What each backend sends when it locks and writes. `scripts/check_apply.py` has the contract that they all keep.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::{Value as Json, json};
use tfwave_backends::{Error, ErrorKind};

use crate::cloud::root_at;
use crate::server::{Answer, Server};
use crate::support::{Root, merged};

fn write(root: &Root, backend: &str, config: &Json, state: &str) -> Result<(), Error> {
    root.with_lock(backend, config, |locked| locked.write(state.as_bytes()))?
}

fn lines(server: &Server) -> Vec<String> {
    server.seen("").into_iter().map(|seen| seen.line).collect()
}

#[test]
fn http_uses_the_methods_and_addresses_that_it_is_given() {
    let server = Server::start();
    server.on("", 200, "");
    let lock = format!("{}/lock", server.url);
    let config = json!({
        "address": format!("{}/state?a=b", server.url), "update_method": "PUT", "username": "a", "password": "b",
        "lock_address": lock, "lock_method": "POST", "unlock_address": lock, "unlock_method": "DELETE",
    });
    write(&Root::new(), "http", &config, "new").unwrap();
    let info = server.last("POST /lock").body;
    let id = serde_json::from_str::<Json>(&info).unwrap()["ID"].as_str().unwrap().to_owned();
    let written = server.last(&format!("PUT /state?a=b&ID={id}"));
    assert_eq!(written.header("content-md5"), BASE64_STANDARD.encode(Md5::digest("new")));
    assert_eq!(server.last("DELETE /lock").body, info);
    assert!(server.seen("").iter().all(|seen| seen.header("authorization") == "Basic YTpi"));
}

#[test]
fn a_write_that_is_redirected_is_repeated_or_fails_and_never_becomes_a_read() {
    let server = Server::start();
    let config = json!({"address": format!("{}/old", server.url)});
    server.on("", 200, "").route("POST /old", |_| Answer::new(307, "").with("location", "/new"));
    write(&Root::new(), "http", &config, "new").unwrap();
    assert_eq!(server.last("POST /new").body, "new");
    server.route("POST /old", |_| Answer::new(302, "").with("location", "/new"));
    assert_eq!(write(&Root::new(), "http", &config, "new").unwrap_err().kind(), ErrorKind::Unwritable);
}

#[test]
fn a_store_without_versions_is_read_before_each_write() {
    let server = Server::start();
    server.on("", 200, "");
    let outcome = Root::new().with_lock("http", &json!({"address": server.url}), |locked| {
        server.on("GET", 200, "theirs");
        locked.write(b"ours")
    });
    assert_eq!(outcome.unwrap().unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(lines(&server), ["GET /", "GET /"]);
}

#[test]
fn an_s3_store_that_refuses_conditions_is_written_without() {
    for status in [412, 501] {
        let server = Server::start();
        server.route("GET", |_| Answer::new(200, "old").with("etag", "\"1\""));
        server.route("PUT", move |seen| Answer::new(if seen.header("if-match").is_empty() { 200 } else { status }, ""));
        let store = json!({"bucket": "b", "key": "k", "region": "r", "endpoints": {"s3": server.url}});
        write(&Root::new(), "s3", &merged(store, json!({"access_key": "a", "secret_key": "s"})), "new").unwrap();
        let conditions: Vec<_> = server.seen("PUT").iter().map(|seen| seen.header("if-match").to_owned()).collect();
        assert_eq!(conditions, ["\"1\"", ""]);
    }
}

#[test]
fn gcs_encrypts_the_state_and_not_its_lock() {
    const UPLOAD: &str = "POST /upload/storage/v1/b/b/o?uploadType=media&name=default.";
    let server = Server::start();
    let upload = |extra| {
        server
            .on("GET", 404, "")
            .route("GET /storage/v1/b/b/o/default.tfstate", |_| Answer::new(200, "old").with("x-goog-generation", "7"));
        server.on("POST", 200, json!({"generation": "8"})).on("DELETE", 204, "");
        let config = merged(json!({"bucket": "b", "storage_custom_endpoint": server.url, "access_token": "t"}), extra);
        let outcome = Root::new().with_lock("gcs", &config, |locked| {
            server.on("GET /storage/v1/b/b/o/default.tflock", 200, server.last(UPLOAD).body);
            locked.write(b"new")
        });
        outcome.unwrap().unwrap();
        let lock = server.last(&format!("{UPLOAD}tflock"));
        assert!(lock.line.ends_with("&ifGenerationMatch=0") && lock.header("x-goog-encryption-key").is_empty());
        server.last(&format!("{UPLOAD}tfstate&ifGenerationMatch=7"))
    };
    assert!(upload(json!({"kms_encryption_key": "keys/a"})).line.ends_with("&kmsKeyName=keys%2Fa"));
    let key = BASE64_STANDARD.encode([1; 32]);
    assert_eq!(upload(json!({"encryption_key": key})).header("x-goog-encryption-key"), key);
}

fn workspace(execution_mode: &str) -> (Server, Json) {
    let server = Server::start();
    let workspace = json!({"data": {"id": "ws-1", "attributes": {"execution-mode": execution_mode}}});
    server.on("", 200, workspace).on("GET /api/v2/workspaces/ws-1/current-state-version", 404, "");
    (server, json!({"hostname": "tfe.test", "organization": "acme", "token": "t", "workspaces": {"name": "app"}}))
}

#[test]
fn a_workspace_that_runs_remotely_is_refused_by_name() {
    for mode in ["remote", "agent"] {
        let (server, config) = workspace(mode);
        let error = write(&root_at(&server, ""), "cloud", &config, "{}").unwrap_err();
        assert!(error.kind() == ErrorKind::RunsRemotely && error.to_string().contains("acme/app"), "{error}");
        assert!(server.seen("POST").is_empty());
    }
}

#[test]
fn a_workspace_is_told_the_outputs_of_a_state_unless_it_is_encrypted() {
    let (server, config) = workspace("local");
    let sent = |rest: Json| {
        let state = merged(json!({"serial": 3, "lineage": "l"}), rest).to_string();
        write(&root_at(&server, ""), "cloud", &config, &state).unwrap();
        let body: Json =
            serde_json::from_str(&server.last("POST /api/v2/workspaces/ws-1/state-versions").body).unwrap();
        let attributes = &body["data"]["attributes"];
        assert!(attributes["serial"] == 3 && attributes["lineage"] == "l");
        attributes["json-state-outputs"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap())
    };
    let outputs = sent(json!({"outputs": {"a": {"value": 1, "type": "number"}}})).unwrap();
    assert_eq!(outputs, br#"{"a":{"sensitive":false,"value":1,"type":"number"}}"#);
    assert_eq!(sent(json!({"encrypted_data": "YQ==", "encryption_version": "v0"})), None);
}
