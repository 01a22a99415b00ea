//! The operations on a repository.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::Environment;
use tfwave_report::plan_json;
use tfwave_run::apply::Applied;
use tfwave_run::{
    ApplyOptions, DriftOptions, Error, Observer, PlanOptions, Purpose, RootKey, Selection, Session, Settings, Swept,
    Unobserved,
};

use super::results::{Proposal, RootResult, Sweep};

/// A folder of Terraform roots, with the environment variables that the process had when it was opened.
///
/// Each operation reads the files afresh. One that fails as a whole returns an [`Error`]. A root that fails does not:
/// its result has the status [`Status::Error`](crate::Status::Error), and the other roots go on.
pub struct Repository<'r> {
    environment: Environment,
    settings: Settings,
    observer: Box<dyn Observer + Send + 'r>,
    /// Where the lines that a command writes for each root go, in root order.
    lines: Option<&'r Mutex<dyn Write + Send + 'r>>,
}

struct Warnings<F>(F);

impl<F: Fn(&Diagnostic) + Sync> Observer for Warnings<F> {
    fn warn(&self, warning: &Diagnostic) {
        (self.0)(warning);
    }
}

impl<'r> Repository<'r> {
    /// Works as the commands do when they are run in `folder`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let cannot_open = |error| Error::refused(Code::CannotOpenFolder, format!("{}: {error}.", folder.display()));
        let mut repository = Self::here()?;
        repository.environment.current_folder = folder.canonicalize().map_err(cannot_open)?;
        Ok(repository)
    }

    pub(crate) fn here() -> Result<Self, Error> {
        let environment = Environment::of_process()
            .map_err(|error| Error::refused(Code::CannotFindCurrentFolder, format!("{error}.")))?;
        Ok(Self { environment, settings: Settings::default(), observer: Box::new(Unobserved), lines: None })
    }

    /// Sets the workspace, the variables and the limits for every operation.
    #[must_use]
    pub fn with(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Passes on the warnings that belong to no root, such as one about a setting that matches nothing.
    #[must_use]
    pub fn on_warning(self, warn: impl Fn(&Diagnostic) + Send + Sync + 'r) -> Self {
        Self { observer: Box::new(Warnings(warn)), ..self }
    }

    pub(crate) fn attach(self, observer: impl Observer + Send + 'r, lines: &'r Mutex<dyn Write + Send + 'r>) -> Self {
        Self { observer: Box::new(observer), lines: Some(lines), ..self }
    }

    pub(crate) fn owns_process(&self) -> bool {
        self.settings.owns_process
    }

    /// The roots that `selection` takes, in root order, as `tfwave roots` lists them.
    pub fn roots(&self, selection: &Selection) -> Result<Vec<RootKey>, Error> {
        self.session(Purpose::List, |session| session.roots(selection))
    }

    /// Finds the instances of a first plan, with no provider, credentials or state. `each` is as for [`Self::plan`].
    ///
    /// ```
    /// # use tfwave::{Repository, Selection};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path();
    /// std::fs::write(path.join("main.tf"), r#"resource "aws_instance" "web" { count = 2 }"#)?;
    /// let sweep = Repository::open(path)?.expand(&Selection::default(), |root| Ok(root.instances().count()))?;
    /// assert_eq!(sweep.values(), [2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn expand<T: Send>(
        &self,
        selection: &Selection,
        each: impl Fn(RootResult<'_, '_>) -> io::Result<T> + Sync,
    ) -> Result<Sweep<T>, Error> {
        self.sweep(Purpose::Expand, |session, lines| session.expand(selection, lines, |root| each(RootResult(root))))
    }

    /// Makes Terraform's plan for every root. No state is written or locked.
    ///
    /// `each` is called as each root is finished, on several threads at once, and an error from it ends the run. What
    /// it returns is kept, in root order. With [`Selection::cascade`] a root can be planned twice, and then only the
    /// second value is kept.
    pub fn plan<T: Send>(
        &self,
        selection: &Selection,
        options: &PlanOptions,
        each: impl Fn(RootResult<'_, '_>) -> io::Result<T> + Sync,
    ) -> Result<Sweep<T>, Error> {
        self.sweep(Purpose::Plan, |session, lines| {
            session.plan(selection, options, lines, |root| each(RootResult(root)))
        })
    }

    /// Finds what changed outside Terraform, which [`RootResult::drift`] lists. `each` is as for [`Self::plan`].
    pub fn drift<T: Send>(
        &self,
        selection: &Selection,
        options: &DriftOptions,
        each: impl Fn(RootResult<'_, '_>) -> io::Result<T> + Sync,
    ) -> Result<Sweep<T>, Error> {
        self.sweep(Purpose::Plan, |session, lines| {
            session.drift(selection, options, lines, |root| each(RootResult(root)))
        })
    }

    /// Carries out the plan that is saved in `folder`, and returns what came of each root.
    ///
    /// Nothing is changed unless `approve` agrees, and with [`ApplyOptions::converge`] it is asked before each round.
    /// `each` is given a root as soon as its part of a round is over and its state is stored.
    ///
    /// ```
    /// use tfwave::{ApplyOptions, ApplyStatus, DriftOptions, PlanOptions, Repository, SaveOptions, Selection, Status};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path();
    /// std::fs::write(path.join("main.tf"), r#"resource "terraform_data" "web" {}"#)?;
    /// let repository = Repository::open(path)?;
    /// let out = path.join("saved");
    /// let save = Some(SaveOptions { out: out.clone(), ..Default::default() });
    /// repository.plan(&Selection::default(), &PlanOptions { save, ..Default::default() }, |_| Ok(()))?;
    ///
    /// let results = repository.apply(
    ///     &out,
    ///     &ApplyOptions::default(),
    ///     |proposal| Ok(proposal.roots().all(|(_, status)| status != Status::Error)),
    ///     |root, applied| println!("{root}: {} done", applied.done.len()),
    /// )?;
    /// assert!(results.values().all(|applied| applied.status == ApplyStatus::Applied));
    ///
    /// let sweep = repository.drift(&Selection::default(), &DriftOptions::default(), |root| Ok(root.drift().len()))?;
    /// assert_eq!((sweep.values(), sweep.status()), (&[0][..], Status::Clean));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn apply(
        &self,
        folder: &Path,
        options: &ApplyOptions,
        mut approve: impl FnMut(Proposal<'_>) -> io::Result<bool> + Send,
        mut each: impl FnMut(&RootKey, &Applied) + Send,
    ) -> Result<BTreeMap<RootKey, Applied>, Error> {
        self.session(Purpose::Apply, |session| {
            session.apply(folder, options, &mut |proposal| approve(Proposal(proposal)), &mut each)
        })
    }

    pub(crate) fn sweep<T: Send>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut Session<'_>, &mut (dyn Write + Send)) -> Result<Swept<T>, Error> + Send,
    ) -> Result<Sweep<T>, Error> {
        self.session_with_lines(purpose, work).map(Sweep)
    }

    pub(super) fn session_with_lines<T: Send>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut Session<'_>, &mut (dyn Write + Send)) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        self.session(purpose, |session| match self.lines {
            Some(lines) => work(session, &mut *lines.lock().unwrap_or_else(PoisonError::into_inner)),
            None => work(session, &mut io::sink()),
        })
    }

    pub(crate) fn session<T: Send>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut Session<'_>) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        Session::run(self.environment.clone(), &self.settings, &*self.observer, plan_json::writer, purpose, work)
    }
}
