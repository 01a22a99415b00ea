//! Which token a request carries, and how failures are told apart. The emulator's tests cover the rest.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value as Json, json};
use tfwave_backends::ErrorKind;

use crate::server::{Answer, Server};
use crate::support::{Root, merged, state_named};

const OBJECT: &str = "GET /storage/v1/b/bucket/o/app%2Fdefault.tfstate?alt=media";

/// A state is named for the authorization that read it.
fn google() -> Server {
    let server = Server::start();
    server.route(OBJECT, |seen| Answer::new(200, state_named(seen.header("authorization"))));
    server.on("POST /token", 200, json!({"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}));
    server
}

fn config(server: &Server, extra: Json) -> Json {
    let endpoint = format!("{}/storage/v1/", server.url);
    merged(json!({"bucket": "bucket", "prefix": "/app/", "storage_custom_endpoint": endpoint}), extra)
}

#[test]
fn a_service_account_is_exchanged_for_a_token_once() {
    let server = google();
    let file = json!({
        "type": "service_account",
        "client_email": "ci@project.test",
        "private_key": include_str!("samples/made-up-key.pem"),
        "token_uri": format!("{}/token", server.url),
    });
    let root = Root::in_process(&[("GOOGLE_CREDENTIALS", &file.to_string())]);
    for root in [&root, &root.sibling()] {
        assert_eq!(root.name("gcs", &config(&server, json!({})), "default"), "Bearer granted");
    }
    let [exchange] = &server.seen("POST")[..] else { panic!("the key was exchanged again") };
    let claims = BASE64_URL_SAFE_NO_PAD.decode(exchange.field("assertion").split('.').nth(1).unwrap()).unwrap();
    assert_eq!(serde_json::from_slice::<Json>(&claims).unwrap()["iss"], "ci@project.test");
}

#[test]
fn gclouds_login_is_refreshed() {
    let server = google();
    let login = json!({"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "hunter2"});
    let login = merged(login, json!({"token_uri": format!("{}/token", server.url)})).to_string();
    let signed_in = || {
        let root = Root::new();
        root.write_home(".config/gcloud/application_default_credentials.json", &login);
        root
    };
    assert_eq!(signed_in().name("gcs", &config(&server, json!({})), "default"), "Bearer granted");
    server.on("POST /token", 400, json!({"error": "invalid_grant", "error_description": "hunter2"}));
    signed_in().check_error("gcs", &config(&server, json!({})), "default", ErrorKind::Credentials, "rejected");
}

#[test]
fn an_external_account_trades_its_subject_token() {
    let server = google();
    let file = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/ci",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/token", server.url),
        "credential_source": {"file": "subject", "format": {"type": "text"}},
    });
    let root = Root::new().env("GOOGLE_APPLICATION_CREDENTIALS", "account.json");
    root.write("account.json", file.to_string()).write("subject", "from-ci");
    assert_eq!(root.name("gcs", &config(&server, json!({})), "default"), "Bearer granted");
    assert!(server.last("POST").body.contains("from-ci"));
}

#[test]
fn a_token_impersonates_a_service_account() {
    let server = google();
    let route = "POST /v1/projects/-/serviceAccounts/state@project.test:generateAccessToken";
    server.on(route, 200, json!({"accessToken": "borrowed", "expireTime": "2999-01-01T00:00:00Z"}));
    let root = Root::new().env("GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT", &format!("{}/v1/", server.url));
    let extra = json!({
        "access_token": "own",
        "impersonate_service_account": "state@project.test",
        "impersonate_service_account_delegates": ["via@project.test"],
    });
    assert_eq!(root.name("gcs", &config(&server, extra), "default"), "Bearer borrowed");
    let seen = server.last(route);
    assert_eq!(seen.header("authorization"), "Bearer own");
    assert!(seen.body.contains("projects/-/serviceAccounts/via@project.test"));
}

#[test]
fn a_customer_key_is_read_from_its_file() {
    let server = google();
    let root = Root::new();
    root.write("key", format!("{}=\n", "A".repeat(43)));
    root.name("gcs", &config(&server, json!({"access_token": "t", "encryption_key": "key"})), "default");
    assert_eq!(
        server.last(OBJECT).header("x-goog-encryption-key-sha256"),
        "Zmh6rfhivXdsj8GLjp+OIAiXFIVu4jOzkCpZHQ1fKSU="
    );
}

#[test]
fn a_denial_is_never_an_empty_state() {
    let server = google();
    let config = config(&server, json!({"access_token": "hunter2"}));
    server.on("GET /", 403, "");
    Root::new().check_error("gcs", &config, "default", ErrorKind::Denied, "gs://bucket/app/default.tfstate");
    server.on(OBJECT, 404, "");
    Root::new().check_error("gcs", &config, "default", ErrorKind::Denied, "403");
}
