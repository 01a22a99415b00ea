//! A protocol 6 plugin. Its executable is a script that points at a server in the test's own process.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use h2::server::SendResponse;
use parking_lot::Mutex;
use prost::Message;
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::wire::messages::*;

const MOST_LAUNCHES: usize = 32;

/// Every block has one required attribute, `text`. A read echoes it, unless it is `crash` or `hang`.
pub struct Mock {
    pub folder: TempDir,
    /// The methods called so far.
    pub log: Arc<Mutex<Vec<String>>>,
    _server: Runtime,
}

/// One process's own answers. `None` leaves a call to the usual mock.
pub trait Role: Send + Sync {
    fn answer(&self, method: &str, request: Bytes) -> Option<Vec<u8>>;
}

struct Echo;

impl Role for Echo {
    fn answer(&self, _: &str, _: Bytes) -> Option<Vec<u8>> {
        None
    }
}

impl Mock {
    pub fn start() -> Self {
        Self::playing(|| Arc::new(Echo))
    }

    pub fn playing(new_role: impl Fn() -> Arc<dyn Role>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().to_owned();
        // Each process claims a number, so that a crash on its socket ends it and no other.
        let script = format!(
            "#!/bin/sh\ncd {}; n=0; until mkfifo $n.words 2>/dev/null; do n=$((n + 1)); done\n\
             echo \"1|6|unix|$PWD/$n.socket|grpc|\"; exec cat $n.words >&2",
            path.display()
        );
        // Written by another process: a file that this one had open for writing could be busy in a sibling's fork.
        let mut writer = std::process::Command::new("sh");
        writer.args(["-c", r#"printf %s "$0" >plugin"#, &script]).current_dir(&path).status().unwrap();
        std::fs::set_permissions(path.join("plugin"), PermissionsExt::from_mode(0o700)).unwrap();

        let server = Runtime::new().unwrap();
        let log = Arc::<Mutex<Vec<String>>>::default();
        for number in 0..MOST_LAUNCHES {
            let listener =
                server.block_on(async { UnixListener::bind(path.join(format!("{number}.socket"))) }).unwrap();
            let words = path.join(format!("{number}.words"));
            let log = log.clone();
            let role = new_role();
            server.spawn(async move { serve(listener.accept().await.ok()?.0, role, words, log).await });
        }
        Self { folder, log, _server: server }
    }

    pub fn count(&self, method: &str) -> usize {
        self.log.lock().iter().filter(|called| *called == method).count()
    }
}

async fn serve(stream: UnixStream, role: Arc<dyn Role>, words: PathBuf, log: Arc<Mutex<Vec<String>>>) -> Option<()> {
    let mut connection = h2::server::handshake(stream).await.ok()?;
    let crashed = CancellationToken::new();
    while let Some(accepted) = crashed.run_until_cancelled(connection.accept()).await {
        let (request, respond) = accepted?.ok()?;
        let method = request.uri().path().rsplit('/').next()?.to_owned();
        log.lock().push(method.clone());
        tokio::spawn(handle(role.clone(), method, request.into_body(), respond, crashed.clone()));
    }
    std::fs::write(words, "panic: out of luck\n").ok()
}

async fn handle(
    role: Arc<dyn Role>,
    method: String,
    mut body: h2::RecvStream,
    mut respond: SendResponse<Bytes>,
    crashed: CancellationToken,
) -> Option<()> {
    let message = body.data().await?.ok()?.slice(5..);
    let request = ConfigRequest::decode(message.clone()).unwrap_or_default();
    let says = |word: &str| request.config.as_ref().is_some_and(|config| config.msgpack.ends_with(word.as_bytes()));
    if says("crash") {
        crashed.cancel();
    }
    if says("crash") || says("hang") {
        std::future::pending::<()>().await;
    }
    let usual = || match method.as_str() {
        "GetProviderSchema" => schemas().encode_to_vec(),
        "ReadDataSource" => StateReply { state: request.config, diagnostics: Vec::new() }.encode_to_vec(),
        "OpenEphemeralResource" => {
            let renew_at = Some(Timestamp { seconds: 1 });
            OpenReply { result: request.config, renew_at, ..OpenReply::default() }.encode_to_vec()
        }
        _ => Vec::new(),
    };
    let reply = role.answer(&method, message).unwrap_or_else(usual);
    let mut stream = respond.send_response(http::Response::new(()), false).ok()?;
    stream.send_data([&[0], &(reply.len() as u32).to_be_bytes()[..], &reply].concat().into(), false).ok()?;
    stream.send_trailers(http::HeaderMap::from_iter([("grpc-status".parse().ok()?, 0.into())])).ok()
}

fn schemas() -> SchemaReply {
    let text = Attribute { name: "text".into(), ty: r#""string""#.into(), required: true, ..Attribute::default() };
    let block = Block { attributes: vec![text.encode_to_vec().into()], blocks: Vec::new() };
    let schema = Bytes::from(Schema { version: 0, block: Some(block) }.encode_to_vec());
    SchemaReply {
        provider: schema.clone(),
        data_sources: [("echo".into(), schema.clone())].into(),
        ephemeral_resources: [("echo".into(), schema)].into(),
        capabilities: Some(ServerCapabilities { schema_optional: true, ..ServerCapabilities::default() }),
        ..SchemaReply::default()
    }
}
