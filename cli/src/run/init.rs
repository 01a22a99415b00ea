//! `tfwave init`: fetches what each root needs, and caches its providers' schemas.

use rayon::prelude::*;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::provider::Halt;
use tfwave_core::state::State;
use tfwave_fetch::{Install, InstalledProvider};
use tfwave_loader::{Cohort, Inputs, Loaded, Loader, Repository, Root};
use tfwave_providers::Limits;

use super::plugins::RunPlugins;
use super::{Progress, Timings};

pub struct Prepared<'r> {
    pub root: &'r Root,
    pub providers: Vec<InstalledProvider>,
    pub errors: Vec<Diagnostic>,
}

pub fn prepare<'r>(
    repository: &Repository,
    roots: &'r [Root],
    inputs: Inputs,
    limits: Limits,
    progress: Progress,
    timings: &mut Timings,
) -> Vec<Prepared<'r>> {
    let arenas = repository.arenas();
    let loader = Loader::new(&arenas, repository, inputs);
    loader.expect(roots);
    let plugins = RunPlugins::live(&arenas, loader.fetcher(), limits);
    let prepare_root = |root| {
        let (arenas, mut providers) = (repository.arenas(), Vec::new());
        let mut errors = match loader.load(&Cohort::new(&arenas), root, None) {
            Ok(loaded) => {
                install(&loader, &plugins, root, &loaded, &mut providers).unwrap_or_else(|error| vec![*error])
            }
            Err(diagnostics) => diagnostics,
        };
        errors.retain(Diagnostic::is_error);
        progress.advance(1);
        Prepared { root, providers, errors }
    };
    let prepared = roots.par_iter().map(prepare_root).collect();
    timings.providers = plugins.counters();
    prepared
}

/// Adds to `installed`, and gives an error for each provider that cannot be installed or started.
fn install(
    loader: &Loader<'_>,
    plugins: &RunPlugins<'_>,
    root: &Root,
    loaded: &Loaded<'_>,
    installed: &mut Vec<InstalledProvider>,
) -> Result<Vec<Diagnostic>, Box<Diagnostic>> {
    let cohort = plugins.cohort();
    let mut errors = Vec::new();
    for needed in loaded.providers(&[])? {
        let plugins = cohort.root(root, loaded, State::default(), &Default::default(), &Default::default())?;
        let refusals = loop {
            match plugins.provider(&needed.source) {
                Err(Halt::Pending) => cohort.wait(),
                Err(Halt::Refused(refusals)) => break refusals,
                Ok(_) => break Vec::new(),
            }
        };
        errors.extend(refusals.into_iter().map(|refusal| Diagnostic::error(refusal.summary, refusal.detail)));
        installed.extend(loader.fetcher().provider(&needed.request(&root.folder), Install::IfMissing));
    }
    Ok(errors)
}
