//! `tfwave init`: fetches what each root needs, and caches its providers' schemas.

use rayon::prelude::*;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::provider::ProviderError;
use tfwave_core::state::State;
use tfwave_fetch::{Install, InstalledProvider};
use tfwave_loader::{Cohort, Loaded, Loader, Root};

use crate::error::Error;
use crate::observer::Progress;
use crate::options::Selection;
use crate::session::Session;
use crate::sweep::RunPlugins;

pub struct Prepared<'r> {
    pub root: &'r Root,
    pub providers: Vec<InstalledProvider>,
    pub errors: Vec<Diagnostic>,
}

impl Session<'_> {
    /// Prepares the roots, and shows `consumer` what each has got.
    pub fn init<T>(&mut self, selection: &Selection, consumer: impl FnOnce(&[Prepared<'_>]) -> T) -> Result<T, Error> {
        let chosen = self.select(selection, &[])?;
        let repository = self.repository;
        let progress = Progress::start(self.observer, chosen.roots().len());
        let arenas = repository.arenas();
        let loader = Loader::new(&arenas, repository, self.inputs(&[]));
        loader.expect(chosen.roots());
        let plugins = RunPlugins::live(&arenas, loader.fetcher(), self.settings.provider_limits());
        let prepare = |root| {
            let arenas = repository.arenas();
            let mut providers = Vec::new();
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
        let prepared: Vec<_> = chosen.roots().par_iter().map(prepare).collect();
        self.timings.providers = plugins.counters();
        drop(progress);
        Ok(consumer(&prepared))
    }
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
        let said = loop {
            match plugins.provider(&needed.source) {
                Err(ProviderError::Pending) => cohort.wait(),
                Err(ProviderError::Refused(said)) => break said,
                Ok(_) => break Vec::new(),
            }
        };
        errors
            .extend(said.into_iter().map(|said| Diagnostic::error(said.code, said.detail).with_summary(said.summary)));
        installed.extend(loader.fetcher().provider(&needed.request(&root.folder), Install::IfMissing));
    }
    Ok(errors)
}
