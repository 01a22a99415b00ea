//! A root folder's workspaces, and its settings in each.

use tfwave_core::diagnostic::Diagnostic;

use super::walk::Candidate;
use crate::Repository;
use crate::config::{Captures, Entry, Settings, fill};
use crate::disk::{Folder, read_text};

pub(super) struct Workspace {
    pub name: String,
    /// By a flag or by tfwave.toml.
    pub is_chosen: bool,
    pub settings: Settings,
    pub error: Option<Diagnostic>,
}

/// A `[[roots]]` entry as it applies to one folder.
struct Match<'m> {
    entry: &'m Entry,
    captures: &'m Captures,
    /// `None` if it applies in any workspace.
    workspaces: Option<Vec<String>>,
}

impl<'m> Match<'m> {
    fn new(entry: &'m Entry, captures: &'m Captures) -> Self {
        let listed = (entry.workspaces.as_ref())
            .map(|names| names.iter().map(|text| fill(text, |name| captured(captures, name))).collect());
        let workspaces = listed.or_else(|| captured(captures, "workspace").map(|name| vec![name.to_owned()]));
        Self { entry, captures, workspaces }
    }

    fn applies_in(&self, workspace: &str) -> bool {
        self.workspaces.as_ref().is_none_or(|names| names.iter().any(|name| name == workspace))
    }

    fn fill(&self, text: &str, workspace: &str) -> String {
        fill(text, |name| if name == "workspace" { Some(workspace) } else { captured(self.captures, name) })
    }
}

fn captured<'c>(captures: &'c Captures, wanted: &str) -> Option<&'c str> {
    captures.iter().find(|(name, _)| name == wanted).map(|(_, text)| text.as_str())
}

/// The workspaces to work in. A folder that `is_named` has one whatever the entries say.
pub(super) fn of(
    repository: &Repository,
    candidate: &Candidate,
    chosen: Option<&str>,
    is_named: bool,
) -> Vec<Workspace> {
    let matches: Vec<_> = candidate
        .entries
        .iter()
        .map(|(entry, captures)| Match::new(&repository.config.roots[*entry].1, captures))
        .collect();
    let mut listed: Vec<String> = matches.iter().filter_map(|each| each.workspaces.clone()).flatten().collect();
    listed.sort_unstable();
    listed.dedup();
    let mut error = None;
    let is_chosen = chosen.is_some() || !listed.is_empty();
    let names = match chosen {
        Some(name) if is_named || listed.is_empty() || listed.iter().any(|each| each == name) => vec![name.to_owned()],
        Some(_) => Vec::new(),
        None if listed.is_empty() => {
            let selected = selected(repository, &candidate.folder).unwrap_or_else(|unreadable| {
                error = Some(*unreadable);
                None
            });
            vec![selected.unwrap_or_else(|| "default".to_owned())]
        }
        None => listed,
    };
    let workspace = |name: String| {
        let mut settings = Settings::default();
        for each in matches.iter().filter(|each| each.applies_in(&name)) {
            let marker =
                each.entry.skip_if_exists.as_ref().map(|path| candidate.folder.path.join(each.fill(path, &name)));
            if !is_named && marker.as_ref().is_some_and(|marker| marker.exists()) {
                return None;
            }
            settings.markers.extend(marker);
            settings.add(each.entry, &|text| each.fill(text, &name));
        }
        Some(Workspace { error: error.clone().or_else(|| invalid_name(&name)), name, is_chosen, settings })
    };
    names.into_iter().filter_map(workspace).collect()
}

/// The choice of the last `terraform workspace select`.
fn selected(repository: &Repository, folder: &Folder) -> Result<Option<String>, Box<Diagnostic>> {
    let name = repository.data_folder(folder).map(|data| data.join("environment"));
    let Some(name) = name.filter(|name| folder.path.join(name).exists()) else { return Ok(None) };
    let text = read_text(&folder.path.join(&name), &name.to_string_lossy())?;
    Ok(Some(text.trim_start_matches('\u{feff}').trim().to_owned()).filter(|name| !name.is_empty()))
}

/// A name becomes part of paths and URLs, so it must need no escaping.
pub(super) fn invalid_name(name: &str) -> Option<Diagnostic> {
    let is_valid = !matches!(name, "" | "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~$&+=:@".contains(&byte));
    let detail = || format!("{name:?} cannot name a workspace. Use letters, digits, dashes and underscores.");
    (!is_valid).then(|| Diagnostic::error("Invalid workspace name", detail()))
}
