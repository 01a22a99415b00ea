//! The ways to sign in, and how failures are told apart. The emulator's tests cover the rest.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value as Json, json};
use tfwave_backends::ErrorKind;

use crate::server::{Answer, Server};
use crate::support::{Root, azure_cloud, merged, state_named};

const SIGN_IN: &str = "POST /tenant/oauth2/v2.0/token";

/// A state is named for the authorization that read it.
fn azure() -> Server {
    let server = Server::start();
    azure_cloud(&server, "account", &format!("{}/blobs/", server.url), "a2V5");
    server.route("GET /blobs/states/app", |seen| Answer::new(200, state_named(seen.header("authorization"))));
    server
}

fn config(server: &Server, extra: Json) -> Json {
    let blob = json!({"storage_account_name": "account", "container_name": "states", "key": "app"});
    let account = json!({"resource_group_name": "group", "subscription_id": "sub", "tenant_id": "tenant"});
    let endpoints = json!({"metadata_host": server.url, "lookup_blob_endpoint": true, "use_cli": false});
    [account, endpoints, extra].into_iter().fold(blob, merged)
}

#[test]
fn a_client_secret_looks_up_the_key_once() {
    let server = azure();
    let root = Root::in_process(&[("ARM_CLIENT_ID", "app"), ("ARM_CLIENT_SECRET", "hunter2")]);
    for root in [&root, &root.sibling()] {
        assert!(root.name("azurerm", &config(&server, json!({})), "default").starts_with("SharedKey account:"));
    }
    assert_eq!(server.seen("POST").len(), 2);
    assert_eq!(["client_id", "client_secret"].map(|name| server.last(SIGN_IN).field(name)), ["app", "hunter2"]);
}

#[test]
fn entra_authentication_sends_a_token_for_storage() {
    let server = azure();
    let extra = json!({"use_azuread_auth": "true", "client_id": "app", "client_secret": "s"});
    let sent = Root::new().name("azurerm", &config(&server, extra), "prod");
    assert_eq!(sent, "Bearer https://storage.azure.com/.default");
    assert_eq!(server.last("GET /blobs").line, "GET /blobs/states/appenv%3Aprod");
}

#[test]
fn a_federated_assertion_comes_from_a_file_a_pod_or_a_pipeline() {
    let server = azure();
    server.on("GET /github?a=b&audience=api%3A%2F%2FAzureADTokenExchange", 200, json!({"value": "github"}));
    server.on("POST /pipelines?api-version=7.1&serviceConnectionId=link", 200, json!({"oidcToken": "pipelines"}));
    let assertion = |root: Root, extra| {
        root.write("token", "file\n").name("azurerm", &config(&server, extra), "default");
        server.last(SIGN_IN).field("client_assertion")
    };
    let oidc = json!({"use_oidc": true, "client_id": "app"});
    assert_eq!(assertion(Root::new().env("ARM_OIDC_TOKEN_FILE_PATH", "token"), oidc.clone()), "file");
    let github = Root::new().env("ACTIONS_ID_TOKEN_REQUEST_URL", &format!("{}/github?a=b", server.url));
    assert_eq!(assertion(github.env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "t"), oidc.clone()), "github");
    let pipelines = Root::new().env("SYSTEM_OIDCREQUESTURI", &format!("{}/pipelines", server.url));
    let linked = merged(oidc, json!({"ado_pipeline_service_connection_id": "link"}));
    assert_eq!(assertion(pipelines.env("SYSTEM_ACCESSTOKEN", "t"), linked), "pipelines");
    let pod = Root::new().env("AZURE_CLIENT_ID", "app").env("AZURE_FEDERATED_TOKEN_FILE", "token");
    assert_eq!(assertion(pod, json!({"use_aks_workload_identity": true})), "file");
}

#[test]
fn a_client_certificate_signs_an_assertion() {
    let server = azure();
    let key = rcgen::KeyPair::from_pem(include_str!("samples/made-up-key.pem")).unwrap();
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key_raw());
    let in_file = |password| json!({"client_certificate_path": "a.pfx", "client_certificate_password": password});
    // OpenSSL wrote both: one with AES, and one with RC2 and 3DES and no password.
    let inline = json!({"client_certificate": BASE64_STANDARD.encode(include_bytes!("samples/made-up-legacy.pfx"))});
    let root = || {
        let root = Root::new().env("ARM_CLIENT_ID", "app").env("ARM_CLIENT_SECRET", "passed over");
        root.write("a.pfx", include_bytes!("samples/made-up.pfx"));
        root
    };
    for certificate in [in_file("hunter2"), inline] {
        root().name("azurerm", &config(&server, certificate), "default");
        let assertion = server.last(SIGN_IN).field("client_assertion");
        let (message, signature) = assertion.rsplit_once('.').unwrap();
        let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
        key.verify(message.as_bytes(), &decode(signature)).unwrap();
        let parts: Vec<Json> = message.split('.').map(|part| serde_json::from_slice(&decode(part)).unwrap()).collect();
        assert_eq!(parts[0]["x5t"], "Z3j7AuD9IN88SEk4DxtQfWi9sK4");
        assert_eq!([&parts[1]["iss"], &parts[1]["sub"]], ["app", "app"]);
        assert_eq!(parts[1]["aud"], format!("{}/tenant/oauth2/v2.0/token", server.url));
    }
    let wrong = config(&server, in_file("not hunter2"));
    root().check_error("azurerm", &wrong, "default", ErrorKind::Credentials, "`client_certificate_password`");
}

#[test]
fn the_azure_cli_gives_the_token_and_the_subscription() {
    let server = azure();
    let root = Root::new();
    root.write("bin/az", "#!/bin/sh\necho \"{\\\"accessToken\\\": \\\"$*\\\", \\\"subscription\\\": \\\"sub\\\"}\"\n");
    let bin = root.folder.path().join("bin");
    fs::set_permissions(bin.join("az"), fs::Permissions::from_mode(0o755)).unwrap();
    let config = config(&server, json!({"use_cli": null, "subscription_id": null, "use_azuread_auth": true}));
    assert_eq!(
        root.env("PATH", bin.to_str().unwrap()).name("azurerm", &config, "default"),
        "Bearer account get-access-token --output json --resource https://storage.azure.com --tenant tenant"
    );
}

#[test]
fn failures_are_named_and_never_an_empty_state() {
    let server = azure();
    let check =
        |extra, kind, cause| Root::new().check_error("azurerm", &config(&server, extra), "default", kind, cause);
    let secret = || json!({"client_id": "app", "client_secret": "hunter2"});
    check(json!({"client_certificate_path": "a.pfx"}), ErrorKind::Credentials, "`client_certificate_path`");
    check(json!({"resource_group_name": null}), ErrorKind::Configuration, "`resource_group_name`");
    check(json!({}), ErrorKind::Credentials, "`use_cli` is off");
    server.route("GET /blobs", |_| Answer::new(403, "").with("x-ms-error-code", "AuthorizationFailure"));
    check(merged(secret(), json!({"sas_token": "?sig=hunter2"})), ErrorKind::Denied, "AuthorizationFailure");
    server.on("POST /subscriptions", 404, "");
    check(secret(), ErrorKind::NoStore, "storage account account");
    server.on(
        SIGN_IN,
        401,
        json!({"error": "invalid_client", "error_codes": [7000215], "error_description": "hunter2"}),
    );
    check(secret(), ErrorKind::Credentials, "AADSTS7000215");
}
