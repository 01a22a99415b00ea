//! Writing and unlocking while the store, the lock or the credentials fail.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tfwave_backends::{ErrorKind, Locked};

use crate::server::{Answer, Server};
use crate::support::{Root, merged};

const STATE: &str = "/bucket/state";
const LOCK: &str = "/bucket/state.tflock";
const ITEM: &str = "bucket/state";

/// A bucket and a table, which keep their objects and items by name.
struct Aws {
    server: Server,
    stored: Arc<Mutex<HashMap<String, String>>>,
    /// The next requests with these methods are carried out, and then answered with these statuses.
    faults: Arc<Mutex<Vec<(&'static str, u16)>>>,
}

impl Aws {
    fn start() -> Self {
        let aws = Self { server: Server::start(), stored: Arc::default(), faults: Arc::default() };
        let stored = aws.stored.clone();
        let faults = aws.faults.clone();
        aws.server.route("", move |seen| {
            let (method, path) = seen.line.split_once(' ').unwrap();
            let mut stored = stored.lock();
            let query: Json = serde_json::from_str(&seen.body).unwrap_or_default();
            let id = |field: &str| query[field]["LockID"]["S"].as_str().unwrap().to_owned();
            let mut body = "{}".to_owned();
            match (method, seen.header("x-amz-target").rsplit('.').next().unwrap()) {
                ("GET", _) if !stored.contains_key(path) => return Answer::new(404, "<Code>NoSuchKey</Code>"),
                ("GET", _) => body = stored[path].clone(),
                ("PUT", _) => drop(stored.insert(path.to_owned(), seen.body.clone())),
                ("DELETE", _) => drop(stored.remove(path)),
                (_, "GetItem") => body = stored.get(&id("Key")).cloned().unwrap_or(body),
                (_, "PutItem") => drop(stored.insert(id("Item"), seen.body.clone())),
                _ => drop(stored.remove(&id("Key"))),
            }
            let fault = faults.lock().pop_if(|(faulty, _)| *faulty == method);
            Answer::new(fault.map_or(200, |(_, status)| status), body)
        });
        aws
    }

    /// Its keys come from a program that prints the file `keys`, and fails once if the file `fault` exists.
    fn root(&self, expiration: &str) -> Root {
        let root = Root::in_process(&[("AWS_ENDPOINT_URL", &self.server.url), ("AWS_REGION", "eu-west-1")]);
        root.write_home(".aws/config", "[default]\ncredential_process = ! rm ~/fault 2>/dev/null && cat ~/keys");
        give_keys(&root, "first", expiration);
        root
    }

    fn last_writer(&self) -> String {
        let seen = self.server.seen("PUT").into_iter().rfind(|seen| seen.line.ends_with(STATE)).unwrap();
        seen.header("authorization").split(['=', '/']).nth(1).unwrap().to_owned()
    }
}

const PAST: &str = "2001-01-01T00:00:00Z";
const FUTURE: &str = "2999-01-01T00:00:00Z";

fn give_keys(root: &Root, id: &str, expiration: &str) {
    let keys = json!({"Version": 1, "AccessKeyId": id, "SecretAccessKey": "s", "Expiration": expiration});
    root.write_home("keys", keys.to_string());
}

fn config(extra: Json) -> Json {
    merged(json!({"bucket": "bucket", "key": "state", "use_lockfile": true}), extra)
}

#[test]
fn a_failed_renewal_is_tried_again() {
    let aws = Aws::start();
    let root = aws.root(PAST);
    let work = |locked: &mut Locked<'_>| {
        give_keys(root.write_home("fault", ""), "second", FUTURE);
        locked.write(b"new").unwrap();
    };
    root.with_lock("s3", &config(json!({})), work).unwrap();
    assert_eq!(aws.last_writer(), "second");
}

#[test]
fn old_keys_serve_while_they_last() {
    let aws = Aws::start();
    let root = aws.root(&(jiff::Timestamp::now() + jiff::SignedDuration::from_secs(59)).to_string());
    let work = |locked: &mut Locked<'_>| {
        fs::remove_file(root.home().join("keys")).unwrap();
        locked.write(b"new").unwrap();
    };
    root.with_lock("s3", &config(json!({"max_retries": 0})), work).unwrap();
    assert_eq!(aws.last_writer(), "first");
}

#[test]
fn keys_that_are_turned_down_are_renewed_early() {
    let aws = Aws::start();
    let root = aws.root(FUTURE);
    let work = |locked: &mut Locked<'_>| {
        give_keys(&root, "second", FUTURE);
        aws.faults.lock().push(("PUT", 403));
        locked.write(b"new").unwrap();
    };
    root.with_lock("s3", &config(json!({})), work).unwrap();
    assert_eq!(aws.last_writer(), "second");
}

#[test]
fn max_retries_bounds_the_tries_of_a_write() {
    let aws = Aws::start();
    let work = |locked: &mut Locked<'_>| {
        aws.faults.lock().extend([("PUT", 503); 3]);
        locked.write(b"new").unwrap_err().to_string()
    };
    let error = aws.root(FUTURE).with_lock("s3", &config(json!({"max_retries": 1})), work).unwrap();
    assert!(error.contains("tried 2 times"), "{error}");
}

#[test]
fn an_unlock_whose_reply_is_lost_is_no_error() {
    let aws = Aws::start();
    let config = config(json!({"dynamodb_table": "locks"}));
    aws.root(FUTURE).with_lock("s3", &config, |_| aws.faults.lock().push(("DELETE", 503))).unwrap();
    assert!(aws.stored.lock().is_empty() && aws.faults.lock().is_empty());
}

#[test]
fn a_lock_that_is_gone_or_anothers_is_an_error_and_is_left_alone() {
    let claim = json!({"ID": "other", "Who": "someone"}).to_string();
    let item = json!({"Item": {"Info": {"S": claim}}}).to_string();
    for (name, usurper) in [(LOCK, None), (LOCK, Some(claim)), (ITEM, None), (ITEM, Some(item))] {
        let aws = Aws::start();
        let force = |_: &mut Locked<'_>| {
            let mut stored = aws.stored.lock();
            stored.remove(name).unwrap();
            stored.extend(usurper.clone().map(|usurper| (name.to_owned(), usurper)));
        };
        let error = aws.root(FUTURE).with_lock("s3", &config(json!({"dynamodb_table": "locks"})), force).unwrap_err();
        let cause = if usurper.is_some() { "someone" } else { "is gone" };
        assert!(error.kind() == ErrorKind::LockLost && error.to_string().contains(cause), "{error}");
        assert_eq!(Vec::from_iter(aws.stored.lock().values()), Vec::from_iter(&usurper));
    }
}

#[test]
fn the_state_and_the_lock_file_get_their_own_tags() {
    let aws = Aws::start();
    let config = config(json!({"state_tags": {"a b": "c&d", "e": "f"}, "lock_tags": {"kind": "lock"}}));
    aws.root(FUTURE).with_lock("s3", &config, |locked| locked.write(b"new").unwrap()).unwrap();
    let tags: Vec<_> = aws.server.seen("PUT").iter().map(|seen| seen.header("x-amz-tagging").to_owned()).collect();
    assert_eq!(tags, ["kind=lock", "a%20b=c%26d&e=f"]);
}
