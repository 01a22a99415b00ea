//! Choosing, among the files in and above a root, those that give it what it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hashbrown::HashSet;

use super::candidates::{Candidate, Finder, Kind};
use super::needs::{Names, Needs};
use super::setting::{self, Basis, Setting};
use super::{Doubts, Subject};

/// The settings that say which state is a root's own. A file that has one cannot be shared.
const STATE_NAMES: [&str; 6] = ["address", "key", "path", "prefix", "schema_name", "secret_suffix"];

/// A file that a root takes.
struct Choice {
    file: Rc<Candidate>,
    kind: Kind,
    /// What sets it apart from the other files that would do in its place, if there are any.
    environment: Option<String>,
}

pub(super) fn add(top: &Path, subjects: &mut [Subject<'_>], doubts: &mut Doubts) {
    let mut finder = Finder::new(top, subjects.iter().map(|subject| subject.path.clone()).collect());
    let folder_names: HashSet<String> =
        subjects.iter().flat_map(|subject| &subject.path).map(|name| name.to_string_lossy().into_owned()).collect();
    let mut found = Vec::new();
    for subject in subjects.iter_mut() {
        let layers: Vec<_> = match subject.needs {
            Some(_) => subject.path.ancestors().map(|layer| finder.in_layer(layer)).collect(),
            None => Vec::new(),
        };
        let choices = subject.choose(&layers, &folder_names);
        found.push((layers, choices));
    }
    let shared = found.iter().flat_map(|(_, choices)| choices).filter(|choice| choice.environment.is_none());
    let shared: HashSet<PathBuf> = shared.map(|choice| choice.file.layer.join(&choice.file.path)).collect();
    for (subject, (layers, mut choices)) in subjects.iter_mut().zip(found) {
        let in_use = layers.iter().flatten().filter(|file| shared.contains(&file.layer.join(&file.path)));
        for file in in_use {
            subject.consider_shared(file, &mut choices, &folder_names);
        }
        subject.take(&choices, doubts);
    }
}

impl Subject<'_> {
    /// Goes up through `layers` until nothing is lacking, and strikes out what the files give.
    fn choose(&mut self, layers: &[Vec<Rc<Candidate>>], folder_names: &HashSet<String>) -> Vec<Choice> {
        let Some(needs) = &self.needs else { return Vec::new() };
        let mut lacking = needs.lacking.clone();
        let mut choices = Vec::new();
        let kinds = [Kind::Backend].into_iter().chain((!needs.has_stored_variables).then_some(Kind::Variables));
        for kind in kinds {
            let names = lacking.of(kind);
            for layer in layers {
                let fits = |file: &&Rc<Candidate>| {
                    file.is(kind) && !file.names.is_disjoint(names) && self.may_take(file, kind, folder_names)
                };
                let useful: Vec<_> = layer.iter().filter(fits).collect();
                let chosen = self.choose_among(&useful, kind, names);
                names.retain(|name| !chosen.iter().any(|choice| choice.file.names.contains(name)));
                choices.extend(chosen);
            }
        }
        if let Some(needs) = &mut self.needs {
            needs.lacking = lacking;
        }
        choices
    }

    fn lies_in(&self, folder_name: &str) -> bool {
        self.path.iter().any(|name| name == folder_name)
    }

    /// A file above the root may be another root's, as `vars/prod.tfvars` is for one in `dev`.
    fn may_take(&self, file: &Candidate, kind: Kind, folder_names: &HashSet<String>) -> bool {
        let names_one_state = kind == Kind::Backend && STATE_NAMES.iter().any(|&name| file.names.contains(name));
        let is_named_for_root = file.words().any(|word| self.path.ends_with(word));
        file.layer == self.path
            || file.words().all(|word| self.lies_in(word) || !folder_names.contains(word))
                && (!names_one_state || is_named_for_root)
    }

    /// Files of one layer that give the same thing are alternatives, unless one is plainly the base of the others.
    fn choose_among(&self, useful: &[&Rc<Candidate>], kind: Kind, lacking: &BTreeSet<String>) -> Vec<Choice> {
        let overlap = |a: &Candidate, b: &Candidate| a.names.intersection(&b.names).any(|name| lacking.contains(name));
        let environment_of = |file: &Candidate| {
            let rivals: Vec<_> = useful.iter().filter(|other| !other.is_shared() && overlap(file, other)).collect();
            let is_in_all = |word: &str| rivals.iter().all(|rival| rival.words().any(|other| other == word));
            let own: Vec<_> = file.words().filter(|word| !is_in_all(word)).collect();
            (!own.is_empty()).then(|| own.join("-"))
        };
        let mut choices: Vec<_> = useful
            .iter()
            .map(|&file| Choice { file: Rc::clone(file), kind, environment: environment_of(file) })
            .collect();
        // The root's own path may say which is meant.
        let is_own = |choice: &Choice| choice.environment.as_deref().is_some_and(|name| self.lies_in(name));
        if choices.iter().any(is_own) {
            choices.retain(|choice| choice.environment.is_none() || is_own(choice));
            choices.iter_mut().for_each(|choice| choice.environment = None);
        }
        choices
    }

    /// A root that takes layered files takes every layer that it has a use for, though defaults would have done.
    fn consider_shared(&mut self, file: &Rc<Candidate>, choices: &mut Vec<Choice>, folder_names: &HashSet<String>) {
        let Some(Needs { declared, backend, .. }) = &self.needs else { return };
        let takes = |choices: &[Choice], file: Option<&Rc<Candidate>>| {
            let mut taken = choices.iter().filter(|choice| choice.kind == Kind::Variables);
            taken.any(|choice| file.is_none_or(|file| Rc::ptr_eq(file, &choice.file)))
        };
        if file.is(Kind::Backend) && backend.is_none() {
            self.tolerated.insert(self.setting_for(file, Kind::Backend, None));
        }
        if !file.is(Kind::Variables) {
            return;
        }
        if file.names.is_disjoint(declared) {
            self.tolerated.insert(self.setting_for(file, Kind::Variables, None));
        } else if takes(choices, None)
            && !takes(choices, Some(file))
            && self.may_take(file, Kind::Variables, folder_names)
        {
            choices.push(Choice { file: Rc::clone(file), kind: Kind::Variables, environment: None });
        }
    }

    fn take(&mut self, choices: &[Choice], doubts: &mut Doubts) {
        let known = self.workspaces();
        let has_backend_for_each = choices.iter().any(|it| it.kind == Kind::Backend && it.environment.is_some());
        let mut by_environment: BTreeMap<&str, Setting> = BTreeMap::new();
        for Choice { file, kind, environment } in choices {
            if let Some(example) = &file.example {
                let [example, real] = [example, &file.path].map(|path| file.layer.join(path).display().to_string());
                doubts.about(self, format!("{real} is missing. Make it from {example}, and run --suggest again."));
            }
            let Some(name) = environment else {
                self.settings.insert(self.setting_for(file, *kind, None));
                continue;
            };
            // With a backend for each environment, all are likely to be in the default workspace.
            let is_workspace = if known.is_empty() { !has_backend_for_each } else { known.contains(name) };
            if is_workspace {
                let setting = self.setting_for(file, *kind, Some(name));
                self.settings.insert(Setting { workspaces: vec![name.clone()], ..setting });
            } else if known.is_empty() {
                let optional = Setting { is_optional: true, layer: usize::MAX, ..Setting::new(Basis::Files) };
                let whole = by_environment.entry(name).or_insert(optional);
                let part = self.setting_for(file, *kind, None);
                whole.captures = whole.captures.max(part.captures);
                whole.absorb(part);
            }
        }
        if !by_environment.is_empty() {
            let names = by_environment.keys().copied().collect::<Vec<_>>().join(", ");
            let advice = "A folder has one backend in each workspace, so choose one of the commented entries";
            doubts.about(self, format!("There is a backend file for each of {names}. {advice}."));
        }
        let all = std::mem::take(&mut self.settings).into_iter().chain(by_environment.into_values());
        self.settings = setting::across_workspaces(all).collect();
    }

    fn setting_for(&self, file: &Candidate, kind: Kind, workspace: Option<&str>) -> Setting {
        let depth = file.layer.iter().count();
        let is_own = file.layer == self.path;
        let path =
            workspace.map_or_else(|| setting::literal(&file.path), |it| setting::for_any_workspace(&file.path, it));
        let levels: String = (0..depth).map(|depth| setting::level(depth) + "/").collect();
        let paths = vec![if is_own { path } else { format!("{{top}}/{levels}{path}") }];
        let setting = Setting {
            is_optional: file.example.is_some(),
            layer: if is_own { usize::MAX } else { depth },
            is_specific: !file.is_common() && !file.is_shared(),
            captures: if is_own { 0 } else { depth },
            ..Setting::new(Basis::Files)
        };
        match kind {
            Kind::Variables => Setting { var_files: paths, ..setting },
            Kind::Backend => Setting { backend_files: paths, ..setting },
        }
    }
}

impl Names {
    fn of(&mut self, kind: Kind) -> &mut BTreeSet<String> {
        match kind {
            Kind::Variables => &mut self.variables,
            Kind::Backend => &mut self.backend,
        }
    }
}
