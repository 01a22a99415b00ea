//! What every operation has at hand.

use std::path::PathBuf;
use std::time::Instant;

use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Code;
use tfwave_core::job::Options;
use tfwave_loader::{Environment, Found, Inputs, Loader, Repository, Root, TerraformCommand};
use tfwave_terragrunt::{Permissions, Terragrunt};

use crate::error::Error;
use crate::links::{Extent, Graph};
use crate::observer::Observer;
use crate::options::Settings;
use crate::sweep::{PlanFormat, Sweep, thread_pool};
use crate::timings::Timings;

/// What a session is for, which decides what it may touch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Reading what was saved.
    Show,
    /// Listing roots, or fetching what they need.
    List,
    /// Evaluating with no backend, provider or other program.
    Expand,
    Plan,
    Apply,
}

impl Purpose {
    /// The Terraform commands that it stands for, whose `TF_CLI_ARGS` it therefore obeys.
    fn stands_for(self) -> Option<&'static [TerraformCommand]> {
        match self {
            Self::Show => None,
            Self::List | Self::Expand | Self::Plan => Some(&[TerraformCommand::Init, TerraformCommand::Plan]),
            Self::Apply => Some(&[TerraformCommand::Init, TerraformCommand::Plan, TerraformCommand::Apply]),
        }
    }
}

/// One operation, on its thread pool. Nothing that it reads from the disk outlives it.
pub struct Session<'s> {
    pub(crate) repository: &'s Repository,
    pub(crate) settings: &'s Settings,
    pub(crate) observer: &'s dyn Observer,
    pub(crate) plan_format: PlanFormat,
    pub(crate) purpose: Purpose,
    pub(crate) timings: Timings,
}

impl<'s> Session<'s> {
    /// Reads `tfwave.toml`, starts the threads, and does `work` on them.
    pub fn run<T: Send>(
        environment: Environment,
        settings: &Settings,
        observer: &dyn Observer,
        plan_format: PlanFormat,
        purpose: Purpose,
        work: impl FnOnce(&mut Session<'_>) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let threads = settings.threads();
        let pool =
            thread_pool(threads).map_err(|error| Error::refused(Code::CannotStartThreads, format!("{error}.")))?;
        let mut repository = Repository::open(environment, settings.config.as_deref())?;
        let permissions = Permissions {
            programs_at_once: (settings.allow_run_cmd && purpose != Purpose::Expand).then_some(threads),
            uses_credentials: matches!(purpose, Purpose::Show | Purpose::Plan | Purpose::Apply),
            is_offline: settings.offline,
        };
        repository.set_wrapper(Terragrunt::new(&repository, permissions));
        if let Some(commands) = purpose.stands_for() {
            repository.obey_cli_args(commands)?;
        }
        let timings = Timings::default();
        let mut session = Session { repository: &repository, settings, observer, plan_format, purpose, timings };
        let result = pool.install(|| work(&mut session))?;
        observer.timed(session.timings);
        Ok(result)
    }

    pub(crate) fn inputs(&self, backend_config: &[String]) -> Inputs {
        Inputs {
            variables: self.settings.variables.clone(),
            backend_config: backend_config.to_vec(),
            offline: self.settings.offline,
            expand: self.purpose == Purpose::Expand,
        }
    }

    pub(crate) fn workspace(&self) -> Option<&'s str> {
        self.settings.workspace.as_deref()
    }

    pub(crate) fn graph(&self, roots: &[Root], inputs: Inputs, extent: Extent) -> Graph<'s> {
        Graph::new(self.repository, inputs, roots, self.workspace(), extent)
    }

    pub(crate) fn discover(&mut self, paths: &[PathBuf], inputs: &Inputs) -> Result<Vec<Root>, Error> {
        let started = Instant::now();
        let Found { roots, warnings } = self.repository.search(paths, self.workspace(), inputs)?;
        for warning in &warnings {
            self.observer.warn(warning);
        }
        self.timings.discover = started.elapsed();
        self.timings.roots = roots.len();
        if roots.is_empty() {
            let detail = "No folder under the given paths is a Terraform root. A folder of .tf files is always one \
                          when it is named on the command line.";
            return Err(Error::refused(Code::NoRootsFound, detail));
        }
        Ok(roots)
    }

    /// A sweep over `roots`, with the session's variables and limits.
    pub(crate) fn new_sweep<'run>(
        &self,
        arenas: &'run Arenas,
        roots: &'run [Root],
        backend_config: &[String],
        options: Options<'run>,
    ) -> Sweep<'run>
    where
        's: 'run,
    {
        let loader = Loader::new(arenas, self.repository, self.inputs(backend_config));
        Sweep::new(
            arenas,
            loader,
            roots,
            &self.settings.variables,
            options,
            self.settings.provider_limits(),
            self.plan_format,
        )
    }

    /// Frees `memory`, unless the process is about to end.
    pub(crate) fn release<T>(&self, memory: T) {
        if self.settings.owns_process {
            std::mem::forget(memory);
        }
    }
}
