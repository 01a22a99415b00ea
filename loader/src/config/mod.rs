//! `tfwave.toml`.

mod drift;
mod limits;
mod pattern;
mod settings;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use drift::DriftIgnore;
pub use pattern::FolderPattern;
pub(crate) use pattern::{Captures, NamePattern, Pattern, Progress};
use serde::Deserialize;
pub use settings::Settings;
pub(crate) use settings::{Entry, UNKNOWN_WORKSPACE, fill, needs_workspace, to_value};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::ir::Dialect;
use tfwave_core::limits::Limits;
use tfwave_core::mishap::Mishap;
use tfwave_fetch::module::Mirrors;
use toml::Spanned;

use crate::disk::{Disk, place_after};

const FILE_NAME: &str = "tfwave.toml";

#[derive(Default)]
pub struct Config {
    pub drift_ignores: Vec<DriftIgnore>,
    pub limits: Limits,
    /// The folder of Rego policies.
    pub policy: Option<PathBuf>,
    pub(crate) engine: Option<Dialect>,
    pub(crate) excludes: Vec<Pattern>,
    pub(crate) roots: Vec<(Pattern, Entry)>,
    pub(crate) settings: Vec<(Pattern, Entry)>,
    pub(crate) mirrors: Mirrors,
    /// The folder of the file, if there is one.
    pub(crate) folder: Option<PathBuf>,
    /// The file, and each place where one would have been read instead.
    pub paths: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    engine: Option<Dialect>,
    exclude: Vec<Spanned<String>>,
    roots: Vec<Entry>,
    settings: Vec<Entry>,
    module_mirrors: BTreeMap<String, Spanned<String>>,
    drift: drift::Table,
    limits: limits::Table,
    policy: Option<PathBuf>,
}

/// What is wrong, and at which byte.
type Mistake = (String, usize);

impl Config {
    /// Reads `named`, or else the nearest file at or above `current_folder`.
    pub(crate) fn find(disk: &Disk, current_folder: &Path, named: Option<&Path>) -> Result<Self, Box<Diagnostic>> {
        let mut paths = Vec::from_iter(named.map(|path| current_folder.join(path)));
        let nearest = || {
            let mut above =
                current_folder.ancestors().map(|folder| folder.join(FILE_NAME)).inspect(|it| paths.push(it.clone()));
            above.find(|path| disk.has_entry(path))
        };
        let Some(path) = named.map(|path| current_folder.join(path)).or_else(nearest) else {
            return Ok(Self { paths, ..Self::default() });
        };
        let name = pathdiff::diff_paths(&path, current_folder).unwrap_or_default().to_string_lossy().into_owned();
        let text = disk.read_text(&path, &name)?;
        let base = path.parent().and_then(|folder| disk.canonical(folder).ok()).unwrap_or_default();
        Self::parse(&text, &base).map(|config| Self { folder: Some(base), paths, ..config }).map_err(|(message, at)| {
            let place = place_after(&name, &text[..text.floor_char_boundary(at)]);
            let detail = format!("In {name}: {}.", message.trim_end().trim_end_matches('.'));
            Diagnostic::error(Code::InvalidTfwaveToml, Mishap::explain(detail, &text, at)).at(place).into()
        })
    }

    /// The `[[settings]]` entries that match `folder`, by position.
    pub(crate) fn settings_at(&self, folder: &Path) -> impl Iterator<Item = (usize, Captures)> + use<> {
        let progress = Progress::at(self.settings.iter().map(|(pattern, _)| pattern), folder);
        progress.matches().map(|(entry, captures)| (entry, captures.clone())).collect::<Vec<_>>().into_iter()
    }

    /// The file that was read, if there is one.
    pub fn file(&self) -> Option<&Path> {
        self.folder.as_ref().and(self.paths.last()).map(PathBuf::as_path)
    }

    fn parse(text: &str, base: &Path) -> Result<Self, Mistake> {
        let document: Document = toml::from_str(text)
            .map_err(|error| (error.message().to_owned(), error.span().unwrap_or_default().start))?;
        let pattern =
            |text: &Spanned<String>| Pattern::new(base, text.get_ref()).map_err(|error| (error, text.span().start));
        let excludes = document.exclude.iter().map(pattern).collect::<Result<_, _>>()?;
        let limits = limits::parse(&document.limits)?;
        let engine = document.engine;
        let mut config =
            Self { drift_ignores: drift::parse(document.drift, base)?, limits, engine, excludes, ..Self::default() };
        config.policy = document.policy.map(|folder| base.join(folder));
        let checked = |entry: Entry| {
            let pattern = pattern(&entry.pattern)?;
            check_entry(&pattern, &entry).map_err(|message| (message, entry.pattern.span().start))?;
            Ok((pattern, entry))
        };
        config.roots = document.roots.into_iter().map(checked).collect::<Result<_, Mistake>>()?;
        config.settings = document.settings.into_iter().map(checked).collect::<Result<_, Mistake>>()?;
        for (address, repository) in &document.module_mirrors {
            let inserted = config.mirrors.insert(address, repository.get_ref(), base);
            inserted.map_err(|error| (error.to_string(), repository.span().start))?;
        }
        Ok(config)
    }
}

/// A misspelled placeholder in a state's key would make a root look new, so none may be left unfilled.
fn check_entry(pattern: &Pattern, entry: &Entry) -> Result<(), String> {
    if entry.workspaces.as_ref().is_some_and(Vec::is_empty) {
        return Err("this entry's list of workspaces is empty".to_owned());
    }
    let unknown = RefCell::new(None);
    let check = |text: &str, is_value: bool| {
        fill(text, |name| {
            if !(pattern.captures(name) || (is_value && matches!(name, "workspace" | "top"))) {
                unknown.replace(Some(name.to_owned()));
            }
            None
        })
    };
    Settings::default().add(entry, &|text| check(text, true));
    entry.skip_if_exists.iter().for_each(|text| drop(check(text, true)));
    entry.workspaces.iter().flatten().for_each(|text| drop(check(text, false)));
    unknown.into_inner().map_or(Ok(()), |name| {
        Err(format!(
            "this entry uses {{{name}}}, which its match does not capture. For the text itself, write {{{{{name}}}}}"
        ))
    })
}
