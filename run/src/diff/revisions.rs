//! Loading, expanding and comparing the two revisions of some roots.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::compare::{self, Contacts, Dependencies, Revision, UsedOutputs};
use tfwave_core::diagnostic::{Diagnostic, EvalError};
use tfwave_core::engine::Engine;
use tfwave_core::host::RemoteStates;
use tfwave_core::job::{Goal, Job, Options, Workspace};
use tfwave_core::state::State;
use tfwave_core::value::Value;
use tfwave_loader::disk::{LOCK_FILE, Watch, Watched};
use tfwave_loader::{Cohort, LoadOptions, Loaded, Loader, Root, WorkspaceChoice};
use tfwave_providers::Clock;
use tfwave_terragrunt::UnitRun;

use super::base::at_base;
use super::files::{ChangedFiles, is_code};
use super::results::{DiffStatus, RootDiff};
use super::settings;
use crate::key::RootKey;
use crate::sweep::{CohortPlugins, RootPlugins, RunPlugins};

/// One root, in the revisions that need a look.
#[derive(Clone, Copy)]
pub(super) struct Pair<'p> {
    pub key: &'p RootKey,
    pub before: Option<&'p Root>,
    /// With its position in the graph.
    pub after: Option<(usize, &'p Root)>,
    /// False if nothing that it is known to read has changed, so that one revision stands for both.
    pub is_touched: bool,
    /// Whether it reads the outputs of another root.
    pub has_upstream: bool,
}

/// What was found in one root, before any other is taken into account.
pub(super) struct Finding {
    pub diff: RootDiff,
    /// Those of the working tree, where they are needed.
    pub dependencies: Dependencies,
    pub used_outputs: BTreeMap<String, UsedOutputs>,
    /// Whether a doubt is about the root's inputs, so that even an output that reads no resource may change.
    pub doubts_inputs: bool,
}

impl Finding {
    pub fn new(key: &RootKey, status: DiffStatus) -> Self {
        Self {
            diff: RootDiff::new(key.clone(), status),
            dependencies: Dependencies::default(),
            used_outputs: BTreeMap::new(),
            doubts_inputs: false,
        }
    }
}

/// What all the cohorts of one comparison share.
pub(super) struct Comparer<'c, 'run> {
    pub before: &'c Loader<'run>,
    pub after: &'c Loader<'run>,
    pub engine: &'c Engine,
    pub plugins: &'c RunPlugins<'run>,
    pub files: &'c ChangedFiles<'c>,
    pub timestamp: &'c str,
}

/// What one revision of a root borrows that cannot live in an arena.
#[derive(Default)]
struct Handle<'p> {
    watch: Watch,
    plugins: OnceLock<RootPlugins<'p>>,
}

