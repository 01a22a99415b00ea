//! Sends one request, once, and blocks until all of its reply has come.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{self, Seek};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use ureq::http::request::Parts;
use ureq::http::{self, Method, Uri};
use ureq::{Agent, Body, ResponseExt, Timeout};
use url::Url;

use super::error::HttpError;
use super::message::{Reply, Request};
use super::proxy::is_near;
use super::stopwatch::Deadline;
use super::transport::{Redirects, Transport};
use crate::memo::Memo;

const LARGEST_REPLY: u64 = 1 << 30;
const MOST_REDIRECTS: u32 = 10;

/// How many times longer a silence may be once a server has been slow to begin a reply, which may be its way.
const SLOW_SERVER_ALLOWANCE: u32 = 3;

/// A pool of connections for each distinct transport.
#[derive(Default)]
pub struct Clients(Memo<Transport, Result<Client, HttpError>>);

impl Clients {
    pub fn get(&self, transport: &Transport) -> Result<Client, HttpError> {
        self.0.get(transport, || {
            Ok(Client {
                agent: transport.agent()?,
                transport: Arc::new(transport.clone()),
                deadline: None,
                time_limit: None,
                largest_reply: LARGEST_REPLY,
                has_met_slow_server: Arc::default(),
            })
        })
    }
}

/// Equal to any other client with the same transport.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    transport: Arc<Transport>,
    deadline: Option<Deadline>,
    /// For each request.
    time_limit: Option<Duration>,
    /// In bytes.
    largest_reply: u64,
    has_met_slow_server: Arc<AtomicBool>,
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        self.transport == other.transport
    }
}

impl Eq for Client {}

impl Hash for Client {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.transport.hash(state);
    }
}

impl Client {
    /// Gives up on any request at `deadline`, which is a root's.
    pub fn until(self, deadline: Option<Deadline>) -> Self {
        Self { deadline, ..self }
    }

    /// Gives up on each request after `time_limit`.
    pub fn within(&self, time_limit: Duration) -> Self {
        Self { time_limit: Some(time_limit), ..self.clone() }
    }

    /// Refuses a reply of more than `largest_reply` bytes.
    pub(crate) fn up_to(self, largest_reply: u64) -> Self {
        Self { largest_reply, ..self }
    }

    pub fn send(&self, request: Request) -> Result<Reply, HttpError> {
        let (head, body) = request.into_parts()?;
        self.send_parts(head, &body)
    }

    pub fn send_parts(&self, mut head: Parts, body: &[u8]) -> Result<Reply, HttpError> {
        let mut redirects_left = self.most_redirects();
        loop {
            let reply = self
                .exchange(head.clone(), body, |body| body.into_with_config().limit(self.largest_reply).read_to_vec())?;
            let Some(next) = repeat_at(&reply).filter(|_| redirects_left > 0) else { return Ok(reply) };
            let is_same_server = next.scheme() == head.uri.scheme() && next.authority() == head.uri.authority();
            if !is_same_server || self.transport.redirects != Redirects::Authorized {
                head.headers.remove("authorization");
            }
            head.uri = next;
            redirects_left -= 1;
        }
    }

    /// Sends a GET, and puts the reply's body in the empty `file`, which is then rewound.
    pub(crate) fn save(&self, request: Request, mut file: File) -> Result<Reply<File>, HttpError> {
        self.exchange(request.into_parts()?.0, &[], |body| {
            io::copy(&mut body.into_with_config().limit(self.largest_reply).reader(), &mut file)?;
            file.rewind()?;
            Ok(file)
        })
    }

    fn most_redirects(&self) -> u32 {
        if self.transport.redirects == Redirects::NotFollowed { 0 } else { MOST_REDIRECTS }
    }

    fn exchange<B>(
        &self,
        head: Parts,
        body: &[u8],
        read: impl FnOnce(Body) -> Result<B, ureq::Error>,
    ) -> Result<Reply<B>, HttpError> {
        let host = head.uri.host().unwrap_or_default().to_owned();
        let proxy = self.transport.proxy(&head.uri)?;
        let allowance = if self.has_met_slow_server.load(Relaxed) { SLOW_SERVER_ALLOWANCE } else { 1 };
        let silence = self.transport.longest_silence * allowance;
        let is_bare = body.is_empty() && matches!(head.method, Method::GET | Method::HEAD | Method::DELETE);
        // The library would turn a write that is redirected into a read, whose success would pass for the write's.
        let redirects = if head.method == Method::GET { self.most_redirects() } else { 0 };
        let request = (self.agent.configure_request(http::Request::from_parts(head, body)))
            .proxy(proxy)
            .max_redirects(redirects)
            .timeout_resolve((!is_near(&host)).then_some(silence))
            .timeout_connect(Some(Duration::from_secs(if is_near(&host) { 1 } else { 20 })))
            .timeout_global(self.deadline.map(Deadline::left))
            .timeout_per_call(self.time_limit)
            .timeout_per_read(Some(silence))
            .timeout_per_write(Some(silence))
            .build();
        let unanswered = |error| match error {
            ureq::Error::Timeout(Timeout::PerRead | Timeout::PerWrite) => {
                HttpError::transient(format!("{host} fell silent for {} seconds.", silence.as_secs()))
            }
            ureq::Error::Timeout(Timeout::Global) => {
                HttpError::transient(format!("{host} had not answered when --root-timeout was reached."))
            }
            ureq::Error::Timeout(Timeout::PerCall) => HttpError::transient(format!("{host} did not answer in time.")),
            other => HttpError::unanswered(&host, other),
        };
        let response = if is_bare { self.agent.run(request.map(|_| ())) } else { self.agent.run(request) };
        if matches!(response, Err(ureq::Error::Timeout(Timeout::PerRead))) {
            self.has_met_slow_server.store(true, Relaxed);
        }
        let response = response.map_err(unanswered)?;
        let uri = response.get_uri().clone();
        let (head, body) = response.into_parts();
        Ok(Reply { uri, status: head.status.as_u16(), headers: head.headers, body: read(body).map_err(unanswered)? })
    }
}

/// Where a reply says to send the same request, with its method and body.
fn repeat_at(reply: &Reply) -> Option<Uri> {
    let location = reply.header("location").filter(|_| matches!(reply.status, 307 | 308))?;
    Url::parse(&reply.uri.to_string()).ok()?.join(location).ok()?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::http::HttpErrorKind;

    #[test]
    fn a_reply_that_stalls_in_its_body_is_a_fault_that_may_pass() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let request = Request::get(&format!("http://{}/", listener.local_addr().unwrap()));
        // The connection stays open for as long as the thread's result is held.
        let server = std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
            _ = socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{");
            socket
        });
        let transport = Transport { longest_silence: Duration::from_millis(100), ..Transport::of(|_| None) };
        let error = Clients::default().get(&transport).unwrap().send(request).err().unwrap();
        assert!(error.kind == HttpErrorKind::Transient && error.to_string().contains("fell silent"), "{error}");
        server.join().unwrap();
    }
}
