//! A repository, loaded and ready for the engine.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::EvalError;
use tfwave_core::host::RemoteStates;
use tfwave_core::job::{Goal, Job, Options, Workspace};
use tfwave_core::provider::{Plugins, Provider, Reply};
use tfwave_core::state::State;
use tfwave_core::value::Value;
use tfwave_loader::{Cohort, Environment, Inputs, Loader, Repository};

pub const EXPAND: Options<'static> =
    Options { goal: Goal::Expand, refresh: true, targets: &[], replace: &[], timestamp: "", explain: None };

/// No plugin and no state.
struct Nothing;

impl Plugins for Nothing {
    fn provider(&self, _: &str) -> Reply<'_, Option<&dyn Provider>> {
        Ok(None)
    }

    fn is_waiting(&self) -> bool {
        false
    }
}

impl RemoteStates for Nothing {
    fn outputs<'a>(&self, _: &Arena<'a>, _: &str, _: Value<'a>, _: &str) -> Result<Option<Value<'a>>, EvalError> {
        Ok(None)
    }
}

pub fn folder() -> TempDir {
    tempfile::Builder::new().prefix("tfwave-bench").tempdir().unwrap()
}

/// A workload of scripts/generate.py.
pub fn generated(shape: &str, size: usize) -> TempDir {
    let folder = folder();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/generate.py");
    assert!(Command::new(script).args([shape, &size.to_string()]).arg(folder.path()).status().unwrap().success());
    folder
}

/// Calls `run` with a job for each root under `folder`.
pub fn with_jobs(folder: &Path, run: impl FnOnce(&[Job<'_>])) {
    let environment = Environment { current_folder: folder.to_owned(), ..Environment::default() };
    let repository = Repository::open(environment, None).unwrap();
    let roots = repository.discover(&[], None).unwrap();
    let arenas = Arenas::default();
    let loader = Loader::new(&arenas, &repository, Inputs::default());
    let cohort = Cohort::new(&arenas);
    let jobs = roots.iter().map(|root| loader.load(&cohort, root, None).unwrap()).map(|loaded| Job {
        tree: loaded.tree,
        workspace: Workspace::Implied,
        variables: loaded.variables,
        state: State::default(),
        files: loaded.files,
        syntax: loaded.syntax,
        remote_states: &Nothing,
        plugins: &Nothing,
    });
    run(&jobs.collect::<Vec<_>>());
}
