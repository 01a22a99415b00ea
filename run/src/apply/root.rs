//! One root's way from a saved plan to a new state: loaded, checked, locked, applied and saved.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::thread::Scope;
use std::time::Duration;

use tfwave_backends::{Draft, ErrorKind, LockOptions};
use tfwave_core::apply::{Assignment, Dice, Pattern, SensitivePaths, changed_outputs};
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::ir::{Dialect, ModuleTree};
use tfwave_core::job::{Goal, Job, Options, Workspace};
use tfwave_loader::{Cohort, Loaded, Root};
use tfwave_providers::Pool;
use tfwave_terragrunt::UnitRun;

use super::applied::{Applied, ApplyStatus};
use super::interrupt::Interrupt;
use super::journal::{Closed, Journal, Setting};
use super::outdated::{AsPlanned, FormerOutputs};
use super::progress::Teller;
use super::threads::ApplyThread;
use crate::basis::Basis;
use crate::error::internal_error;
use crate::saved::SavedPlan;
use crate::status::Status;
use crate::sweep::{LOCAL_BACKEND, RunPlugins, Sweep, UnitOutputs, Workshop};

/// What the roots of one round of `apply` share. Dropping it ends their providers.
pub struct Applying<'s, 'run> {
    sweep: &'s Sweep<'run>,
    plugins: RunPlugins<'run>,
    interrupt: &'s Interrupt,
    parallelism: usize,
    lock_timeout: Duration,
    former_outputs: FormerOutputs,
}

/// Why a root is left as it was.
struct UntouchedError(Vec<Diagnostic>);

impl From<Box<Diagnostic>> for UntouchedError {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        Self(vec![*diagnostic])
    }
}

impl From<tfwave_backends::Error> for UntouchedError {
    fn from(error: tfwave_backends::Error) -> Self {
        Self(vec![error.into()])
    }
}

impl<'s, 'run> Applying<'s, 'run> {
    pub fn new(sweep: &'s Sweep<'run>, interrupt: &'s Interrupt, parallelism: usize, lock_timeout: Duration) -> Self {
        let limits = tfwave_providers::Limits { is_applying: true, ..sweep.limits };
        let plugins = RunPlugins::live(sweep.arenas, sweep.loader.fetcher(), limits);
        Self { sweep, plugins, interrupt, parallelism, lock_timeout, former_outputs: FormerOutputs::default() }
    }

