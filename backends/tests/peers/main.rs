//! Reads and writes states in emulators. Run with `scripts/with-emulators cargo test -p tfwave-backends --features peers`.

#[path = "../it/server.rs"]
#[expect(dead_code, reason = "the other test binary uses the rest")]
mod server;
#[path = "../it/support.rs"]
#[expect(dead_code, reason = "the other test binary uses the rest")]
mod support;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use ring::hmac;
use serde_json::{Value as Json, json};
use tfwave_backends::{AwsRole, ErrorKind};

use crate::server::Server;
use crate::support::{Root, azure_cloud, merged, state_named};

impl Root {
    #[track_caller]
    fn named_workspaces(&self, backend: &str, config: &Json) -> Vec<String> {
        self.with_states(config, |states, config| states.workspaces(backend, config)).unwrap().named
    }
}

fn emulator(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run under scripts/with-emulators"))
}

#[track_caller]
fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> ureq::http::HeaderMap {
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    agent.run(request.body(body).unwrap()).unwrap().into_parts().0.headers
}

/// Moto checks no signature, but takes the service and the region from it.
fn send_to_moto(service: &str, method: &str, path: &str, target: &str, body: &str) {
    let signed = format!(
        "AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
    );
    let headers =
        [("authorization", &*signed), ("x-amz-target", target), ("content-type", "application/x-amz-json-1.0")];
    send(method, &format!("{}/{path}", emulator("TFWAVE_TEST_AWS")), &headers, body);
}

fn put_in_s3(path: &str, body: &str) {
    send_to_moto("s3", "PUT", path, "", body);
}

fn s3_config(bucket: &str, extra: Json) -> Json {
    let url = emulator("TFWAVE_TEST_AWS");
    let access =
        json!({"access_key": "a", "secret_key": "hunter2", "endpoints": {"s3": url, "sts": url, "dynamodb": url}});
    [access, extra].into_iter().fold(json!({"bucket": bucket, "key": "app/é +.tfstate", "region": "us-east-1"}), merged)
}

#[test]
fn s3_holds_each_workspace_under_its_prefix() {
    put_in_s3("workspaces", "");
    for prefix in ["", "env:/prod/", "stages/prod/", "prod/"] {
        put_in_s3(&format!("workspaces/{prefix}app/%C3%A9%20%2B.tfstate"), &state_named(prefix));
    }
    let root = Root::new();
    let read = |extra, workspace| root.name("s3", &s3_config("workspaces", extra), workspace);
    assert_eq!(read(json!({}), "default"), "");
    assert_eq!(read(json!({}), "prod"), "env:/prod/");
    assert_eq!(read(json!({"workspace_key_prefix": "stages"}), "prod"), "stages/prod/");
    assert_eq!(read(json!({"workspace_key_prefix": ""}), "prod"), "prod/");
    assert_eq!(read(json!({}), "new"), "none");
    assert_eq!(
        read(json!({"assume_role": {"role_arn": "arn:aws:iam::123456789012:role/state"}}), "prod"),
        "env:/prod/"
    );
    assert_eq!(root.named_workspaces("s3", &s3_config("workspaces", json!({"workspace_key_prefix": ""}))), ["prod"]);
    root.check_error("s3", &s3_config("missing", json!({})), "default", ErrorKind::NoStore, "bucket does not exist");
}

