//! An HTTP server on loopback that answers from a table of routes and records what it is asked.

use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use tiny_http::{Header, Response};

#[derive(Clone, Debug)]
pub struct Seen {
    /// The method and the target, such as `GET /state?a=b`.
    pub line: String,
    headers: Vec<Header>,
    pub body: String,
}

impl Seen {
    /// Empty if it was not sent.
    pub fn header(&self, name: &'static str) -> &str {
        self.headers.iter().find(|header| header.field.equiv(name)).map_or("", |header| header.value.as_str())
    }

    /// A field of a form. Empty if it was not sent.
    pub fn field(&self, name: &str) -> String {
        let mut fields = url::form_urlencoded::parse(self.body.as_bytes());
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    }
}

pub struct Answer {
    status: u16,
    headers: Vec<Header>,
    body: String,
}

impl Answer {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string() }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push(Header::from_bytes(name, value).unwrap());
        self
    }
}

type Route = (String, Box<dyn Fn(&Seen) -> Answer + Send>);

pub struct Server {
    pub url: String,
    listener: Arc<tiny_http::Server>,
    routes: Arc<Mutex<Vec<Route>>>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let url = format!("http://{}", listener.server_addr());
        let server = Self { url, listener, routes: Arc::default(), seen: Arc::default() };
        let listener = server.listener.clone();
        let routes = server.routes.clone();
        let log = server.seen.clone();
        thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let line = format!("{} {}", request.method(), request.url());
                let headers = request.headers().to_vec();
                let seen = Seen { line, headers, body: std::io::read_to_string(request.as_reader()).unwrap() };
                let route = routes.lock().iter().rfind(|(start, _)| seen.line.starts_with(start)).map(|it| it.1(&seen));
                let answer = route.unwrap_or_else(|| Answer::new(418, "no such route"));
                log.lock().push(seen);
                let response = Response::from_string(answer.body).with_status_code(answer.status);
                request.respond(answer.headers.into_iter().fold(response, Response::with_header)).unwrap();
            }
        });
        server
    }

    /// Answers the requests whose line begins with `start`. Later routes come first.
    pub fn route(&self, start: &str, answer: impl Fn(&Seen) -> Answer + Send + 'static) -> &Self {
        self.routes.lock().push((start.to_owned(), Box::new(answer)));
        self
    }

    pub fn on(&self, start: &str, status: u16, body: impl ToString) -> &Self {
        let body = body.to_string();
        self.route(start, move |_| Answer::new(status, &body))
    }

    pub fn seen(&self, start: &str) -> Vec<Seen> {
        self.seen.lock().iter().filter(|seen| seen.line.starts_with(start)).cloned().collect()
    }

    #[track_caller]
    pub fn last(&self, start: &str) -> Seen {
        self.seen(start).pop().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}
