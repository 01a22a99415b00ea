//! What the roots of a run share: child modules and templates, each fetched, read and lowered once.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::ir::{Dialect, Module};
use tfwave_fetch::module::{Fetched, Source};
use tfwave_fetch::version::Constraints;
use tfwave_fetch::{Fetcher, Memo};

use super::look_ahead::LookAhead;
use super::versions::{PinnedRoots, Pins};
use super::{Documents, Repository, Templates};
use crate::disk::{Folder, Sources};
use crate::lower;
use crate::root::engine;

/// A module, unless its diagnostics hold an error. Their file names are bare.
#[derive(Clone)]
pub struct Lowering<'a> {
    pub module: Option<&'a Module<'a>>,
    pub diagnostics: Arc<[Diagnostic]>,
    pub(super) pins: Arc<Pins>,
}

/// The modules in one tier of arenas, by content.
pub(super) struct Lowerings<'a> {
    pub arenas: &'a Arenas,
    by_fingerprint: Memo<u128, Lowering<'a>>,
}

impl<'a> Lowerings<'a> {
    pub fn new(arenas: &'a Arenas) -> Self {
        Self { arenas, by_fingerprint: Memo::default() }
    }

    pub fn lower(&self, dialect: Dialect, sources: &Sources) -> Lowering<'a> {
        let files = match sources.files_in(dialect) {
            Ok(files) => files,
            Err(errors) => return Lowering { module: None, diagnostics: errors.into(), pins: Arc::default() },
        };
        let fingerprint = sources.fingerprint(dialect);
        self.by_fingerprint.get(&fingerprint, || {
            let arena = self.arenas.lend();
            let pins = Arc::new(Pins::of(dialect, &arena, &files));
            match lower::module_in(dialect, &arena, &files, fingerprint) {
                Ok(lowered) => Lowering { module: Some(lowered.module), diagnostics: lowered.warnings.into(), pins },
                Err(mut diagnostics) => {
                    pins.explain(dialect, &mut diagnostics);
                    Lowering { module: None, diagnostics: diagnostics.into(), pins }
                }
            }
        })
    }
}

type Fetch = tfwave_fetch::Result<Arc<Fetched>>;

pub(super) struct Library<'run> {
    repository: &'run Repository,
    pub fetcher: Arc<Fetcher>,
    pub look_ahead: LookAhead<'run>,
    pub pinned: PinnedRoots,
    pub documents: Documents<'run>,
    lowerings: Lowerings<'run>,
    /// For each dialect, as are the next three.
    by_folder: [Memo<OsString, Result<Lowering<'run>, String>>; 2],
    sources: [Memo<String, tfwave_fetch::Result<Source>>; 2],
    fetched: [Memo<(Source, Constraints), Fetch>; 2],
    templates: [Templates<'run>; 2],
}

impl<'run> Library<'run> {
    pub fn new(arenas: &'run Arenas, repository: &'run Repository, fetcher: Arc<Fetcher>) -> Self {
        Self {
            repository,
            look_ahead: LookAhead::new(Arc::clone(&fetcher), repository.disk.clone(), repository.config.limits),
            fetcher,
            pinned: PinnedRoots::default(),
            documents: Documents::new(arenas),
            lowerings: Lowerings::new(arenas),
            by_folder: Default::default(),
            sources: Default::default(),
            fetched: Default::default(),
            templates: Dialect::ALL.map(|dialect| Templates::new(arenas, dialect)),
        }
    }

    /// The module in `folder`, or why the folder cannot be listed.
    pub fn module(&self, dialect: Dialect, folder: &Path) -> Result<Lowering<'run>, String> {
        self.by_folder[dialect as usize].get(folder.as_os_str(), || {
            let folder = self.repository.take_module(folder).map_err(|error| error.to_string())?;
            Ok(self.lowerings.lower(dialect, &folder.sources()))
        })
    }

    /// The module whose files are those of `listing`, which is not on disk as one folder.
    pub fn assembled(&self, dialect: Dialect, listing: &Folder) -> Lowering<'run> {
        self.lowerings.lower(dialect, &listing.sources())
    }

    pub fn templates(&self, dialect: Dialect) -> &Templates<'run> {
        &self.templates[dialect as usize]
    }

    /// Thousands of calls share a few dozen sources, and each is costly to parse.
    pub fn source(&self, dialect: Dialect, text: &str) -> tfwave_fetch::Result<Source> {
        self.sources[dialect as usize].get(text, || Source::parse_for(dialect.registry(), text))
    }

    pub fn fetch(&self, dialect: Dialect, wanted: &(Source, Constraints)) -> Fetch {
        self.fetched[dialect as usize].get(wanted, || {
            let (source, constraints) = wanted;
            if self.fetcher.asks_server(source) {
                self.look_ahead.start();
            }
            self.fetcher.of(engine::tool(dialect)).module(source, constraints).map(Arc::new)
        })
    }
}
