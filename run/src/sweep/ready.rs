//! Making one root ready for the engine: its configuration, its state and its providers.

use std::sync::{Arc, OnceLock};

use tfwave_backends::{Encryption, RootStates, SecretKey, StateAddress, Stopwatch};
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::host::Cascade;
use tfwave_core::job::{Goal, Job, Workspace};
use tfwave_core::outcome::{Deferred, Outcome, Verdict};
use tfwave_core::value::Value;
use tfwave_loader::{Cohort, Root, WorkspaceChoice};
use tfwave_providers::Clock;
use tfwave_terragrunt::UnitRun;

use super::footprint::digest_configuration;
use super::own_state::{OwnState, StateReader, ask_for_workspace};
use super::plugins::{CohortPlugins, ProviderLog, RootPlugins};
use super::remote_states::{GatheredStates, Gathering};
use super::upstream::{CascadingStates, UnitOutputs};
use super::{LOCAL_BACKEND, Sweep};
use crate::basis::FileLog;
use crate::key::RootKey;

/// A root as loading left it. With no job, the diagnostics hold an error.
pub(super) struct Ready<'a> {
    pub job: Option<Job<'a>>,
    pub backend: (&'a str, Value<'a>),
    pub state: Option<OwnState<'a>>,
    states: Option<&'a RootStates<'a>>,
    diagnostics: Vec<Diagnostic>,
    /// The parts of a Terragrunt unit that `expand` cannot tell.
    pub gaps: Vec<Deferred>,
    pub clock: Arc<Clock>,
}

/// What a root's job borrows that cannot live in an arena.
#[derive(Default)]
pub(super) struct Handle<'p> {
    plugins: OnceLock<RootPlugins<'p>>,
    pub unit: OnceLock<Arc<UnitRun>>,
    pub encryption: OnceLock<Arc<Encryption>>,
    /// In a sweep that is saved, the key to an encrypted root's files, and the envelope that holds it.
    pub file_key: OnceLock<(SecretKey, Vec<u8>)>,
    /// Its digest, in a sweep that is saved.
    pub configuration: OnceLock<String>,
    pub files: FileLog,
    pub providers: ProviderLog,
}

