//! Looking up a run's module sources side by side, before loading gets to them.
//!
//! Loading has a thread for each core and takes a root's calls in turn, so it would wait for one server after another.
//! The first source that needs a server starts a quick reading of every root, which finds the calls whose `source` is
//! written out, and fetches them. Nothing here decides anything: the fetcher keeps each answer, and loading asks it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bumpalo::Bump;
use hashbrown::HashSet;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tfwave_core::id::Id;
use tfwave_core::ir::{Dialect, FileId};
use tfwave_core::limits::Limits;
use tfwave_fetch::Fetcher;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use crate::disk::{Disk, Folder};
use crate::root::{Root, engine};
use crate::syntax::{self, Kind};

/// An OpenSSH server starts to drop connections when more than ten are logging in.
const THREADS: usize = 10;

/// Room for the parser at the deepest nesting that the limits admit. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 64 << 20;

pub(super) struct LookAhead<'run> {
    roots: OnceLock<&'run [Root]>,
    threads: OnceLock<Option<ThreadPool>>,
    scout: Arc<Scout>,
}

struct Scout {
    fetcher: Arc<Fetcher>,
    disk: Disk,
    limits: Limits,
    seen: Mutex<HashSet<Visit>>,
    is_over: AtomicBool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Visit {
    Folder(PathBuf, Dialect),
    Package(Source, Constraints, Dialect),
}

impl<'run> LookAhead<'run> {
    pub fn new(fetcher: Arc<Fetcher>, disk: Disk, limits: Limits) -> Self {
        let scout = Scout { fetcher, disk, limits, seen: Mutex::default(), is_over: AtomicBool::new(false) };
        Self { roots: OnceLock::new(), threads: OnceLock::new(), scout: Arc::new(scout) }
    }

    pub fn expect(&self, roots: &'run [Root]) {
        self.roots.get_or_init(|| roots);
    }

    /// Returns at once. If no threads can be had, loading does all the work.
    pub fn start(&self) {
        let Some(roots) = self.roots.get() else { return };
        self.threads.get_or_init(|| {
            let threads = ThreadPoolBuilder::new().num_threads(THREADS).stack_size(STACK_SIZE).panic_handler(drop);
            let threads = threads.build().ok()?;
            for root in roots.iter().filter(|root| root.error.is_none()) {
                let root = root.clone();
                let scout = Arc::clone(&self.scout);
                threads.spawn(move || scout.read_root(&root));
            }
            Some(threads)
        });
    }
}

impl Drop for LookAhead<'_> {
    fn drop(&mut self) {
        self.scout.is_over.store(true, Relaxed);
    }
}

impl Scout {
    fn read_root(self: &Arc<Self>, root: &Root) {
        let dialect = root.dialect(&root.listing);
        if let Some((source, constraints)) = root.package.as_deref() {
            self.queue(Visit::Package(source.clone(), constraints.clone(), dialect));
        }
        self.read(&root.listing, dialect);
    }

    fn read(self: &Arc<Self>, folder: &Folder, dialect: Dialect) {
        if self.is_over.load(Relaxed) {
            return;
        }
        let sources = folder.sources();
        let files = sources.files_in(dialect).unwrap_or_default();
        // An override may replace a source, which must then not be asked for.
        if files.iter().any(|file| file.name.contains("override.")) {
            return;
        }
        for file in files.iter().filter(|file| file.text.contains("module")) {
            let bump = Bump::new();
            let body = syntax::parse_body(&bump, syntax::Source::file(FileId::new(0), file.text, &self.limits));
            let calls = body.unwrap_or_default().blocks_named("module");
            for visit in calls.filter_map(|call| called(&call.body, &folder.path, dialect)) {
                self.queue(visit);
            }
        }
    }

    /// Call it from one of the look-ahead's threads, which is how the work finds their pool.
    fn queue(self: &Arc<Self>, visit: Visit) {
        if self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(visit.clone()) {
            let scout = Arc::clone(self);
            rayon::spawn(move || _ = scout.visit(visit));
        }
    }

    fn visit(self: &Arc<Self>, visit: Visit) -> Option<()> {
        match visit {
            _ if self.is_over.load(Relaxed) => {}
            Visit::Folder(path, dialect) => self.read(&Folder::list(&self.disk, path, &self.limits).ok()?, dialect),
            Visit::Package(source, constraints, dialect) => {
                let fetched = self.fetcher.of(engine::tool(dialect)).module(&source, &constraints).ok()?;
                self.queue(Visit::Folder(fetched.package.join(fetched.subfolder), dialect));
            }
        }
        Some(())
    }
}

/// What a `module` block in `folder` calls, if that can be told without evaluating anything.
fn called(call: &syntax::Body<'_>, folder: &Path, dialect: Dialect) -> Option<Visit> {
    let text = |name: &str| if let Kind::String(text) = call.value(name)?.kind { Some(text) } else { None };
    let source = text("source")?;
    if Source::is_local(source) {
        return Some(Visit::Folder(folder.join(source).canonicalize().ok()?, dialect));
    }
    let constraints = match call.value("version") {
        Some(_) => Constraints::parse(text("version")?).ok()?,
        None => Constraints::default(),
    };
    Some(Visit::Package(Source::parse_for(dialect.registry(), source).ok()?, constraints, dialect))
}
