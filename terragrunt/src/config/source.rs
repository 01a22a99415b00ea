//! `terraform.source`, and the folder that Terragrunt would copy it to.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use path_clean::PathClean;
use sha1::{Digest, Sha1};
use tfwave_core::diagnostic::Place;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use super::Config;
use super::block::Block;
use crate::environment::{DOWNLOAD_FOLDER, SOURCE_MAP};
use crate::error::Checked;
use crate::names::CACHE_FOLDER;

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
    pub(crate) fn parse_local(unit: &Path, text: &str) -> Option<Self> {
        let path = text.strip_prefix("file://").unwrap_or(text);
        let is_path =
            path.starts_with(['.', '/']) || Source::parse(path).map_or(!path.contains(':'), |it| it.is_registry());
        let (package, subfolder) = path.split_once("//").unwrap_or((path, ""));
        is_path.then(|| Self::local(unit.join(package).clean(), subfolder.trim_matches('/')))
    }

    /// Where the top of the package is copied to, if the root module is copied to `working_folder`.
    pub fn top_of<'p>(&self, working_folder: &'p Path) -> &'p Path {
        working_folder.ancestors().nth(self.subfolder.iter().count()).unwrap_or(working_folder)
    }

    /// The source `text` of `block`, whose relative paths start at `folder`.
    pub(crate) fn parse(block: &Block<'_, '_>, folder: &Path, text: &str) -> Checked<Self> {
        let mapped = mapped(text, &SOURCE_MAP.pairs(block.environment())?);
        let text = mapped.as_deref().unwrap_or(text);
        let mut origin = Self::parse_local(folder, text).map_or_else(|| Self::parse_remote(block, folder, text), Ok)?;
        origin.subfolder = origin.subfolder.clean().components().filter(|part| part.as_os_str() != ".").collect();
        if origin.subfolder.starts_with("..") {
            return Err(block.invalid("source", "leads out of its package after the //"));
        }
        Ok(origin)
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
        let (package, subfolder) = split_subfolder(address);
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

/// The package, and the rest from its `//` on.
fn split_subfolder(address: &str) -> (&str, &str) {
    let after_scheme = address.find("://").map_or(0, |at| at + 3);
    address.split_at(address[after_scheme..].find("//").map_or(address.len(), |at| after_scheme + at))
}

/// The source that takes the place of `text`, if `map` has its package.
fn mapped(text: &str, map: &[(&str, &str)]) -> Option<String> {
    let (package, subfolder) = split_subfolder(text.split('?').next()?);
    let (_, replacement) = map.iter().find(|(from, _)| *from == package)?;
    // Without a subfolder, Terragrunt looks for one that is named after the repository.
    let named_after = package.rsplit('/').next()?.split('.').next();
    let subfolder = Some(subfolder.trim_matches('/')).filter(|it| !it.is_empty()).or(named_after)?;
    let (address, query) = replacement.split_at(replacement.find("?ref=").unwrap_or(replacement.len()));
    Some(format!("{}//{subfolder}{query}", address.trim_end_matches('/')))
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
    /// `terraform.source` as it is written, and where.
    pub fn written_source(&self) -> Checked<Option<(String, Place)>> {
        let Some(block) = self.block("terraform")? else { return Ok(None) };
        Ok(block.text("source")?.filter(|text| !text.is_empty()).map(|text| (text.to_owned(), block.place("source"))))
    }

    pub fn origin(&self) -> Checked<Origin> {
        let Some(block) = self.block("terraform")? else { return Ok(Origin::local(self.folder().to_owned(), "")) };
        Origin::parse(&block, self.folder(), block.text("source")?.filter(|text| !text.is_empty()).unwrap_or("."))
    }

    /// Where Terragrunt would run Terraform. It is `path.cwd`, and where a local state lies.
    pub fn working_folder(&self, origin: &Origin) -> Checked<PathBuf> {
        let cache = match DOWNLOAD_FOLDER.get(&self.reading.repository.environment) {
            Some(folder) => folder,
            None => Block::top(self, &self.merged())
                .text("download_dir")?
                .filter(|it| !it.is_empty())
                .unwrap_or(CACHE_FOLDER),
        };
        let digest = |text: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(text));
        let unit = digest(self.folder().as_os_str().as_encoded_bytes());
        Ok(self.folder().join(cache).join(unit).join(digest(origin.url.as_bytes())).join(&origin.subfolder).clean())
    }
}