    /// Starts the threads for at most `roots` at once, and those that serve their providers, before any work begins.
    pub fn start<'w>(&self, scope: &'w Scope<'w, '_>, roots: usize) -> io::Result<Vec<ApplyThread<'w>>> {
        self.plugins.pool().map_or(Ok(()), Pool::start)?;
        ApplyThread::start_many(scope, roots)
    }

    /// Cuts short the work of every provider and provisioner.
    pub fn stop(&self) {
        if let Some(pool) = self.plugins.pool() {
            pool.stop();
        }
    }

    /// `status` is the plan's. Call it on a thread pool of one.
    pub fn root(&self, root: &Root, plan: &SavedPlan, status: Status, teller: &Teller) -> Applied {
        let unit = OnceCell::new();
        let attempt = self.attempt(root, plan, status, teller, &unit);
        let mut applied = attempt.unwrap_or_else(|UntouchedError(why)| Applied::untouched(ApplyStatus::Error, why));
        if let Some(unit) = unit.get() {
            finish(unit, &mut applied);
        }
        applied
    }

    /// Leaves in `unit` what it takes to finish with a Terragrunt unit.
    fn attempt(
        &self,
        root: &Root,
        plan: &SavedPlan,
        status: Status,
        teller: &Teller,
        unit: &OnceCell<Arc<UnitRun>>,
    ) -> Result<Applied, UntouchedError> {
        let Sweep { loader, store, engine, options, flag_errors, .. } = self.sweep;
        let basis = &plan.basis;
        let dice = &dice()?;
        // The arenas borrow it, so it must outlive them.
        let encryption = OnceCell::new();
        let arenas = &Arenas::new(*self.sweep.arenas.limits());
        let cohort_plugins = self.plugins.cohort();
        let arena = arenas.lend();
        let cohort = Cohort::new(arenas);
        let is_interrupted = || self.interrupt.is_asked();
        let on_wait = |error: &tfwave_backends::Error| teller.tell("waiting for the lock", &error.to_string());
        let running = if options.goal == Goal::Destroy { "destroy" } else { "apply" };
        let command = if status == Status::Clean { "plan" } else { running };
        let dependencies =
            arena.alloc(UnitOutputs { command, running: Some(running), store, time_limit: None, reader: None });
        let loaded = loader.load(&cohort, root, Some(dependencies)).map_err(UntouchedError)?;
        // The plan may have learnt from the state that the root is OpenTofu's.
        if root.learn_engine(loaded.tree, basis.providers.keys().map(String::as_str)) {
            return self.attempt(root, plan, status, teller, unit);
        }
        let unit = UnitRun::of(&loaded).map(|run| unit.get_or_init(|| run));
        let teller =
            &Teller { secrets: unit.map(|unit| Arc::clone(&unit.secrets)).unwrap_or_default(), ..teller.clone() };
        let encryption = encryption.get_or_init(|| loaded.encryption.clone());
        let with_env = unit.map_or(root, |unit| &unit.root);
        if !flag_errors.is_empty() {
            return Err(UntouchedError(flag_errors.clone()));
        }
        // In a destroy, what a root reads outlives it.
        let may_be_outdated = options.goal != Goal::Destroy && !self.former_outputs.is_empty();
        let checked = self.check(&arena, basis, &loaded);
        if may_be_outdated && root.is_wrapped() && !plan.flags.cascade {
            let stored = UnitOutputs { command: "plan", running: None, ..*dependencies };
            if let Some(outdated) = self.outdated_unit(root, basis, &loaded, checked.is_ok(), stored)? {
                return Ok(outdated);
            }
        }
        checked?;
        let states = arena.alloc(
            store
                .root(loaded.folder, &with_env.env)
                .in_dialect(loaded.tree.dialect())
                .with_encryption(encryption.as_deref()),
        );
        let refreshed = plan.refreshed(&arena)?;
        if may_be_outdated {
            let changed = changed_outputs(&arena, loaded.tree, refreshed, states)
                .map_err(|error| Box::new(Diagnostic::error(error.code(), error.detail())))?;
            if !changed.is_empty() {
                return Ok(Applied::outdated(&format!("The plan rests on {}, now changed.", changed.join(", "))));
            }
        }
        let (backend, config) = loaded.backend.unwrap_or(LOCAL_BACKEND);
        basis.check_address(&states.address(backend, config, &root.workspace))?;
        let named_workspace = states.workspace(backend, config);
        let workspace = named_workspace.as_deref().map_or(&*root.workspace, |name| arena.str(name));
        let needs_engine = !plan.saved.is_only_bookkeeping;
        if needs_engine {
            refuse_other_provisioners(loaded.tree)?;
        }

        cohort_plugins.fetch_ahead(root, &loaded, basis);
        if self.interrupt.is_asked() {
            return Ok(Applied::not_started());
        }
        let timeout = unit.and_then(|unit| unit.lock_timeout).unwrap_or(self.lock_timeout);
        let lock_options = LockOptions { timeout, on_wait: &on_wait, is_interrupted: &is_interrupted };
        let locked = match states.lock(backend, config, workspace, lock_options) {
            // Only a refresh would be stored, which such a workspace does without.
            Err(error) if error.kind() == ErrorKind::RunsRemotely && status == Status::Clean => {
                return Ok(Applied::untouched(ApplyStatus::Clean, []));
            }
            locked => locked?,
        };
        let (draft, state) = Draft::open(&arena, locked.read())?;
        basis.check_state(&arena, state)?;
        let Workshop { plugins, cohort: waiter } = &cohort_plugins.root_for_changes(root, &loaded, state, basis)?;
        if needs_engine {
            basis.check_made_files(|path| plugins.folder_for([path].into_iter()))?;
        }

        let setting = Setting {
            root: with_env,
            has_workspaces: backend != "http" && named_workspace.is_none(),
            dialect: loaded.tree.dialect(),
            plugins,
            waiter,
            teller,
            interrupt: self.interrupt,
        };
        let mut journal = Journal::new(setting, arenas.lend(), draft, state, locked);
        let sensitive_paths = sensitive_paths(&arena, &loaded);
        journal.catch_up(&plan.saved, refreshed, sensitive_paths);
        let job = Job {
            tree: loaded.tree,
            workspace: Workspace::Chosen(workspace),
            variables: basis.restore_variables(&arena, loaded.tree, loaded.variables),
            state,
            files: loaded.files,
            syntax: loaded.syntax,
            remote_states: states,
            plugins,
        };
        let saved = &plan.saved;
        let parallelism = unit.and_then(|unit| unit.parallelism).map_or(self.parallelism, NonZero::get);
        let options = Options { timestamp: &plan.planned_at, ..*options };
        let assignment = Assignment { job, options, saved, refreshed, dice, parallelism, sensitive_paths };
        // Whatever happens in the engine, what it has done so far is saved.
        let work =
            std::panic::AssertUnwindSafe(|| needs_engine.then(|| engine.apply(arenas, assignment, &mut journal)));
        let (mut diagnostics, is_complete) = match std::panic::catch_unwind(work) {
            Ok(report) => report.map_or((Vec::new(), true), |report| (report.diagnostics, report.is_complete)),
            Err(_) => (vec![internal_error()], false),
        };
        let Closed { done, diagnostics: state_errors, has_changed_outputs } = journal.close();
        if has_changed_outputs {
            self.former_outputs.note(&arena, root, state);
        }
        diagnostics.extend(state_errors);
        if !is_complete && self.interrupt.is_asked() {
            let detail = "The changes under way were stopped, and the state has what came of them. Plan again.";
            diagnostics.insert(0, Diagnostic::error(Code::Interrupted, detail));
        } else if !is_complete && !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.push(internal_error());
        }
        let status = match status {
            _ if diagnostics.iter().any(Diagnostic::is_error) => ApplyStatus::Error,
            Status::Deferred => ApplyStatus::Deferred,
            Status::Clean => ApplyStatus::Clean,
            _ => ApplyStatus::Applied,
        };
        Ok(Applied { done, ..Applied::untouched(status, diagnostics) })
    }

    /// Whether `loaded` is what was planned.
    fn check<'a>(&self, arena: &Arena<'a>, basis: &Basis, loaded: &Loaded<'a>) -> Result<(), Box<Diagnostic>> {
        basis.check_configuration(loaded.tree)?;
        basis.check_files(loaded.files)?;
        basis.check_variables(arena, loaded.tree, loaded.variables, |name| self.sweep.is_flagged(name))?;
        basis.check_backend(loaded.backend.unwrap_or(LOCAL_BACKEND))
    }

    /// Loads a unit with its dependencies' former outputs, to tell what their change has done from any other edit.
    fn outdated_unit(
        &self,
        root: &Root,
        basis: &Basis,
        now: &Loaded<'_>,
        fits_plan: bool,
        stored: UnitOutputs<'_>,
    ) -> Result<Option<Applied>, Box<Diagnostic>> {
        let dependencies = AsPlanned::new(&self.former_outputs, stored);
        let arenas = Arenas::new(*self.sweep.arenas.limits());
        let arena = arenas.lend();
        let cohort = Cohort::new(&arenas);
        let then = self.sweep.loader.load(&cohort, root, Some(&dependencies));
        let (Ok(then), changed @ [_, ..]) = (then, &dependencies.changed()[..]) else { return Ok(None) };
        self.check(&arena, basis, &then)?;
        let [values_then, values_now] = [variables(&then), variables(now)];
        let differing = values_then.iter().chain(&values_now).map(|(name, _)| name);
        let differing = differing.filter(|&name| values_then.get(name) != values_now.get(name));
        let outdated_variables: Vec<_> = differing.cloned().collect();
        let why = format!("The plan rests on outputs of {}, now changed.", changed.join(", "));
        Ok((!fits_plan || !outdated_variables.is_empty())
            .then(|| Applied { outdated_variables, ..Applied::outdated(&why) }))
    }
}

