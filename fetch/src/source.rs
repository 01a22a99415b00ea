//! The spellings of a module's `source`.

use url::form_urlencoded;

use crate::{Error, Result};

pub(crate) const DEFAULT_REGISTRY: &str = "registry.terraform.io";
pub(crate) const TOFU_REGISTRY: &str = "registry.opentofu.org";

/// A source that is not a relative path. Spellings that Terraform treats as one are equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub(crate) package: Package,
    /// The module's folder within the package, cleaned; empty for its top.
    pub(crate) subfolder: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Package {
    /// `path` is `namespace/name/system`.
    Registry {
        host: String,
        path: String,
    },
    Git {
        remote: Remote,
        reference: Option<String>,
    },
    /// An archive, or a page that names the real source.
    Web(String),
    /// The URL of an archive in a bucket, or of a prefix.
    Bucket(BucketKind, String),
    /// An absolute path.
    Folder(String),
    Unsupported {
        kind: String,
        address: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BucketKind {
    S3,
    Gcs,
}

/// A git repository.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Remote {
    /// A URL or an absolute path.
    pub url: String,
    /// In base 64.
    pub ssh_key: Option<String>,
}

impl Source {
    /// Whether `text` names a folder relative to the calling module.
    pub fn is_local(text: &str) -> bool {
        ["./", "../", ".\\", "..\\"].iter().any(|prefix| text.starts_with(prefix))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let (forced, address) = match address.split_once("::") {
            Some((kind, rest)) if kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) => (Some(kind), rest),
            _ => (None, address),
        };
        let after_scheme = address.find("://").map_or(0, |at| at + 3);
        let (address, subfolder) = match address[after_scheme..].find("//") {
            Some(at) => address.split_at(after_scheme + at),
            None => (address, ""),
        };
        let invalid = || {
            Error::new(format!(
                "{:?} is not a registry address, a git or web address, or a path. A relative path starts with ./ or ../.",
                without_secrets(text)
            ))
        };
        let (package, inner) = detect(forced, address, query).ok_or_else(invalid)?;
        Ok(Self { package, subfolder: clean_subfolder(&[inner, subfolder])? })
    }

    /// Like [`Self::parse`], with another host for a registry address that names none.
    pub fn parse_for(registry: &str, text: &str) -> Result<Self> {
        let mut source = Self::parse(text)?;
        if let Package::Registry { host, .. } = &mut source.package
            && !text.split('/').next().is_some_and(|first| first.contains('.'))
        {
            registry.clone_into(host);
        }
        Ok(source)
    }

    /// `text` with no user or password, and of its query only what picks the version.
    pub fn without_credentials(text: &str) -> String {
        match version_parameter(text) {
            Some((name, version)) => format!("{}?{name}={version}", without_secrets(text)),
            None => without_secrets(text),
        }
    }

    /// The `ref` of a git address, or the `version` of Terragrunt's address for a registry.
    pub fn pinned_version(text: &str) -> Option<&str> {
        version_parameter(text).map(|(_, version)| version)
    }

    /// Only a registry address takes a `version`.
    pub fn is_registry(&self) -> bool {
        matches!(self.package, Package::Registry { .. })
    }
}

impl Package {
    /// What a mirror is looked up by: the host and path, however they were spelled.
    pub fn identity(&self) -> Option<String> {
        match self {
            Package::Registry { host, path } if host == TOFU_REGISTRY => {
                Some(format!("{DEFAULT_REGISTRY}/{path}").to_lowercase())
            }
            Package::Registry { host, path } => Some(format!("{host}/{path}").to_lowercase()),
            Package::Git { remote, .. } => Some(url_identity(&remote.url)),
            _ => None,
        }
    }
}

pub(crate) fn url_identity(url: &str) -> String {
    let url = without_secrets(url);
    let path = url.split_once("://").map_or(url.as_str(), |(_, rest)| rest).trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).to_lowercase()
}

fn version_parameter(text: &str) -> Option<(&str, &str)> {
    let parameters = text.split_once('?')?.1.split('&');
    parameters.filter_map(|parameter| parameter.split_once('=')).find(|(name, _)| matches!(*name, "ref" | "version"))
}

