//! Telling whether two backend configurations name one state, with no credentials and no request.

use std::path::{Path, PathBuf};

use path_clean::PathClean;
use tfwave_core::value::{Number, Value};

use crate::Repository;

const DEFAULT_WORKSPACE: &str = "default";

/// Where a state is kept. A part that is unknown, or that is left for `terraform init` to supply, is `None`.
#[derive(Clone, Debug, Default)]
pub(crate) struct StateName {
    backend: Option<String>,
    /// The account and the bucket, or their like.
    store: [Option<String>; 2],
    pub name: Option<String>,
    /// A local state's path as it is written, through any links.
    pub file: Option<PathBuf>,
}

impl StateName {
    /// `config` is an object of settings, any of which may be unknown. Local paths start at `folder`.
    pub fn new(
        repository: &Repository,
        folder: &Path,
        backend: &str,
        config: Value<'_>,
        workspace: Option<&str>,
    ) -> Self {
        let get = |name| text(config, name, None);
        let or = |name, default| text(config, name, Some(default));
        let by_workspace = |default: Option<String>, named: &dyn Fn(&str) -> Option<String>| match workspace? {
            "" | DEFAULT_WORKSPACE => default,
            workspace => named(workspace),
        };
        let (mut store, mut file) = ([None, None], None);
        let name = match backend {
            "local" => {
                let named = |workspace: &str| {
                    Some(format!("{}/{workspace}/terraform.tfstate", or("workspace_dir", "terraform.tfstate.d")?))
                };
                file = by_workspace(or("path", "terraform.tfstate"), &named).map(|path| folder.join(path));
                file.as_ref()
                    .and_then(|path| repository.links.real(path).ok())
                    .map(|path| path.to_string_lossy().into())
            }
            "s3" => {
                store[0] = get("bucket");
                by_workspace(get("key"), &|workspace| {
                    Some(joined(&[&or("workspace_key_prefix", "env:")?, workspace, &get("key")?]))
                })
            }
            "gcs" => {
                store[0] = get("bucket");
                // Without a bucket either, the prefix is surely given elsewhere too.
                let prefix = if store[0].is_some() { or("prefix", "") } else { get("prefix") };
                prefix.zip(workspace).map(|(prefix, workspace)| joined(&[&prefix, &format!("{workspace}.tfstate")]))
            }
            "azurerm" => {
                store = [get("storage_account_name"), get("container_name")];
                by_workspace(get("key"), &|workspace| Some(format!("{}env:{workspace}", get("key")?)))
            }
            "http" => get("address").map(|url| without_login(&url)),
            "cloud" | "remote" => {
                store = [or("hostname", "app.terraform.io"), get("organization")];
                let workspaces = member(config, "workspaces")
                    .map(|it| it.as_items().and_then(<[_]>::first).map_or(it, |block| *block));
                let get = |name, default| text(workspaces.unwrap_or(Value::EMPTY_OBJECT), name, default);
                match get("name", Some("")) {
                    Some(name) if name.is_empty() => {
                        by_workspace(None, &|workspace| Some(get("prefix", Some(""))? + workspace))
                    }
                    name => name,
                }
            }
            _ => None,
        };
        Self { backend: Some(backend.replace("remote", "cloud")), store, name, file }
    }

    /// False only if the two are known to differ.
    pub fn may_be(&self, other: &Self) -> bool {
        self.parts()
            .into_iter()
            .zip(other.parts())
            .all(|(own, other)| own.zip(other).is_none_or(|(own, other)| own == other))
    }

    fn parts(&self) -> [Option<&String>; 4] {
        [&self.backend, &self.store[0], &self.store[1], &self.name].map(Option::as_ref)
    }
}

fn member<'a>(config: Value<'a>, name: &str) -> Option<Value<'a>> {
    match config.bare() {
        Value::Unknown(_) => Some(Value::DYNAMIC),
        config => config.as_record()?.get(name).map(Value::bare).filter(|value| !value.is_null()),
    }
}

/// `default` stands for a setting that is absent, and never for one that is unknown.
fn text(config: Value<'_>, name: &str, default: Option<&str>) -> Option<String> {
    match member(config, name) {
        None => default.map(str::to_owned),
        Some(value) => value.as_str().map(str::to_owned).or_else(|| Some(Number::of(value)?.to_string())),
    }
}

fn joined(parts: &[&str]) -> String {
    Path::new(parts.join("/").trim_start_matches('/')).clean().to_string_lossy().into_owned()
}

fn without_login(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.split_once('@').filter(|(login, _)| !login.contains('/')).map_or(rest, |(_, rest)| rest).to_owned()
}
