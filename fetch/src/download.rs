//! Downloads from registries, mirrors and web servers.

use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use url::Url;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::http::types::StatusCode;
use crate::http::{Client, Clients, HttpError, HttpErrorKind, Redirects, Reply, Request, Retrier, Retry, Transport};
use crate::logins::Logins;
use crate::source::without_secrets;

const MAX_DOCUMENT_BYTES: u64 = 32 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;

pub(crate) struct Downloader {
    context: Arc<Context>,
    transport: OnceLock<Result<Transport>>,
    logins: OnceLock<Result<Logins>>,
    clients: Clients,
    retrier: Retrier,
}

/// A reply of success, with the whole of its body.
pub(crate) struct Downloaded<B = Vec<u8>> {
    /// After redirects.
    pub url: Url,
    pub reply: Reply<B>,
}

/// A GET.
struct Wanted<'w> {
    url: &'w Url,
    credentials: Credentials<'w>,
    /// The ETag of a copy that we have.
    unless: Option<&'w str>,
}

enum Credentials<'c> {
    None,
    /// It goes to the URL alone, and not to where that redirects.
    Token(&'c str),
    /// The header for a login of `.netrc`, which is good for all of its host.
    Login(String),
}

impl Downloader {
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            context,
            transport: OnceLock::new(),
            logins: OnceLock::new(),
            clients: Clients::default(),
            retrier: Retrier::default(),
        }
    }

    pub fn get(&self, url: &Url, token: Option<&str>) -> Result<Downloaded> {
        self.context.require_online(url.as_str())?;
        self.get_even_offline(url, token)
    }

    /// For finding a state store, which `--offline` does not cut off.
    pub fn get_even_offline(&self, url: &Url, token: Option<&str>) -> Result<Downloaded> {
        self.read(&Wanted { url, credentials: token.map_or(Credentials::None, Credentials::Token), unless: None })
    }

    /// A small file, as opposed to the answer of a registry.
    pub fn get_file(&self, url: &Url) -> Result<Downloaded> {
        self.read(&self.file_at(url, None)?)
    }

    /// The body, in a file of `folder` that has no name.
    pub fn download(&self, url: &Url, token: Option<&str>, folder: &Path) -> Result<File> {
        Ok(self.save(&self.file_at(url, token)?, folder)?.body)
    }

    /// Like [`Self::download`], but the reply may have status 304, which says that `etag` still stands.
    pub fn download_if_changed(&self, url: &Url, etag: Option<&str>, folder: &Path) -> Result<Reply<File>> {
        self.save(&Wanted { unless: etag, ..self.file_at(url, None)? }, folder)
    }

    fn file_at<'w>(&self, url: &'w Url, token: Option<&'w str>) -> Result<Wanted<'w>> {
        self.context.require_online(url.as_str())?;
        let credentials = match token {
            Some(token) => Credentials::Token(token),
            None => {
                let logins = self.logins.get_or_init(|| Logins::read(&self.context.environment));
                logins.as_ref().map_err(Error::clone)?.authorization(url).map_or(Credentials::None, Credentials::Login)
            }
        };
        Ok(Wanted { url, credentials, unless: None })
    }

    fn read(&self, wanted: &Wanted<'_>) -> Result<Downloaded> {
        let client = self.client(wanted)?.up_to(MAX_DOCUMENT_BYTES);
        let reply = self.retrier.run(None, None, || wanted.accept(client.send(wanted.request())))?;
        Ok(Downloaded { url: Url::parse(&reply.uri.to_string()).unwrap_or_else(|_| wanted.url.clone()), reply })
    }

    fn save(&self, wanted: &Wanted<'_>, folder: &Path) -> Result<Reply<File>> {
        let client = self.client(wanted)?.up_to(MAX_DOWNLOAD_BYTES);
        self.retrier.run(None, None, || {
            let file = tempfile::tempfile_in(folder).map_err(Error::of_io("write to the cache at", folder))?;
            wanted.accept(client.save(wanted.request(), file))
        })
    }

    fn client(&self, wanted: &Wanted<'_>) -> Result<Client> {
        let redirects = match wanted.credentials {
            Credentials::Login(_) => Redirects::Authorized,
            Credentials::None | Credentials::Token(_) => Redirects::Anonymous,
        };
        let transport = self.transport.get_or_init(|| self.read_transport()).clone()?;
        self.clients.get(&Transport { redirects, ..transport }).map_err(|error| wanted.unanswered(&error))
    }

    fn read_transport(&self) -> Result<Transport> {
        let environment = &self.context.environment;
        let read = |path| fs::read(path).map_err(Error::of_io("read SSL_CERT_FILE", path));
        let bundle = environment.get("SSL_CERT_FILE").map(Path::new).map(read).transpose()?;
        let authorities = bundle.map(|pem| String::from_utf8_lossy(&pem).into_owned());
        Ok(Transport { authorities, ..Transport::of(|name| environment.get(name).map(str::to_owned)) })
    }
}