/// One revision of one root.
struct Side<'a> {
    root: &'a Root,
    watch: &'a Watch,
    /// `None` if it cannot be loaded.
    loaded: Option<Loaded<'a>>,
    unit: Option<Arc<UnitRun>>,
    job: Option<Job<'a>>,
    /// What loading it has looked at.
    watched: Watched,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Side<'a> {
    fn load<'p>(
        loader: &'a Loader<'_>,
        cohort: &Cohort<'a>,
        root: &'a Root,
        handle: &'a Handle<'p>,
        plugins: &CohortPlugins<'p, '_>,
    ) -> Self {
        let watch = &handle.watch;
        let options = LoadOptions { dependencies: None, watch: Some(watch), is_compared: true };
        let mut side = Self {
            root,
            watch,
            loaded: None,
            unit: None,
            job: None,
            watched: Watched::default(),
            diagnostics: Vec::new(),
        };
        let mut loaded = match loader.load_with(cohort, root, options) {
            Ok(loaded) => loaded,
            Err(diagnostics) => return Self { diagnostics, ..side },
        };
        side.diagnostics = std::mem::take(&mut loaded.warnings);
        let clock = Arc::new(Clock::new(Duration::ZERO, None));
        match plugins.root(root, &loaded, State::default(), &clock, &Default::default()) {
            Ok(plugins) => {
                side.job = Some(Job {
                    tree: loaded.tree,
                    workspace: match root.workspace_choice {
                        WorkspaceChoice::Chosen => Workspace::Chosen(&root.workspace),
                        WorkspaceChoice::Implied => Workspace::Implied,
                        WorkspaceChoice::Unknown => Workspace::Unknown,
                    },
                    variables: loaded.variables,
                    state: State::default(),
                    files: loaded.files,
                    syntax: loaded.syntax,
                    remote_states: &NoStates,
                    plugins: &**handle.plugins.get_or_init(|| plugins),
                });
            }
            Err(error) => side.diagnostics.push(*error),
        }
        Self { unit: UnitRun::of(&loaded), watched: watch.take(), loaded: Some(loaded), ..side }
    }

    fn has_error(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    fn revision(&self, arena: &Arena<'a>, is_alone: bool) -> Option<Revision<'a>> {
        let loaded = self.loaded.as_ref()?;
        Some(Revision {
            tree: loaded.tree,
            variables: loaded.variables,
            has_server_variables: matches!(loaded.backend, Some(("cloud" | "remote", _))),
            workspace: self.root.known_workspace(),
            files: loaded.files,
            syntax: loaded.syntax,
            settings: settings::of(arena, self.unit.as_ref().map_or(self.root, |unit| &unit.root), loaded, is_alone),
        })
    }

    fn has_unknown_inputs(&self) -> bool {
        let mut given = self.loaded.iter().flat_map(|loaded| loaded.variables.rows).flatten();
        given.any(|given| given.value.holds_unknown())
    }

    /// Why not all of its files can be told, if so.
    fn gap(&self) -> Option<String> {
        let gap = self.loaded.as_ref()?.gaps.first().map(|gap| format!("{} is unknown", gap.address));
        gap.or_else(|| self.watched.doubt.clone())
    }
}

/// `expand` reads no state.
struct NoStates;

impl RemoteStates for NoStates {
    fn outputs<'a>(&self, _: &Arena<'a>, _: &str, _: Value<'a>, _: &str) -> Result<Option<Value<'a>>, EvalError> {
        Ok(None)
    }
}

impl Comparer<'_, '_> {
    /// One finding for each of `pairs`.
    pub fn cohort(&self, arenas: &Arenas, pairs: &[Pair<'_>]) -> Vec<Finding> {
        let plugins = self.plugins.cohort();
        let handles: Vec<[Handle<'_>; 2]> = pairs.iter().map(|_| Default::default()).collect();
        // Modules are shared by their content, but a wrapper's files by their paths, which both revisions have.
        let cohort = Cohort::new(arenas);
        let cohort_of_earlier_units = Cohort::new(arenas);
        let mut sides = Vec::with_capacity(pairs.len());
        for (pair, [earlier, later]) in pairs.iter().zip(&handles) {
            let before = pair.before.filter(|_| pair.is_touched).map(|root| {
                let cohort = if root.is_wrapped() { &cohort_of_earlier_units } else { &cohort };
                Side::load(self.before, cohort, root, earlier, &plugins)
            });
            sides.push([before, pair.after.map(|(_, root)| Side::load(self.after, &cohort, root, later, &plugins))]);
        }
        let touched = sides.iter_mut().zip(pairs).filter(|(_, pair)| pair.is_touched);
        self.expand(arenas, touched.flat_map(|(sides, _)| sides).flatten().collect());
        let arena = arenas.lend();
        pairs
            .iter()
            .zip(&sides)
            .map(|(pair, [before, after])| self.finding(&arena, pair, before.as_ref(), after.as_ref()))
            .collect()
    }

    /// Adds to each side the diagnostics that `expand` gives it.
    fn expand<'a>(&'a self, arenas: &'a Arenas, mut sides: Vec<&mut Side<'a>>) {
        sides.retain(|side| side.job.is_some());
        let jobs: Vec<_> = sides.iter().filter_map(|side| side.job).collect();
        let options = Options {
            goal: Goal::Expand,
            refresh: true,
            targets: &[],
            replace: &[],
            timestamp: self.timestamp,
            explain: None,
        };
        let (outcomes, _) = self.engine.run(arenas, &jobs, &options, &|| {});
        for (side, outcome) in sides.into_iter().zip(outcomes) {
            side.diagnostics.extend(outcome.diagnostics);
            if let Some(unit) = &side.unit {
                unit.finish(&mut side.diagnostics);
            }
        }
    }

    fn finding<'a>(
        &self,
        arena: &Arena<'a>,
        pair: &Pair<'_>,
        before: Option<&Side<'a>>,
        after: Option<&Side<'a>>,
    ) -> Finding {
        let status = match (pair.before, pair.after) {
            _ if before.iter().chain(&after).any(|side| side.has_error()) => DiffStatus::Error,
            (None, _) => DiffStatus::Added,
            (_, None) => DiffStatus::Removed,
            _ => DiffStatus::Same,
        };
        let mut finding = Finding::new(pair.key, status);
        finding.diff.diagnostics = diagnostics(before, after.filter(|side| pair.is_touched || side.has_error()));
        if status == DiffStatus::Error {
            return finding;
        }
        let [earlier, later] = [before, after].map(|side| side?.revision(arena, status != DiffStatus::Same));
        let needs_dependencies = status == DiffStatus::Same && (pair.is_touched || pair.has_upstream);
        let dependencies = later.filter(|_| needs_dependencies).map(|revision| Dependencies::of(revision.tree));
        let may_skip = !self.files.has_others() && !pair.has_upstream && !pair.before.is_some_and(Root::is_wrapped);
        let contacts = match later.as_ref().filter(|_| !pair.is_touched) {
            Some(only) => compare::contacts(arena, only),
            None => {
                let comparison = compare::compare(
                    arena,
                    earlier.as_ref(),
                    later.as_ref(),
                    dependencies.as_ref().filter(|_| may_skip),
                );
                finding.diff.changes = comparison.changes;
                finding.diff.doubts = comparison.doubts;
                comparison.contacts
            }
        };
        finding.doubts_inputs = !contacts.is_whole;
        if !contacts.is_whole {
            finding.diff.doubts.push("its configuration is too large, or nests too deeply, to be compared".to_owned());
        }
        if let Some(((position, _), after)) = pair.after.zip(after).filter(|_| status == DiffStatus::Same) {
            self.add_doubts(&mut finding, position, before, after, &contacts);
            let differs = !finding.diff.changes.is_empty() || !finding.diff.doubts.is_empty();
            if differs {
                finding.diff.status = DiffStatus::Changed;
            }
            if let Some(revision) = later.filter(|_| differs || pair.has_upstream) {
                finding.dependencies = dependencies.unwrap_or_else(|| Dependencies::of(revision.tree));
            }
        }
        Finding { used_outputs: contacts.used_outputs, ..finding }
    }

    fn add_doubts(
        &self,
        finding: &mut Finding,
        position: usize,
        before: Option<&Side<'_>>,
        after: &Side<'_>,
        contacts: &Contacts<'_>,
    ) {
        let sides = || before.into_iter().chain([after]);
        let loaded = LazyCell::new(|| sides().flat_map(|side| self.files.changed(&side.watched)).collect());
        let mut of_inputs: Vec<_> = sides().filter_map(Side::gap).collect();
        if let Some(before) = before.filter(|_| sides().any(|side| side.root.is_wrapped())) {
            of_inputs.extend(self.doubt_about_unit(before, after, &loaded));
        }
        if after.root.known_workspace().is_none() && after.has_unknown_inputs() {
            let files = self.files.some_others(|path| path.extension().is_none_or(|ending| ending != "md"));
            of_inputs
                .extend(files.map(|files| format!("its variables depend on its workspace, and may come from {files}")));
        }
        finding.doubts_inputs |= !of_inputs.is_empty() || contacts.reads_unknown_file && self.files.has_others();

        let watched: Vec<_> = sides().map(|side| side.watch.take()).collect();
        let evaluated = LazyCell::new(|| watched.iter().flat_map(|it| self.files.changed(it)).collect::<BTreeSet<_>>());
        let was_read = |path: &PathBuf| {
            loaded.contains(path) || evaluated.contains(path) || after.root.settings.markers.contains(path)
        };
        let doubts = &mut finding.diff.doubts;
        doubts.extend(of_inputs);
        doubts.extend(self.files.unread(position, was_read));
        if let Some(loaded) = &after.loaded {
            doubts.extend(self.files.named(&after.root.folder, loaded, after.watch, contacts));
            if let Some(earlier) = before.and_then(|before| before.loaded.as_ref()) {
                doubts.extend(self.files.in_packages([earlier, loaded], after.root.is_wrapped(), contacts));
            }
        }
        doubts.sort_unstable();
        doubts.dedup();
    }

    /// Terragrunt's unknowns have no terms, and some of its settings show in none of Terraform's files.
    fn doubt_about_unit(&self, before: &Side<'_>, after: &Side<'_>, changed: &BTreeSet<PathBuf>) -> Option<String> {
        let repositories = [self.before.repository(), self.after.repository()];
        let is_edited = |path: &&PathBuf| {
            !is_code(path) && !path.ends_with(LOCK_FILE) && !tfwave_terragrunt::says_the_same(repositories, path)
        };
        let config = repositories[1].config.paths.iter().find(|_| before.root.settings.env != after.root.settings.env);
        let file = repositories[1].name_of(changed.iter().find(is_edited).or(config)?);
        let [earlier, later] = [before, after].map(|side| side.unit.as_ref()?.own_settings.as_ref());
        match earlier.zip(later).filter(|_| !before.has_unknown_inputs() && !after.has_unknown_inputs()) {
            Some((earlier, later)) => {
                let name = earlier.keys().chain(later.keys()).find(|name| earlier.get(*name) != later.get(*name))?;
                Some(format!("Terragrunt's `{name}` differs"))
            }
            None => Some(format!("{file} has changed, and Terragrunt makes values of it that are unknown here")),
        }
    }
}

/// An error that both revisions have is told once.
fn diagnostics(before: Option<&Side<'_>>, after: Option<&Side<'_>>) -> Vec<Diagnostic> {
    let mut diagnostics = after.map(|side| side.diagnostics.clone()).unwrap_or_default();
    let earlier =
        before.iter().flat_map(|side| &side.diagnostics).filter(|it| it.is_error() && !diagnostics.contains(it));
    let earlier: Vec<_> = earlier.cloned().map(at_base).collect();
    diagnostics.extend(earlier);
    diagnostics
}
