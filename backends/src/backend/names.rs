//! The names of states, objects and servers.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::error::{Error, ErrorKind};

/// What can be told of a state's address, with one spelling for each place. A part that a backend lacks is empty.
#[derive(Default)]
pub(crate) struct Parts {
    /// The servers among which a container's name is unique.
    pub server: Option<String>,
    /// The bucket, or its like.
    pub container: Option<String>,
    pub name: Option<String>,
    /// The whole, for people.
    pub shown: Option<String>,
    /// A local state's path as it is written, through any links.
    pub file: Option<PathBuf>,
}

pub(super) fn or_unknown(part: &Option<String>) -> &str {
    part.as_deref().unwrap_or("?")
}

/// An object in a bucket's listing.
pub(crate) struct Listed {
    pub name: String,
    /// It changes whenever the content does.
    pub tag: Option<String>,
}

/// Gathers a listing. `page` takes the token that the last page gave, and gives its items and the next token.
pub(super) fn all_pages<T>(
    page: impl Fn(Option<&str>) -> Result<(Vec<T>, Option<String>), Error>,
) -> Result<Vec<T>, Error> {
    let (mut all, mut next) = page(None)?;
    let mut used = HashSet::new();
    while let Some(token) = next.filter(|token| !token.is_empty()) {
        let items;
        (items, next) = page(Some(&token))?;
        all.extend(items);
        if !used.insert(token) {
            return Err(Error::new(ErrorKind::Unreadable, "The server gives the same page again and again."));
        }
    }
    Ok(all)
}

/// The single path segments that stand between `prefix` and `suffix` in the names of `objects`.
pub(super) fn names_between(objects: &[Listed], prefix: &str, suffix: &str) -> Vec<String> {
    let names = objects.iter().filter_map(|object| object.name.strip_prefix(prefix)?.strip_suffix(suffix));
    names.filter(|name| !name.contains('/')).map(str::to_owned).collect()
}

/// Joins the parts of an object's name as Terraform does: without empty or `.` segments, and with `..` applied.
pub(super) fn join_name(parts: &[&str]) -> String {
    let mut segments = Vec::new();
    for segment in parts.iter().flat_map(|part| part.split('/')) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// Parses the address of a server, which `setting` gave. It may leave out `https://`.
pub(super) fn server_url(setting: &str, address: &str) -> Result<url::Url, Error> {
    let scheme = if address.contains("://") { "" } else { "https://" };
    let url =
        url::Url::parse(&format!("{scheme}{address}")).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::configuration(format!("The address given as {setting} is not an HTTP or HTTPS URL.")))
}

/// One spelling for a URL's host and port. It leaves out the scheme, since one server often answers to both.
pub(super) fn authority(url: &url::Url) -> String {
    let host = match url.host_str().unwrap_or_default().trim_end_matches('.') {
        "127.0.0.1" | "[::1]" => "localhost",
        host => host,
    };
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}
