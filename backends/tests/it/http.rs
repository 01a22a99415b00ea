use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use tfwave_backends::ErrorKind;
use tfwave_core::ir::Dialect;

use crate::server::{Answer, Server};
use crate::support::{Root, merged, state_named};

#[test]
fn the_login_comes_from_arguments_the_environment_or_the_address() {
    let server = Server::start();
    server.route("GET /state", |seen| Answer::new(200, state_named(seen.header("authorization"))));
    let address = format!("{}/state", server.url);
    let process =
        Root::in_process(&[("TF_HTTP_ADDRESS", &address), ("TF_HTTP_USERNAME", "a"), ("TF_HTTP_PASSWORD", "b")]);
    assert_eq!(process.name("http", &json!({}), "default"), "Basic YTpi");
    assert_eq!(process.name("http", &json!({"password": "c"}), "default"), "Basic YTpj");
    assert_eq!(process.sibling().env("TF_HTTP_PASSWORD", "d").name("http", &json!({}), "default"), "Basic YTpk");
    let with_login = json!({"address": address.replace("://", "://a:%62@")});
    assert_eq!(Root::new().name("http", &with_login, "default"), "Basic YTpi");
}

#[test]
fn only_not_found_and_no_content_mean_no_state() {
    let server = Server::start();
    let config = json!({"address": format!("{}/state?key=hunter2", server.url.replace("://", "://a:hunter2@"))});
    for status in [200, 204, 404] {
        server.on("GET /state", status, "");
        assert_eq!(Root::new().name("http", &config, "default"), "none");
    }
    use ErrorKind::{Denied, Unavailable, Unreadable};
    for (status, kind) in [(401, Denied), (403, Denied), (400, Unreadable), (429, Unavailable), (503, Unavailable)] {
        server.route("GET /state", move |_| Answer::new(status, "hunter2").with("retry-after", "3600"));
        Root::new().check_error("http", &config, "default", kind, &format!("status {status}"));
    }
    server.on("GET /state", 200, "<html>Sign in, hunter2</html>");
    Root::new().check_error("http", &config, "default", ErrorKind::Damaged, "not a JSON object");
    Root::new().check_error("http", &config, "prod", ErrorKind::Workspace, "only the workspace");
}

#[test]
fn a_state_is_fetched_once_whoever_asks_first() {
    for owner_first in [true, false] {
        let server = Server::start();
        let root = Root::new();
        server.on("GET /state", 200, state_named("a"));
        let config =
            json!({"address": format!("{}/state", server.url), "lock_address": format!("{}/lock", server.url)});
        let read_own = || assert_eq!(root.name("http", &config, "default"), "a");
        owner_first.then(read_own);
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(root.sibling().remote_name("http", &config, "").unwrap().unwrap(), "a"));
            }
        });
        (!owner_first).then(read_own);
        assert_eq!(server.seen("").len(), 1);
    }
}

#[test]
fn a_fault_that_may_pass_is_not_remembered() {
    let server = Server::start();
    let root = Root::new();
    let config = json!({"address": server.url});
    server.on("GET /", 503, "");
    root.check_error("http", &config, "default", ErrorKind::Unavailable, "503");
    server.on("GET /", 200, state_named("a"));
    assert_eq!(root.name("http", &config, "default"), "a");
}

#[test]
fn a_throttled_read_is_repeated() {
    let server = Server::start();
    let asked = std::cell::Cell::new(0);
    server.route("GET /", move |_| match asked.replace(asked.get() + 1) {
        0 => Answer::new(429, ""),
        1 => Answer::new(503, ""),
        _ => Answer::new(200, state_named("a")),
    });
    assert_eq!(Root::new().name("http", &json!({"address": server.url}), "default"), "a");
    assert_eq!(server.seen("").len(), 3);
}

#[test]
fn redirects_are_followed() {
    let server = Server::start();
    server.route("GET /old", |_| Answer::new(307, "").with("location", "/new")).on("GET /new", 200, state_named("a"));
    assert_eq!(Root::new().name("http", &json!({"address": format!("{}/old", server.url)}), "default"), "a");
}

/// Serves `connections` requests over TLS to clients that show the server's own certificate.
fn serve_tls(identity: &rcgen::CertifiedKey<rcgen::KeyPair>, connections: usize) -> String {
    #[expect(deprecated, reason = "the crate under test uses ring too")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let mut clients = RootCertStore::empty();
    clients.add(identity.cert.der().clone()).unwrap();
    let verifier = WebPkiClientVerifier::builder_with_provider(clients.into(), crypto.clone()).build().unwrap();
    let config = ServerConfig::builder_with_provider(crypto).with_safe_default_protocol_versions().unwrap();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let config = config.with_client_cert_verifier(verifier).with_single_cert(vec![identity.cert.der().clone()], key);
    let config = Arc::new(config.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().take(connections) {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket.unwrap());
            if BufReader::new(&mut stream).lines().map_while(Result::ok).any(|line| line.is_empty()) {
                let body = state_named("a");
                write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                    .unwrap();
            }
        }
    });
    url
}

#[test]
fn the_server_must_be_trusted_and_the_client_can_show_a_certificate() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let mut config = json!({
        "address": serve_tls(&identity, 3),
        "client_ca_certificate_pem": identity.cert.pem(),
        "client_certificate_pem": identity.cert.pem(),
        "client_private_key_pem": identity.signing_key.serialize_pem(),
    });
    assert_eq!(Root::new().name("http", &config, "default"), "a");
    config["client_ca_certificate_pem"] = stranger.cert.pem().into();
    Root::new().check_error("http", &config, "default", ErrorKind::Unreadable, "certificate");
    config["skip_cert_verification"] = "true".into();
    assert_eq!(Root::new().name("http", &config, "default"), "a");
}

#[test]
fn headers_are_sent_for_opentofu_and_refused_for_terraform() {
    let server = Server::start();
    server.route("GET /", |seen| Answer::new(200, state_named(seen.header("authorization"))));
    let config = json!({"address": server.url, "headers": {"Authorization": "Bearer hunter2"}});
    assert_eq!(Root::new().name("http", &config, "default"), "Bearer hunter2");
    let with_login = merged(config.clone(), json!({"username": "a"}));
    Root::new().check_error("http", &with_login, "default", ErrorKind::Configuration, "`headers`");
    let list =
        |dialect| Root::new().with_states(&config, |states, it| states.in_dialect(dialect).workspaces("http", it));
    assert!(list(Dialect::Tofu).unwrap().default_has_state);
    assert!(list(Dialect::Terraform).unwrap_err().to_string().contains("OpenTofu's alone"));
}
