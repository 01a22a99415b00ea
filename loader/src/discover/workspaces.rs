//! A root folder's workspaces, and its settings in each.

use tfwave_core::diagnostic::{Code, Diagnostic};

use super::walk::Candidate;
use crate::config::{Captures, Entry, NamePattern, Settings, UNKNOWN_WORKSPACE, fill};
use crate::disk::Folder;
use crate::load::Repository;
use crate::root::WorkspaceChoice;

const DEFAULT: &str = "default";

pub(super) struct Workspace {
    pub name: String,
    pub choice: WorkspaceChoice,
    pub settings: Settings,
    pub error: Option<Diagnostic>,
}

/// Asks the backend of a root, whose workspace is unknown, for the workspaces that it has.
pub(super) type List<'l> = &'l dyn Fn(Workspace) -> Result<Vec<String>, Box<Diagnostic>>;

/// An entry of `tfwave.toml` as it applies to one folder.
struct Match<'m> {
    entry: &'m Entry,
    captures: Captures,
    top: &'m str,
    /// If it lists neither these nor `patterns`, it applies in any workspace.
    names: Vec<String>,
    patterns: Vec<NamePattern>,
}

impl<'m> Match<'m> {
    fn new(entry: &'m Entry, captures: Captures, top: &'m str) -> Self {
        let listed: Vec<String> = match &entry.workspaces {
            Some(texts) => texts.iter().map(|text| fill(text, |name| captured(&captures, name))).collect(),
            None => Vec::from_iter(captured(&captures, "workspace").map(str::to_owned)),
        };
        let patterns = listed.iter().filter_map(|text| NamePattern::new(text)).collect();
        let names = listed.into_iter().filter(|text| NamePattern::new(text).is_none()).collect();
        Self { entry, captures, top, names, patterns }
    }

    fn has_pattern_for(&self, workspace: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(workspace))
    }

    /// `workspace` is `None` for any that a pattern may match.
    fn applies_in(&self, workspace: Option<&str>) -> bool {
        match workspace {
            _ if self.names.is_empty() && self.patterns.is_empty() => true,
            Some(name) => self.names.iter().any(|own| own == name) || self.has_pattern_for(name),
            None => !self.patterns.is_empty(),
        }
    }

    fn fill(&self, text: &str, workspace: Option<&str>) -> String {
        fill(text, |name| match name {
            "workspace" => Some(workspace.unwrap_or(UNKNOWN_WORKSPACE)),
            _ => captured(&self.captures, name).or((name == "top").then_some(self.top)),
        })
    }
}

fn captured<'c>(captures: &'c Captures, wanted: &str) -> Option<&'c str> {
    captures.iter().find(|(name, _)| name == wanted).map(|(_, text)| text.as_str())
}

/// What `tfwave.toml` says of one folder.
pub(super) struct Entries<'e> {
    repository: &'e Repository,
    folder: &'e Folder,
    /// A folder that is named is a root whatever the entries say.
    is_named: bool,
    /// In the order of the file.
    matches: Vec<Match<'e>>,
}

impl<'e> Entries<'e> {
    pub fn of(repository: &'e Repository, candidate: &'e Candidate) -> Self {
        let config = &repository.config;
        let top = config.folder.as_deref().and_then(|folder| folder.to_str()).unwrap_or_default();
        let roots = candidate.entries.iter().map(|(entry, captures)| (&config.roots[*entry].1, captures.clone()));
        let settings =
            config.settings_at(&candidate.folder.path).map(|(entry, captures)| (&config.settings[entry].1, captures));
        let mut matches: Vec<_> =
            roots.chain(settings).map(|(entry, captures)| Match::new(entry, captures, top)).collect();
        matches.sort_by_key(|each| each.entry.pattern.span().start);
        Self { repository, folder: &candidate.folder, is_named: candidate.depth == 0, matches }
    }

    pub fn list_workspaces(&self) -> bool {
        self.matches.iter().any(|each| !each.names.is_empty() || !each.patterns.is_empty())
    }