/// `address` with neither its user and password nor its query, for messages.
pub(crate) fn without_secrets(address: &str) -> String {
    let address = address.split_once('?').map_or(address, |(before, _)| before);
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    format!("{scheme}://{}", rest.rsplit_once('@').filter(|(user, _)| is_user(user)).map_or(rest, |(_, rest)| rest))
}

/// Another program's `message` on one line, with no secret in the addresses that it quotes.
pub(crate) fn scrub(message: &str) -> String {
    let clean = |word: &str| if word.contains("://") { without_secrets(word) } else { word.to_owned() };
    message.split_whitespace().map(clean).collect::<Vec<_>>().join(" ")
}

/// Whether the text before an `@` is a user and password, rather than a host and the start of a path.
fn is_user(text: &str) -> bool {
    text.split_once('/')
        .is_none_or(|(first, _)| first.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err()))
}

fn clean_subfolder(parts: &[&str]) -> Result<String> {
    let mut names = Vec::new();
    for name in parts.iter().flat_map(|part| part.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.pop().is_some() => {}
            ".." => return Err(Error::new("The folder after // leads out of the module's package.")),
            _ => names.push(name),
        }
    }
    Ok(names.join("/"))
}

/// The package, and the folder inside it that a shorthand address goes on to name.
fn detect<'a>(forced: Option<&str>, address: &'a str, query: &str) -> Option<(Package, &'a str)> {
    if address.starts_with('-') || address.contains(char::is_control) {
        return None;
    }
    let whole = || if query.is_empty() { address.to_owned() } else { format!("{address}?{query}") };
    let unsupported = |kind: &str| Package::Unsupported { kind: kind.to_owned(), address: whole() };
    let scheme = address.split_once("://").map(|(scheme, _)| scheme);
    let package = match (forced, scheme) {
        (None | Some("git"), None)
            if ["github.com/", "bitbucket.org/"].iter().any(|host| address.starts_with(host)) =>
        {
            let mut parts = address.splitn(4, '/');
            let host = parts.next()?;
            let owner = parts.next()?;
            let name = parts.next()?;
            let url = format!("https://{host}/{owner}/{}.git", name.strip_suffix(".git").unwrap_or(name));
            return Some((git(url, query), parts.next().unwrap_or_default()));
        }
        (Some("git"), None) if address.starts_with('/') => git(format!("file://{address}"), query),
        (Some("git"), None) => git(ssh_url(address)?, query),
        (Some("git"), Some(_)) | (None, Some("git")) => git(address.to_owned(), query),
        (None | Some("http" | "https"), Some("http" | "https")) => Package::Web(whole()),
        (None | Some("file"), Some("file")) => Package::Folder(address.strip_prefix("file://")?.to_owned()),
        (None | Some("file"), None) if address.starts_with('/') => Package::Folder(address.to_owned()),
        (Some("s3"), Some("http" | "https")) => Package::Bucket(BucketKind::S3, whole()),
        (Some("gcs"), Some("http" | "https")) => Package::Bucket(BucketKind::Gcs, whole()),
        (None | Some("s3"), None) if address.contains(".amazonaws.com/") && !address.starts_with("git@") => {
            Package::Bucket(BucketKind::S3, format!("https://{}", whole()))
        }
        (None | Some("gcs"), None) if address.contains(".googleapis.com/") && !address.starts_with("git@") => {
            Package::Bucket(BucketKind::Gcs, format!("https://{}", whole()))
        }
        (Some(kind), _) | (None, Some(kind)) => unsupported(kind),
        (None, None) if address.starts_with("git@") => git(ssh_url(address)?, query),
        (None, None) => registry(address).filter(|_| query.is_empty())?,
    };
    Some((package, ""))
}

/// `depth` is passed over: one commit is all that is ever fetched.
fn git(url: String, query: &str) -> Package {
    let parameter = |name: &str| {
        let (_, value) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name)?;
        // Neither a ref nor base 64 holds a space, so one was written as `+`.
        Some(value.replace(' ', "+")).filter(|value| !value.is_empty())
    };
    Package::Git { remote: Remote { url, ssh_key: parameter("sshkey") }, reference: parameter("ref") }
}

/// The URL for `user@host:path`.
fn ssh_url(address: &str) -> Option<String> {
    let (host, path) = address.split_once(':').filter(|(host, _)| host.contains('@') && !host.contains('/'))?;
    Some(format!("ssh://{host}/{}", path.trim_start_matches('/')))
}

