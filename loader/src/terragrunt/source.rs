//! `terraform.source`, and the folder that Terragrunt would copy it to.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use path_clean::PathClean;
use sha1::{Digest, Sha1};
use tfwave_core::diagnostic::Place;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use super::block::Block;
use super::{Checked, Config};

/// Where a unit's Terraform files come from.
pub(crate) struct Origin {
    pub package: Package,
    /// What follows `//`.
    pub subfolder: PathBuf,
    /// The address that Terragrunt names its copy after.
    url: String,
}

pub(crate) enum Package {
    Local(PathBuf),
    Remote(Box<((Source, Constraints), Place)>),
}

impl Origin {
    fn local(package: PathBuf, subfolder: &str) -> Self {
        Self {
            url: format!("file://{}", package.display()),
            package: Package::Local(package),
            subfolder: subfolder.into(),
        }
    }

    /// The folder that `text` names from `unit`, if it is a path.
    pub(super) fn parse_local(unit: &Path, text: &str) -> Option<Self> {
        let path = text.strip_prefix("file://").unwrap_or(text);
        let is_path =
            path.starts_with(['.', '/']) || Source::parse(path).map_or(!path.contains(':'), |it| it.is_registry());
        let (package, subfolder) = path.split_once("//").unwrap_or((path, ""));
        is_path.then(|| Self::local(unit.join(package).clean(), subfolder.trim_matches('/')))
    }

    fn parse_remote(block: &Block<'_, '_>, unit: &Path, text: &str) -> Checked<Self> {
        if let Some(relative) = text.strip_prefix("git::").filter(|path| path.starts_with('.')) {
            let (path, rest) = relative.split_at(relative.find("//").or(relative.find('?')).unwrap_or(relative.len()));
            return Self::parse_remote(
                block,
                unit,
                &format!("git::file://{}{rest}", unit.join(path).clean().display()),
            );
        }
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let after_scheme = address.find("://").map_or(0, |at| at + 3);
        let (package, subfolder) =
            address.split_at(address[after_scheme..].find("//").map_or(address.len(), |at| after_scheme + at));
        let wanted = match package.strip_prefix("tfr://") {
            Some(module) => {
                let version = query.split('&').find_map(|parameter| parameter.strip_prefix("version="));
                let version = version.ok_or_else(|| block.invalid("source", "needs a ?version="))?;
                Source::parse(module.trim_start_matches('/'))
                    .and_then(|source| Ok((source, Constraints::parse(version)?)))
            }
            None => Source::parse(&format!("{package}{}", &text[address.len()..]))
                .map(|source| (source, Constraints::default())),
        };
        let wanted = wanted.map_err(|error| {
            block.invalid("source", &format!("is wrong: {}", error.to_string().trim_end_matches('.')))
        })?;
        Ok(Self {
            package: Package::Remote(Box::new((wanted, block.place("source")))),
            subfolder: subfolder.trim_matches('/').into(),
            url: canonical_url(package),
        })
    }
}

/// Spells out the two shorthands for a git repository.
fn canonical_url(address: &str) -> String {
    let bare = address.strip_prefix("git::").unwrap_or(address);
    match bare.strip_prefix("https://").filter(|_| bare == address).unwrap_or(bare) {
        path if path.starts_with("github.com/") => format!("git::https://{}.git", path.trim_end_matches(".git")),
        path if path.starts_with("git@") => format!("git::ssh://{}", path.replacen(':', "/", 1)),
        _ => address.to_owned(),
    }
}

impl Config<'_, '_> {
    pub fn origin(&self) -> Checked<Origin> {
        let Some(block) = self.block("terraform")? else { return Ok(Origin::local(self.folder().to_owned(), "")) };
        let text = block.text("source")?.filter(|text| !text.is_empty()).unwrap_or(".");
        let mut origin = Origin::parse_local(self.folder(), text)
            .map_or_else(|| Origin::parse_remote(&block, self.folder(), text), Ok)?;
        origin.subfolder = origin.subfolder.clean().components().filter(|part| part.as_os_str() != ".").collect();
        if origin.subfolder.starts_with("..") {
            return Err(block.invalid("source", "leads out of its package after the //"));
        }
        Ok(origin)
    }

    /// Where Terragrunt would run Terraform. It is `path.cwd`, and where a local state lies.
    pub fn working_folder(&self, origin: &Origin) -> Checked<PathBuf> {
        let cache = match self.reading.repository.environment.get("TG_DOWNLOAD_DIR") {
            Some(folder) => folder,
            None => Block::top(self, &self.merged()).text("download_dir")?.unwrap_or(".terragrunt-cache"),
        };
        let digest = |text: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(text));
        let unit = digest(self.folder().as_os_str().as_encoded_bytes());
        Ok(self.folder().join(cache).join(unit).join(digest(origin.url.as_bytes())).join(&origin.subfolder).clean())
    }
}
