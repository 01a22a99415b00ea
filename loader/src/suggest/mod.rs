//! Drafting a `tfwave.toml` from what a repository already says about how its roots are run.
//!
//! Each source of evidence gives a root some [`Setting`]s. Equal ones are then gathered under few patterns.

mod candidates;
mod doubts;
mod files;
mod needs;
mod patterns;
mod projects;
mod setting;
mod terramate;
mod workflow;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use doubts::Doubts;
use needs::Needs;
use rayon::prelude::*;
use setting::{Basis, Setting};
use tfwave_core::diagnostic::Diagnostic;

use crate::disk::show;
use crate::{Reason, Repository, Root};

/// A folder that is a root, and what has been found for it so far.
struct Subject<'r> {
    root: &'r Root,
    /// From the top.
    path: PathBuf,
    /// `None` for a root that gets no suggestion.
    needs: Option<Needs>,
    /// Its files have errors, so nothing can be said for or against giving it a setting.
    is_broken: bool,
    settings: BTreeSet<Setting>,
    /// Settings of other roots that would change nothing here, so that their patterns need not leave this one out.
    tolerated: BTreeSet<Setting>,
}

impl Subject<'_> {
    fn name(&self) -> String {
        show(&self.path)
    }

    fn minds(&self, setting: &Setting) -> bool {
        !(self.is_broken || self.settings.contains(setting) || self.tolerated.contains(setting))
    }

    /// The workspaces that its settings name. Empty if they name none.
    fn workspaces(&self) -> BTreeSet<String> {
        self.settings.iter().flat_map(|setting| setting.workspaces.iter().cloned()).collect()
    }
}

impl Repository {
    /// The text of a `tfwave.toml` for the `chosen` roots. Uses the current rayon pool, and writes nothing.
    pub fn suggest(&self, chosen: &[Root]) -> Result<String, Box<Diagnostic>> {
        let top = self.top().unwrap_or_else(|| self.environment.current_folder.clone());
        // A pattern must leave out the other roots too.
        let others = self.discover(std::slice::from_ref(&top), None)?;
        let folders: BTreeMap<&Path, (&Root, bool)> = (others.iter().map(|root| (root, false)))
            .chain(chosen.iter().map(|root| (root, true)))
            .filter_map(|found| Some((found.0.folder.strip_prefix(&top).ok()?, found)))
            .collect();

        let subject = |(path, (root, is_chosen)): (&Path, _)| {
            let needs = (is_chosen && is_plain(root)).then(|| Needs::of(self, root));
            let is_broken = matches!(needs, Some(None));
            Subject {
                root,
                path: path.to_owned(),
                needs: needs.flatten(),
                is_broken,
                settings: BTreeSet::new(),
                tolerated: BTreeSet::new(),
            }
        };
        let mut subjects: Vec<_> = folders.into_par_iter().map(subject).collect();
        let mut doubts = Doubts::default();
        for subject in subjects.iter().filter(|subject| subject.is_broken) {
            doubts.about(subject, "The root's files have errors, which `tfwave expand` shows.");
        }
        projects::add(self, &top, &mut subjects, &mut doubts);
        terramate::add(&mut subjects, &mut doubts);
        files::add(&top, &mut subjects, &mut doubts);
        subjects.iter_mut().for_each(|subject| finish(subject, &mut doubts));
        Ok(write::document(&self.name_of(&top.join("tfwave.toml")), &subjects, &doubts))
    }
}

/// A wrapped root says for itself what it needs.
fn is_plain(root: &Root) -> bool {
    !matches!(root.reason, Reason::Wrapped { .. } | Reason::Unreadable)
}

/// Says what the root still lacks, and adds what its own files call for.
fn finish(subject: &mut Subject<'_>, doubts: &mut Doubts) {
    let Some(needs) = &subject.needs else { return };
    let list = |names: &BTreeSet<String>| names.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    match &needs.lacking.variables {
        names if names.is_empty() => {}
        _ if needs.has_stored_variables => {
            doubts.about(subject, "Variables with no default are left to the workspace, which `plan` reads.");
        }
        names => doubts.about(subject, format!("No file gives the variables {}. Add `vars`.", list(names))),
    }
    let settings = needs.required_of(&needs.lacking.backend);
    if !settings.is_empty() {
        doubts.about(subject, format!("No file gives the backend its {}. Add `backend`.", list(&settings)));
    }
    if needs.needs_tofu && !subject.settings.iter().any(|setting| setting.is_tofu) {
        subject.settings.insert(Setting { is_tofu: true, ..Setting::new(Basis::NeedsTofu) });
    }
    if needs.reads_workspace && subject.workspaces().is_empty() {
        subject.settings.insert(Setting { workspaces: vec!["*".to_owned()], ..Setting::new(Basis::ReadsWorkspace) });
    }
}
