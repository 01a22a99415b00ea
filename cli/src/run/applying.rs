//! One root's way from a saved plan to a new state: loaded, checked, locked, applied and saved.

use tfwave_backends::{Draft, check_writable};
use tfwave_core::apply::{Assignment, Dice};
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::ir::ModuleTree;
use tfwave_core::job::{Goal, Job, Options};
use tfwave_loader::{Cohort, Root};

use super::plugins::{RunPlugins, Workshop};
use super::upstream::UnitOutputs;
use super::{LOCAL_BACKEND, Sweep};
use crate::apply::{Applied, Ending, Interrupt, Journal, RootPlan, Setting, Teller};
use crate::status::Status;

/// What the roots of one round of `apply` share. Dropping it ends their providers.
pub struct Applying<'s, 'run> {
    sweep: &'s Sweep<'run>,
    plugins: RunPlugins<'run>,
    interrupt: &'s Interrupt,
    parallelism: usize,
}

/// Why a root is left as it was.
struct Refusal(Vec<Diagnostic>);

impl From<Box<Diagnostic>> for Refusal {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        Self(vec![*diagnostic])
    }
}

impl From<tfwave_backends::Error> for Refusal {
    fn from(error: tfwave_backends::Error) -> Self {
        Self(vec![error.into()])
    }
}

impl<'s, 'run> Applying<'s, 'run> {
    pub fn new(sweep: &'s Sweep<'run>, interrupt: &'s Interrupt, parallelism: usize) -> Self {
        let limits = tfwave_providers::Limits { is_applying: true, ..sweep.limits };
        Self { sweep, plugins: RunPlugins::live(sweep.arenas, sweep.loader.fetcher(), limits), interrupt, parallelism }
    }

    /// `status` is the plan's. Call it on a thread pool of one.
    pub fn root(&self, root: &Root, plan: &RootPlan, status: Status, teller: &Teller) -> Applied {
        self.attempt(root, plan, status, teller).unwrap_or_else(|Refusal(why)| Applied::untouched(Ending::Error, why))
    }

    fn attempt(&self, root: &Root, plan: &RootPlan, status: Status, teller: &Teller) -> Result<Applied, Refusal> {
        let (Sweep { loader, store, engine, options, flag_errors, .. }, basis) = (self.sweep, &plan.basis);
        let (dice, arenas, cohort_plugins) =
            (&dice()?, &Arenas::new(*self.sweep.arenas.limits()), self.plugins.cohort());
        let (arena, cohort) = (arenas.lend(), Cohort::new(arenas));
        let command = match options.goal {
            _ if status == Status::Clean => "plan",
            Goal::Destroy => "destroy",
            _ => "apply",
        };
        let dependencies = arena.alloc(UnitOutputs { command, store, time_limit: None, reader: None });
        let loaded = loader.load(&cohort, root, Some(dependencies)).map_err(Refusal)?;
        if !flag_errors.is_empty() {
            return Err(Refusal(flag_errors.clone()));
        }
        basis.check_configuration(loaded.tree)?;
        basis.check_files(loaded.files)?;
        basis.check_variables(&arena, loaded.tree, loaded.variables, |name| self.sweep.is_flagged(name))?;
        let (backend, config) = loaded.backend.unwrap_or(LOCAL_BACKEND);
        basis.check_backend((backend, config))?;
        if status == Status::Clean && check_writable(backend).is_err() {
            return Ok(Applied::untouched(Ending::Clean, []));
        }
        let needs_engine = !plan.blueprint.is_only_bookkeeping;
        if needs_engine {
            refuse_other_provisioners(loaded.tree)?;
        }

        let states = arena.alloc(store.root(loaded.folder, &root.env));
        let locked = states.lock(backend, config, &root.workspace)?;
        let (draft, state) = Draft::open(&arena, &locked.read()?)?;
        basis.check_state(&arena, state)?;
        let Workshop { plugins, cohort: waiter } = &cohort_plugins.root_for_changes(root, &loaded, state, basis)?;
        let refreshed = plan.refreshed(&arena)?;

        let setting = Setting { root, plugins, waiter, teller, interrupt: self.interrupt };
        let mut journal = Journal::new(setting, arenas.lend(), draft, locked);
        journal.catch_up(&plan.blueprint, refreshed);
        let job = Job {
            tree: loaded.tree,
            workspace: &root.workspace,
            variables: basis.restore_variables(&arena, loaded.tree, loaded.variables),
            state,
            files: loaded.files,
            syntax: loaded.syntax,
            remote_states: states,
            plugins,
        };
        let (blueprint, parallelism) = (&plan.blueprint, self.parallelism);
        let options = Options { timestamp: &plan.planned_at, ..*options };
        let assignment = Assignment { job, options, blueprint, refreshed, dice, parallelism };
        // Whatever happens in the engine, what it has done so far is saved.
        let work =
            std::panic::AssertUnwindSafe(|| needs_engine.then(|| engine.apply(arenas, assignment, &mut journal)));
        let (mut diagnostics, is_complete) = match std::panic::catch_unwind(work) {
            Ok(report) => report.map_or((Vec::new(), true), |report| (report.diagnostics, report.is_complete)),
            Err(_) => (vec![super::internal_error()], false),
        };
        let (done, state_errors) = journal.close();
        diagnostics.extend(state_errors);
        if !is_complete && !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.push(match self.interrupt.is_asked() {
                true => Diagnostic::error(
                    "Interrupted",
                    "The changes under way were finished and saved. Plan again for the rest.",
                ),
                false => super::internal_error(),
            });
        }
        let ending = match status {
            _ if diagnostics.iter().any(Diagnostic::is_error) => Ending::Error,
            Status::Deferred => Ending::Deferred,
            Status::Clean => Ending::Clean,
            _ => Ending::Applied,
        };
        Ok(Applied { done, ..Applied::untouched(ending, diagnostics) })
    }
}

fn dice() -> Result<Dice, Box<Diagnostic>> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| Diagnostic::error("No source of randomness", format!("{error}.")))?;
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
            return Err(Diagnostic::error("Unsupported provisioner", detail).at(tree.place(other.body.span)).into());
        }
    }
    Ok(())
}
