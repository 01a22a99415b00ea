//! An HTTPS server on loopback that gives set answers and records what it is asked.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Default)]
struct Shared {
    /// By path and query: the status and any headers, and the body.
    answers: HashMap<String, (String, Vec<u8>)>,
    requests: Vec<String>,
}

pub struct Server {
    pub host: String,
    shared: Arc<Mutex<Shared>>,
}

impl Server {
    /// It offers both registry protocols, under `/modules/` and `/providers/`.
    pub fn start() -> Self {
        let certificate = CertificateDer::from_pem_slice(include_bytes!("../data/loopback.crt")).unwrap();
        let key = PrivateKeyDer::from_pem_slice(include_bytes!("../data/loopback.key")).unwrap();
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = Arc::new(
            ServerConfig::builder_with_provider(cryptography)
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![certificate], key)
                .unwrap(),
        );
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { host: listener.local_addr().unwrap().to_string(), shared: Arc::default() };
        let shared = Arc::clone(&server.shared);
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|socket| drop(answer(socket, &tls, &shared)))
        });
        server.serve(
            "/.well-known/terraform.json",
            r#"{"modules.v1": "/modules", "providers.v1": "/providers/", "login.v1": {}}"#,
        );
        server
    }

    pub fn serve(&self, path: &str, body: impl AsRef<[u8]>) {
        self.answer(path, "200 OK", body);
    }

    pub fn answer(&self, path: &str, head: &str, body: impl AsRef<[u8]>) {
        self.shared.lock().unwrap().answers.insert(path.to_owned(), (head.to_owned(), body.as_ref().to_vec()));
    }

    /// The paths asked for since the last call, each followed by any token or ETag that it came with.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.lock().unwrap().requests)
    }
}

fn answer(socket: TcpStream, tls: &Arc<ServerConfig>, shared: &Mutex<Shared>) -> io::Result<()> {
    let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(tls)).unwrap(), socket);
    let lines: Vec<_> =
        BufReader::new(&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = lines.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let header = |start: &str| lines.iter().find_map(|line| line.strip_prefix(start)).unwrap_or_default();
    let mut shared = shared.lock().unwrap();
    shared.requests.push(
        [path, header("authorization: Bearer"), header("authorization: Basic"), header("if-none-match:")].concat(),
    );
    let (head, body) = shared.answers.get(path).cloned().unwrap_or(("404 Not Found".to_owned(), Vec::new()));
    write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())?;
    stream.write_all(&body)?;
    stream.conn.send_close_notify();
    stream.flush()
}