impl Wanted<'_> {
    fn request(&self) -> Request {
        let request = Request::get(self.url.as_str());
        let request = match &self.credentials {
            Credentials::None => request,
            Credentials::Token(token) => request.bearer(token),
            Credentials::Login(header) => request.header("authorization", header),
        };
        match self.unless {
            Some(etag) => request.header("if-none-match", etag),
            None => request,
        }
    }

    /// Makes an error of any outcome but success.
    fn accept<B>(&self, outcome: std::result::Result<Reply<B>, HttpError>) -> Result<Reply<B>> {
        let reply = outcome.map_err(|error| self.unanswered(&error))?;
        let answered =
            || format!("{} answered {}.", show(self.url), StatusCode::from_u16(reply.status).unwrap_or_default());
        match reply.status {
            200..=299 => Ok(reply),
            304 if self.unless.is_some() => Ok(reply),
            401 | 403 => Err(Error::new(answered() + " Check your credentials for this host.")),
            404 => Err(Error::not_found(answered())),
            _ if reply.is_transient() => Err(Error::transient(answered(), reply.retry_after())),
            _ => Err(Error::new(answered())),
        }
    }

    fn unanswered(&self, error: &HttpError) -> Error {
        let message = format!("Cannot fetch {}. {error}", show(self.url));
        if error.kind == HttpErrorKind::Transient {
            Error::transient(message, Duration::ZERO)
        } else {
            Error::new(message)
        }
    }
}

impl Retry for Error {
    fn least_wait(&self) -> Option<Duration> {
        self.retry_after
    }

    fn followed_by(self, sentence: &str) -> Self {
        Self::new(format!("{self} {sentence}"))
    }
}

impl Downloaded {
    /// The parser's own message is left out, as it may quote a signed address.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.reply.body).map_err(|_| {
            Error::new(format!("The answer from {} is not the JSON that its protocol requires.", show(&self.url)))
        })
    }
}

/// `reference`, which a server gave, as seen from `base`.
pub(crate) fn resolve(base: &Url, reference: &str) -> Result<Url> {
    base.join(reference).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::new(format!("{} names {:?}, which is not a web address.", show(base), without_secrets(reference)))
    })
}

pub(crate) fn show(url: &Url) -> String {
    without_secrets(url.as_str())
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::environment::Environment;
    use crate::tool::Tool;

    #[test]
    fn a_body_that_stalls_or_is_cut_short_is_asked_for_again() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = Url::parse(&format!("http://{}/", listener.local_addr().unwrap())).unwrap();
        let serve = move |body: &str| {
            let mut socket = listener.accept().unwrap().0;
            BufReader::new(&socket).lines().map_while(io::Result::ok).find(String::is_empty);
            _ = write!(socket, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n{body}");
            socket
        };
        std::thread::spawn(move || {
            let _stalled = serve("wh");
            drop(serve("who"));
            loop {
                serve("whole");
            }
        });
        let downloader = Downloader::new(Arc::new(Context::new(Environment::default(), Tool::Terraform, false)));
        let impatient = Transport { longest_silence: Duration::from_millis(300), ..Transport::of(|_| None) };
        downloader.transport.get_or_init(|| Ok(impatient));
        assert_eq!(downloader.get(&url, None).unwrap().reply.body, b"whole");
    }
}
