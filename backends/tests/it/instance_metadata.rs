//! An EC2 instance's role. Each test sets the endpoint to a server of its own on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;
use tfwave_backends::{Error, ErrorKind};

use crate::server::{Answer, Server};
use crate::support::{Root, state_named};

const TOKEN: &str = "PUT /latest/api/token";
const ROLES: &str = "GET /latest/meta-data/iam/security-credentials/";

fn keys(id: &str) -> String {
    json!({"Code": "Success", "AccessKeyId": id, "SecretAccessKey": "s", "Token": "t"}).to_string()
}

/// Its keys are named for the token that they were asked for with.
fn metadata_service(token_status: u16) -> Server {
    let server = Server::start();
    server.on(TOKEN, token_status, "token").on(ROLES, 200, "role\n").route(&format!("{ROLES}role"), |seen| {
        Answer::new(200, keys(&format!("with-{}", seen.header("x-aws-ec2-metadata-token"))))
    });
    server
}

/// The key that reads a state.
fn signer(endpoint: &str, v1_disabled: &str) -> Result<String, Error> {
    let s3 = Server::start();
    s3.route("GET /", |seen| {
        Answer::new(200, state_named(seen.header("authorization").split(['=', '/']).nth(1).unwrap()))
    });
    let root = Root::in_process(&[
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", endpoint),
        ("AWS_EC2_METADATA_DISABLED", "false"),
        ("AWS_EC2_METADATA_V1_DISABLED", v1_disabled),
    ]);
    let config = json!({"bucket": "b", "key": "k", "region": "x", "endpoint": s3.url});
    root.with_state("s3", &config, "default", |state| state.outputs[0].value.as_str().unwrap().to_owned())
}

#[test]
fn a_token_is_used_if_there_is_one_to_be_had() {
    assert_eq!(signer(&metadata_service(200).url, "").unwrap(), "with-token");
    for status in [403, 404, 405, 500] {
        assert_eq!(signer(&metadata_service(status).url, "").unwrap(), "with-");
    }
}

#[test]
fn version_1_is_not_tried_after_a_bad_request_or_when_it_is_turned_off() {
    for (status, v1_disabled) in [(400, ""), (403, "true")] {
        let service = metadata_service(status);
        assert_eq!(signer(&service.url, v1_disabled).unwrap_err().kind(), ErrorKind::Credentials);
        assert!(service.seen("GET").is_empty());
    }
}

#[test]
fn a_token_that_never_comes_leads_on_to_version_1() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let _unanswered = listener.accept().unwrap();
        for body in ["role".to_owned(), keys("plain")] {
            let (mut socket, _) = listener.accept().unwrap();
            BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
            write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    assert_eq!(signer(&url, "").unwrap(), "plain");
}