    /// The workspaces to work in. If the patterns give none, or cannot be looked up, an unknown one stands for them.
    pub fn workspaces(&self, chosen: Option<&str>, list: Option<List<'_>>) -> Vec<Workspace> {
        let mut names: Vec<String> = self.matches.iter().flat_map(|each| each.names.clone()).collect();
        let is_matched = |name: &str| self.matches.iter().any(|each| each.has_pattern_for(name));
        match chosen {
            Some(name) if self.is_named || !self.list_workspaces() || names.iter().any(|own| own == name) => {
                return Vec::from_iter(self.workspace(Some(name)));
            }
            Some(name) if !is_matched(name) => return Vec::new(),
            Some(name) if list.is_none() => return Vec::from_iter(self.workspace(Some(name))),
            Some(_) => names.clear(),
            None if !self.list_workspaces() => return Vec::from_iter(self.selected()),
            None => {}
        }
        let mut unknown = self.workspace(None).filter(|_| self.matches.iter().any(|each| !each.patterns.is_empty()));
        if let Some((list, probe)) = list.filter(|_| unknown.is_some()).zip(self.workspace(None)) {
            match list(probe) {
                Ok(mut existing) => {
                    existing.retain(|name| is_matched(name) && chosen.is_none_or(|chosen| chosen == name));
                    unknown = unknown.filter(|_| existing.is_empty() && names.is_empty() && chosen.is_none());
                    names.extend(existing);
                }
                Err(error) => {
                    unknown = unknown.map(|unknown| Workspace { error: Some(*error), ..unknown });
                    names.retain(|name| name != DEFAULT);
                }
            }
        }
        names.sort_unstable();
        names.dedup();
        let unknown = unknown.filter(|unknown| !names.contains(&unknown.name));
        names.iter().filter_map(|name| self.workspace(Some(name))).chain(unknown).collect()
    }

    /// `None` if `skip_if_exists` leaves it out.
    fn workspace(&self, name: Option<&str>) -> Option<Workspace> {
        let mut settings = Settings::default();
        for each in self.matches.iter().filter(|each| each.applies_in(name)) {
            let marker = each.entry.skip_if_exists.as_ref().map(|path| self.folder.path.join(each.fill(path, name)));
            if !self.is_named && marker.as_ref().is_some_and(|marker| self.repository.disk.exists(marker)) {
                return None;
            }
            settings.markers.extend(marker);
            settings.add(each.entry, &|text| each.fill(text, name));
        }
        let choice = if name.is_some() { WorkspaceChoice::Chosen } else { WorkspaceChoice::Unknown };
        let error = name.and_then(|name| invalid_name(name).or_else(|| contradiction(name, &settings)));
        Some(Workspace { name: name.unwrap_or(DEFAULT).to_owned(), choice, settings, error })
    }

    /// The choice of the last `terraform workspace select`, or else `default`.
    fn selected(&self) -> Option<Workspace> {
        let file = self.repository.data_folder(self.folder).map(|data| data.join("environment"));
        let file = file.filter(|file| self.repository.disk.exists(&self.folder.path.join(file)));
        let text = file.map(|file| self.folder.read_text(&file.to_string_lossy())).transpose();
        let name = text.iter().flatten().next().map_or("", |text| text.trim_start_matches('\u{feff}').trim());
        let workspace = self.workspace(Some(if name.is_empty() { DEFAULT } else { name }))?;
        let choice = if name.is_empty() || name == DEFAULT { WorkspaceChoice::Implied } else { workspace.choice };
        Some(Workspace { choice, error: text.err().map(|error| *error).or(workspace.error), ..workspace })
    }
}

/// A name becomes part of paths and URLs, so it must need no escaping.
pub(super) fn invalid_name(name: &str) -> Option<Diagnostic> {
    let is_valid = !matches!(name, "" | "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~$&+=:@".contains(&byte));
    let detail = || format!("{name:?} cannot name a workspace. Use letters, digits, dashes and underscores.");
    (!is_valid).then(|| Diagnostic::error(Code::InvalidWorkspaceName, detail()))
}

/// Terraform would obey a `TF_WORKSPACE` in the root's environment.
fn contradiction(name: &str, settings: &Settings) -> Option<Diagnostic> {
    let other = settings.env.get("TF_WORKSPACE").filter(|other| !other.is_empty() && *other != name)?;
    let detail = format!(
        "This root is in the workspace {name}, but its env in tfwave.toml sets TF_WORKSPACE to {other}. Use the key \
         `workspaces` instead."
    );
    Some(Diagnostic::error(Code::ConflictingWorkspaces, detail))
}