impl Sweep<'_> {
    /// Reads a root's configuration and state.
    pub(super) fn load<'a, 'p>(
        &'a self,
        arenas: &'a Arenas,
        cohort: &Cohort<'a>,
        root: &'a Root,
        plugins: &CohortPlugins<'p, '_>,
        handle: &'a Handle<'p>,
        gathering: &'a Gathering<'a>,
    ) -> Ready<'a> {
        let refused = |diagnostics: &[Diagnostic]| Ready {
            job: None,
            backend: LOCAL_BACKEND,
            state: None,
            states: None,
            diagnostics: [&self.flag_errors, diagnostics].concat(),
            gaps: Vec::new(),
            clock: Arc::default(),
        };
        if let Some(error) = self.shared_states.error_of(root) {
            return refused(&[error]);
        }
        let arena = arenas.lend();
        let reader = self.cascade.and_then(|cascade| cascade.reader(root));
        let dependencies = arena.alloc(UnitOutputs {
            command: "plan",
            running: Some("plan"),
            store: &self.store,
            time_limit: self.root_time,
            reader,
        });
        let mut loaded = match self.loader.load(cohort, root, Some(dependencies)) {
            Ok(loaded) if self.flag_errors.is_empty() => loaded,
            Ok(loaded) => return refused(&loaded.warnings),
            Err(diagnostics) => return refused(&diagnostics),
        };
        let env = UnitRun::of(&loaded).map_or(&root.env, |unit| &handle.unit.get_or_init(|| unit).root.env);
        let started = Stopwatch::start();
        let states = self.store.root(loaded.folder, env).in_dialect(loaded.tree.dialect());
        let encryption = loaded.encryption.clone().map(|encryption| &**handle.encryption.get_or_init(|| encryption));
        let states = arena.alloc(states.with_encryption(encryption).within(self.root_time));
        let cascade = reader.map(|reader| arena.alloc(CascadingStates { stored: *states, reader }) as &dyn Cascade);
        let remote_states = arena.alloc(GatheredStates { root, stored: *states, gathering, cascade });
        let (backend, config) = loaded.backend.unwrap_or(LOCAL_BACKEND);
        let workspace = states.workspace(backend, config).map_or(&*root.workspace, |name| arena.str(&name));
        let state_reader = StateReader { repository: self.loader.repository(), states, arena: &arena, workspace };
        let read = (self.options.goal != Goal::Expand).then(|| state_reader.read(&loaded, self.keeps_backends));
        let clock = Arc::new(Clock::new(started.elapsed(), self.root_time));
        let own_state = match read.transpose() {
            Ok(own_state) => own_state,
            Err(error) => {
                loaded.warnings.push(*error);
                return Ready { clock, ..refused(&loaded.warnings) };
            }
        };
        let state = own_state.as_ref().and_then(|own| own.stored).unwrap_or_default();
        if root.learn_engine(loaded.tree, state.objects.iter().map(|object| object.provider.source)) {
            return self.load(arenas, cohort, root, plugins, handle, gathering);
        }
        if self.is_saved {
            handle.configuration.get_or_init(|| digest_configuration(root, &loaded));
            match encryption.map_or(Ok(None), |encryption| states.new_file_key(&encryption.for_saved_plan())) {
                Ok(None) => {}
                Ok(Some(key)) => _ = handle.file_key.set(key),
                Err(error) => return Ready { clock, ..refused(&[error.into()]) },
            }
        }
        loaded.warnings.extend(reader.iter().flat_map(|reader| reader.warnings()));
        let ready = plugins.root(root, &loaded, state, &clock, &handle.providers);
        let job = ready.map(|plugins| Job {
            tree: loaded.tree,
            workspace: match (workspace, root.workspace_choice) {
                ("default", WorkspaceChoice::Implied) => Workspace::Implied,
                ("default", WorkspaceChoice::Unknown) => Workspace::Unknown,
                (name, _) => Workspace::Chosen(name),
            },
            variables: self
                .earlier
                .get(&RootKey::of(root))
                .map_or(loaded.variables, |basis| basis.restore_variables(&arena, loaded.tree, loaded.variables)),
            state,
            files: if self.is_for_apply || self.is_saved {
                arena.alloc(handle.files.watch(loaded.files))
            } else {
                loaded.files
            },
            syntax: loaded.syntax,
            remote_states,
            plugins: &**handle.plugins.get_or_init(|| plugins),
        });
        Ready {
            job: job.map_err(|error| loaded.warnings.push(*error)).ok(),
            backend: (backend, config),
            state: own_state,
            states: Some(states),
            diagnostics: loaded.warnings,
            gaps: loaded.gaps,
            clock,
        }
    }
}

impl Ready<'_> {
    /// Where the state of `root` was read.
    pub fn address(&self, root: &Root) -> StateAddress {
        let (backend, config) = self.backend;
        self.states.map(|states| states.address(backend, config, &root.workspace)).unwrap_or_default()
    }

    /// Adds what loading found. Of a root that ran out of time, only the calls that took it are worth an error.
    pub fn complete(&self, outcome: &mut Outcome<'_>) {
        let is_knock_on = |diagnostic: &Diagnostic| diagnostic.code == Code::NoTimeLeft;
        if outcome.diagnostics.iter().any(|diagnostic| diagnostic.is_error() && !is_knock_on(diagnostic)) {
            outcome.diagnostics.retain(|diagnostic| !is_knock_on(diagnostic));
        }
        outcome.diagnostics.splice(..0, self.diagnostics.iter().cloned());
        if let Some(states) = self.states.filter(|_| outcome.needs_workspace) {
            outcome.diagnostics.insert(0, ask_for_workspace(states, self.backend));
        }
        if !self.gaps.is_empty() {
            outcome.deferred.extend_from_slice(&self.gaps);
            outcome.deferred.sort_by(|a, b| a.address.cmp(&b.address));
            outcome.verdict = outcome.verdict.max(Verdict::Partial);
        }
    }
}