#[test]
fn aws_says_who_calls_and_under_which_alias() {
    let url = emulator("TFWAVE_TEST_AWS");
    let root =
        Root::in_process(&[("AWS_ENDPOINT_URL", &url), ("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "s")]);
    let role = AwsRole { arn: "arn:aws:iam::210987654321:role/deploy".into(), ..AwsRole::default() };
    let variables = root.with_states(&json!({}), |states, _| states.aws_role_variables(&role)).unwrap();
    let assumed = variables.iter().fold(root, |root, (name, value)| root.env(name, value));
    assumed.with_states(&json!({}), |states, _| {
        assert_eq!(states.aws_caller().unwrap().arn, "arn:aws:sts::210987654321:assumed-role/deploy/tfwave");
        assert_eq!(states.aws_account_alias().unwrap(), "");
    });
}

fn dynamodb(action: &str, body: Json) {
    send_to_moto("dynamodb", "POST", "", &format!("DynamoDB_20120810.{action}"), &body.to_string());
}

fn make_table(name: &str) {
    let schema = json!({
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
    });
    dynamodb("CreateTable", schema);
}

#[test]
fn s3_is_locked_by_a_file_a_table_or_both() {
    make_table("writers");
    put_in_s3("written", "");
    let file = json!({"use_lockfile": true});
    let table = json!({"dynamodb_table": "writers"});
    for locks in [file.clone(), table.clone(), merged(file, table)] {
        Root::new().check_locking("s3", &s3_config("written", locks));
    }
    // The last write left its digest.
    put_in_s3("written/app/%C3%A9%20%2B.tfstate", &state_named("stale"));
    let config = s3_config("written", json!({"dynamodb_table": "writers"}));
    Root::new().check_error("s3", &config, "default", ErrorKind::Unavailable, "digest");
}

#[test]
fn s3_checks_the_digest_in_dynamodb() {
    make_table("locks");
    put_in_s3("digests", "");
    put_in_s3("digests/state", &state_named("a"));
    let config = |table: &str| s3_config("digests", json!({"key": "state", "dynamodb_table": table}));
    assert_eq!(Root::new().name("s3", &config("locks"), "default"), "a");
    assert_eq!(Root::new().name("s3", &config("missing"), "default"), "a");
    let item =
        json!({"LockID": {"S": "digests/state-md5"}, "Digest": {"S": hex::encode(Md5::digest(state_named("a")))}});
    dynamodb("PutItem", json!({"TableName": "locks", "Item": item}));
    assert_eq!(Root::new().name("s3", &config("locks"), "default"), "a");
    send_to_moto("s3", "DELETE", "digests/state", "", "");
    Root::new().check_error("s3", &config("locks"), "default", ErrorKind::Unavailable, "digest");
}

#[test]
fn gcs_holds_each_workspace_under_the_prefix() {
    let url = emulator("TFWAVE_TEST_GCS");
    let json_body = [("content-type", "application/json")];
    send("POST", &format!("{url}/storage/v1/b?project=test"), &json_body, r#"{"name": "states"}"#);
    for name in ["default", "prod"] {
        let upload = format!("{url}/upload/storage/v1/b/states/o?uploadType=media&name=app%2F{name}.tfstate");
        send("POST", &upload, &[("content-type", "text/plain")], &state_named(name));
    }
    let root = Root::new();
    let config =
        |bucket: &str| json!({"bucket": bucket, "prefix": "app", "storage_custom_endpoint": url, "access_token": "t"});
    assert_eq!(
        ["default", "prod", "new"].map(|name| root.name("gcs", &config("states"), name)),
        ["default", "prod", "none"]
    );
    assert_eq!(root.named_workspaces("gcs", &config("states")), ["prod"]);
    root.check_locking("gcs", &config("states"));
    root.check_error("gcs", &config("missing"), "default", ErrorKind::NoStore, "bucket does not exist");
}

#[test]
fn azurite_accepts_a_key_or_a_signature() {
    let account = emulator("TFWAVE_TEST_AZURE_ACCOUNT");
    let (account, key) = account.split_once(':').unwrap();
    let endpoint = format!("{}/{account}", emulator("TFWAVE_TEST_AZURE"));
    let signed = format!("{account}\nrwlc\nb\nco\n\n2999-01-01\n\n\n2019-12-12\n");
    let secret = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(key).unwrap());
    let signature = BASE64_STANDARD.encode(hmac::sign(&secret, signed.as_bytes()));
    let signature: String = url::form_urlencoded::byte_serialize(signature.as_bytes()).collect();
    let sas = format!("sv=2019-12-12&sp=rwlc&ss=b&srt=co&se=2999-01-01&sig={signature}");
    send("PUT", &format!("{endpoint}/states?restype=container&{sas}"), &[], "");
    for name in ["a/b.tfstate", "a/b.tfstateenv:prod"] {
        send("PUT", &format!("{endpoint}/states/{name}?{sas}"), &[("x-ms-blob-type", "BlockBlob")], &state_named(name));
    }

    let cloud = Server::start();
    azure_cloud(&cloud, account, &endpoint, key);
    let blob = json!({"storage_account_name": account, "container_name": "states", "key": "a/b.tfstate"});
    let lookup = json!({"metadata_host": cloud.url, "lookup_blob_endpoint": true, "resource_group_name": "group"});
    let login = json!({"subscription_id": "sub", "tenant_id": "tenant", "client_id": "app", "client_secret": "s"});
    let config = |extra| [lookup.clone(), login.clone(), extra].into_iter().fold(blob.clone(), merged);
    let root = Root::new();
    for access in [json!({}), json!({"access_key": key}), json!({"sas_token": format!("?{sas}")})] {
        let names =
            ["default", "prod", "new"].map(|name| root.sibling().name("azurerm", &config(access.clone()), name));
        assert_eq!(names, ["a/b.tfstate", "a/b.tfstateenv:prod", "none"]);
        assert_eq!(root.named_workspaces("azurerm", &config(access)), ["prod"]);
    }
    let owned = [("x-ms-blob-type", "BlockBlob"), ("x-ms-meta-owner", "someone")];
    send("PUT", &format!("{endpoint}/states/owned?{sas}"), &owned, "");
    for access in [json!({"access_key": key}), json!({"sas_token": sas, "snapshot": true})] {
        root.check_locking("azurerm", &config(merged(access, json!({"key": "owned"}))));
    }
    let headers = send("GET", &format!("{endpoint}/states/owned?{sas}"), &[], "");
    assert!(headers["x-ms-meta-owner"] == "someone" && !headers.contains_key("x-ms-meta-terraformlockid"));
    root.check_error("azurerm", &config(json!({"access_key": "d3Jvbmc="})), "default", ErrorKind::Denied, "403");
    root.check_error(
        "azurerm",
        &config(json!({"container_name": "missing"})),
        "default",
        ErrorKind::NoStore,
        "container",
    );
}