/// Runs the hooks that follow a unit's apply. To them, one that was skipped has failed.
fn finish(unit: &UnitRun, applied: &mut Applied) {
    let Applied { status, diagnostics, done, .. } = applied;
    let is_skipped = matches!(status, ApplyStatus::Skipped | ApplyStatus::Outdated);
    let known = diagnostics.len();
    diagnostics.extend(is_skipped.then(|| Diagnostic::error(Code::Skipped, "Nothing was changed.")));
    unit.finish(diagnostics);
    if is_skipped {
        diagnostics.remove(known);
    }
    if diagnostics[known..].iter().any(Diagnostic::is_error) {
        *status = ApplyStatus::Error;
    }
    done.iter_mut().for_each(|deed| deed.address = unit.secrets.hide(&deed.address).into_owned());
}

/// Those that are saved in a plan, by name.
fn variables(loaded: &Loaded<'_>) -> BTreeMap<String, Pattern> {
    let saved = loaded.tree.module.declared.variables.iter().filter(|(_, variable)| !variable.ephemeral);
    saved
        .filter_map(|(id, variable)| Some((variable.name.to_owned(), Pattern::of(loaded.variables[id]?.value))))
        .collect()
}

/// As the release that the root pins would write them.
fn sensitive_paths(arena: &Arena<'_>, loaded: &Loaded<'_>) -> SensitivePaths {
    let first_to_take_all = match loaded.tree.dialect() {
        Dialect::Terraform => "1.8.5",
        Dialect::Tofu => "1.9.1",
    };
    if loaded.is_pinned_before(arena, first_to_take_all) { SensitivePaths::Configured } else { SensitivePaths::All }
}

fn dice() -> Result<Dice, Box<Diagnostic>> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| Diagnostic::error(Code::NoSourceOfRandomness, format!("{error}.")))?;
    Ok(Dice::new(seed))
}

fn refuse_other_provisioners(root: &ModuleTree<'_>) -> Result<(), Box<Diagnostic>> {
    for tree in root.walk() {
        let declared = &tree.module.declared;
        let of_removals = declared.removals.iter().flat_map(|removal| removal.provisioners);
        let mut provisioners =
            declared.resources.rows.iter().flat_map(|resource| resource.provisioners).chain(of_removals);
        if let Some(other) = provisioners.find(|provisioner| provisioner.type_name != "local-exec") {
            let name = other.type_name;
            let detail = format!(
                "tfwave runs only `local-exec`, not `{name}`. Nothing was changed. Apply this root with Terraform."
            );
            return Err(Diagnostic::error(Code::UnsupportedProvisioner, detail).at(tree.place(other.body.span)).into());
        }
    }
    Ok(())
}