fn registry(address: &str) -> Option<Package> {
    let is_name = |name: &str| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        name.starts_with(is_edge) && name.ends_with(is_edge) && name.chars().all(|c| is_edge(c) || "-_".contains(c))
    };
    let (host, namespace, name, system) = match *address.split('/').collect::<Vec<_>>() {
        [namespace, name, system] => (DEFAULT_REGISTRY, namespace, name, system),
        [host, namespace, name, system] if host.contains('.') => (host, namespace, name, system),
        _ => return None,
    };
    let is_valid = is_name(namespace)
        && is_name(name)
        && !system.is_empty()
        && system.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        && host.starts_with(char::is_alphanumeric)
        && host.chars().all(|c| c.is_alphanumeric() || ".-:".contains(c));
    is_valid.then(|| Package::Registry { host: host.to_lowercase(), path: format!("{namespace}/{name}/{system}") })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(text: &str) -> String {
        let Ok(Source { package, subfolder }) = Source::parse(text) else { return "invalid".to_owned() };
        let package = match package {
            Package::Registry { host, path } => format!("registry {host} {path}"),
            Package::Git { remote, reference } => {
                format!("git {} {}", remote.url, reference.as_deref().unwrap_or("HEAD"))
            }
            Package::Web(url) => format!("web {url}"),
            Package::Bucket(kind, url) => format!("{kind:?} {url}"),
            Package::Folder(path) => format!("folder {path}"),
            Package::Unsupported { kind, .. } => format!("unsupported {kind}"),
        };
        format!("{package} {subfolder}").trim_end().to_owned()
    }

    #[test]
    fn every_spelling_is_understood() {
        for (text, expected) in [
            ("acme/vpc/aws//modules/./a", "registry registry.terraform.io acme/vpc/aws modules/a"),
            ("App.Example.com:8443/acme/vpc/aws", "registry app.example.com:8443 acme/vpc/aws"),
            ("github.com/acme/vpc?ref=v1+a", "git https://github.com/acme/vpc.git v1+a"),
            ("github.com/acme/vpc.git/a//b?depth=1&ref=x%2Fy", "git https://github.com/acme/vpc.git x/y a/b"),
            ("bitbucket.org/acme/vpc", "git https://bitbucket.org/acme/vpc.git HEAD"),
            ("git@github.com:acme/vpc.git//a?ref=main", "git ssh://git@github.com/acme/vpc.git main a"),
            ("git::me@example.com:vpc.git", "git ssh://me@example.com/vpc.git HEAD"),
            ("git::https://example.com/vpc//a?ref=b//c", "git https://example.com/vpc b//c a"),
            ("git::file:///srv/vpc//a", "git file:///srv/vpc HEAD a"),
            ("git::/srv/vpc", "git file:///srv/vpc HEAD"),
            ("https://example.com/vpc.zip//a?token=x", "web https://example.com/vpc.zip?token=x a"),
            ("/srv/vpc//a", "folder /srv/vpc a"),
            ("hg::http://example.com/vpc", "unsupported hg"),
            ("bucket.s3.amazonaws.com/vpc.zip", "S3 https://bucket.s3.amazonaws.com/vpc.zip"),
            ("s3::http://minio.test/b/vpc//a?region=x", "S3 http://minio.test/b/vpc?region=x a"),
            ("www.googleapis.com/storage/v1/b/vpc", "Gcs https://www.googleapis.com/storage/v1/b/vpc"),
            ("modules/vpc", "invalid"),
            ("github.com/acme", "invalid"),
            ("acme/vpc/aws//../a", "invalid"),
            ("git::--upload-pack=x", "invalid"),
            ("git::ext::sh -c true", "invalid"),
            ("", "invalid"),
        ] {
            assert_eq!(describe(text), expected, "{text}");
        }
    }

    #[test]
    fn messages_lose_passwords_and_queries() {
        assert_eq!(without_secrets("git::https://me:p@ss@example.com/a?sshkey=k"), "git::https://example.com/a");
        assert_eq!(without_secrets("https://me:pa/ss@example.com/a"), "https://example.com/a");
        assert_eq!(without_secrets("https://example.com:8443/@a"), "https://example.com:8443/@a");
    }
}
