//! As much of gRPC as a plugin needs: plain HTTP/2 on a Unix socket, and one uncompressed message each way.

use std::io;
use std::path::Path;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::{ResponseFuture, SendRequest};
use http::HeaderMap;
use tokio::net::UnixStream;

/// What plugin servers send at most.
const MAX_MESSAGE: usize = 256 << 20;
const WINDOW: u32 = 16 << 20;
/// A flag for compression, and the message's length.
const PREFIX: usize = 5;

#[derive(Debug)]
pub enum Error {
    /// The connection broke, most likely because the process died.
    Lost,
    Unimplemented,
    Status(String),
}

impl From<h2::Error> for Error {
    fn from(_: h2::Error) -> Self {
        Error::Lost
    }
}

#[derive(Clone)]
pub struct Channel(SendRequest<Bytes>);

impl Channel {
    pub async fn connect(socket: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(socket).await?;
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(WINDOW).initial_connection_window_size(WINDOW);
        let (sender, connection) = builder.handshake(stream).await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    /// Dropping the future cancels the call.
    pub async fn call(&self, path: &str, request: &[u8]) -> Result<Bytes, Error> {
        let (head, mut body) = self.send(path, request).await?.await?.into_parts();
        let mut reply = BytesMut::new();
        while let Some(chunk) = next_chunk(&mut body).await? {
            if reply.len() + chunk.len() > PREFIX + MAX_MESSAGE {
                return Err(Error::Status("its reply is larger than 256 MiB".into()));
            }
            reply.put(chunk);
        }
        // A call that fails at once has its status in the head.
        check_status(&body.trailers().await?.unwrap_or(head.headers))?;
        let is_whole = reply.len() >= PREFIX && reply.get_u8() == 0 && reply.get_u32() as usize == reply.len();
        if is_whole { Ok(reply.freeze()) } else { Err(Error::Status("its reply is not one plain message".into())) }
    }

    /// Calls a method that streams, and discards what it sends.
    pub async fn drain(self, path: &str) -> Result<(), Error> {
        let mut body = self.send(path, &[]).await?.await?.into_body();
        while next_chunk(&mut body).await?.is_some() {}
        Ok(())
    }

    async fn send(&self, path: &str, message: &[u8]) -> Result<ResponseFuture, Error> {
        if message.len() > MAX_MESSAGE {
            return Err(Error::Status("the request is larger than 256 MiB".into()));
        }
        let request = http::Request::post(format!("http://localhost{path}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(())
            .map_err(|error| Error::Status(error.to_string()))?;
        let mut framed = BytesMut::with_capacity(PREFIX + message.len());
        framed.put_u8(0);
        framed.put_u32(message.len() as u32);
        framed.put(message);
        let (response, mut stream) = self.0.clone().ready().await?.send_request(request, false)?;
        stream.send_data(framed.freeze(), true)?;
        Ok(response)
    }
}

async fn next_chunk(body: &mut RecvStream) -> Result<Option<Bytes>, Error> {
    let Some(chunk) = body.data().await.transpose()? else { return Ok(None) };
    body.flow_control().release_capacity(chunk.len())?;
    Ok(Some(chunk))
}

fn check_status(headers: &HeaderMap) -> Result<(), Error> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    match text("grpc-status") {
        Some("0") => Ok(()),
        Some("12") => Err(Error::Unimplemented),
        _ => Err(Error::Status(text("grpc-message").unwrap_or("it gave no reason").into())),
    }
}
