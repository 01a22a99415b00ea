//! Resolving a root's module calls, all the way down.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashSet;
use path_clean::PathClean;
use tfwave_core::diagnostic::{Code, Diagnostic, EvalError, Place};
use tfwave_core::id::Table;
use tfwave_core::ir::{Call, Dialect, Expr, Module, ModuleTree};
use tfwave_core::limits::Limit;
use tfwave_core::value::Value;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use super::constants::{Scope, Variables};
use super::installed::Installed;
use super::library::Lowering;
use super::versions::Pins;
use super::{Loading, ModuleFiles};
use crate::disk::{Location, MODULES_FOLDER, show};
use crate::root::engine::VERSION_FILES;

/// Where a module stands in the tree and on disk.
#[derive(Default)]
struct Placement {
    /// The names of the calls that lead to it, joined with dots.
    key: String,
    depth: usize,
    location: Location,
    /// The top of the fetched package that it lies in, as shown.
    package: Option<PathBuf>,
}

/// A call whose source is not a local path, whether or not its module could be fetched.
#[derive(Clone, Copy)]
pub struct RemoteCall<'a> {
    /// The names of the calls that lead to it, joined with dots.
    pub(super) key: &'a str,
    pub source: &'a str,
    /// The `version` argument, and the version of a registry's module that it led to.
    pub constraint: Option<&'a str>,
    pub release: Option<&'a str>,
}

/// A root's modules.
pub(super) struct Modules<'a> {
    pub tree: &'a ModuleTree<'a>,
    /// The folder that each fetched package is in.
    pub mounts: &'a [(&'a str, &'a str)],
    /// Sorted by key.
    pub remote_calls: &'a [RemoteCall<'a>],
}

/// Why a call has no module.
struct ModuleCallError {
    error: EvalError,
    blamed: Expr,
    /// The configuration may be right, and only something outside it lacking.
    is_lacking: bool,
}

impl ModuleCallError {
    fn of(blamed: Expr) -> impl Fn(EvalError) -> Self {
        move |error| Self { is_lacking: error.code() == Code::NoValueWhileLoading, error, blamed }
    }

    fn new(code: Code, detail: impl ToString, blamed: Expr) -> Self {
        Self::of(blamed)(EvalError::new(code, detail.to_string()))
    }

    fn lacking(self) -> Self {
        Self { is_lacking: true, ..self }
    }
}

struct Builder<'b, 'l, 'run, 'a> {
    loading: &'b mut Loading<'l, 'run, 'a>,
    installed: Installed,
    mounts: Vec<(&'a str, &'a str)>,
    remote_calls: Vec<RemoteCall<'a>>,
    /// The folders whose diagnostics are already reported.
    reported: HashSet<&'a str>,
    /// Those of each module, with its folder.
    pins: Vec<(&'a str, Arc<Pins>)>,
    /// Where the modules' diagnostics are that a pin elsewhere in the tree might explain.
    unexplained: Vec<usize>,
    calls: usize,
    is_past_limit: bool,
}

impl<'a> Loading<'_, '_, 'a> {
    pub(super) fn tree(&mut self, module: &'a Module<'a>, pins: Arc<Pins>, given: Variables<'a>) -> Modules<'a> {
        let Self { arena, root, .. } = *self;
        if let Some(watch) = self.watch {
            let files = root.folder.ancestors().flat_map(|folder| VERSION_FILES.map(|(name, _)| folder.join(name)));
            files.for_each(|file| watch.file(&file));
        }
        let data_folder = self.loader.repository.data_folder(self.listing()).filter(|_| self.handover.is_none());
        let installed = data_folder
            .map(|data| Installed::read(&self.loader.repository.disk, &root.folder.join(data)))
            .unwrap_or_default();
        let hops = Cell::new(0);
        let scope = self.scope(module, given, &hops);
        let mut builder = Builder {
            loading: self,
            installed,
            mounts: Vec::new(),
            remote_calls: Vec::new(),
            reported: HashSet::new(),
            pins: vec![(".", pins)],
            unexplained: Vec::new(),
            calls: 0,
            is_past_limit: false,
        };
        let tree = builder.subtree(&scope, &Placement::default(), ".");
        builder.loading.check_pins(tree.dialect(), &builder.pins, &builder.unexplained);
        builder.mounts.sort_unstable();
        builder.remote_calls.sort_unstable_by_key(|call| call.key);
        Modules {
            tree: arena.alloc(tree),
            mounts: arena.slice(&builder.mounts),
            remote_calls: arena.slice(&builder.remote_calls),
        }
    }
}

impl<'run, 'a> Builder<'_, '_, 'run, 'a> {
    fn subtree(&mut self, scope: &Scope<'_, 'a>, placement: &Placement, path: &'a str) -> ModuleTree<'a> {
        let arena = self.loading.arena;
        let module = scope.module;
        let tree = ModuleTree { module, path, source: "", version: "", children: Table::default() };
        for for_each in module.declared.providers.rows.iter().filter_map(|provider| provider.for_each) {
            check_instances(scope, for_each).unwrap_or_else(|refusal| self.report(&tree, &refusal));
        }
        let mut children = Vec::with_capacity(module.declared.calls.len());
        for call in module.declared.calls.rows {
            if self.is_past_limit {
                break;
            }
            children.push(self.child(scope, placement, call).unwrap_or_else(|refusal| {
                self.report(&tree, &refusal);
                Err(arena.str(refusal.error.detail()))
            }));
        }
        ModuleTree { children: Table::new(arena.slice(&children)), ..tree }
    }

    fn report(&mut self, tree: &ModuleTree<'a>, ModuleCallError { error, blamed, is_lacking }: &ModuleCallError) {
        if !(*is_lacking && self.loading.loader.inputs.expand) {
            let place = without_credentials(tree.place(tree.module.code.span(*blamed)));
            self.loading.diagnostics.push(Diagnostic::error(error.code(), error.detail()).at(place));
        }
    }

    /// The inner error is for a module with errors of its own, which are already reported.
    fn child(
        &mut self,
        scope: &Scope<'_, 'a>,
        caller: &Placement,
        call: &'a Call<'a>,
    ) -> Result<Result<ModuleTree<'a>, &'a str>, ModuleCallError> {
        self.count_call(caller, call)?;
        let placement = self.locate(scope, caller, call)?;
        let path = self.loading.arena.str(&show(&placement.location.shown));
        let unreadable = |error| {
            let detail = format!("The folder {path} of module {} cannot be read: {error}.", call.name);
            ModuleCallError::new(Code::UnreadableModuleFolder, detail, call.source)
        };
        let lowering = self.lower(scope.module.declared.dialect, &placement).map_err(unreadable)?;
        if !lowering.diagnostics.is_empty() && self.reported.insert(path) {
            let first = self.loading.diagnostics.len();
            self.loading.diagnostics.extend(lowering.diagnostics.iter().map(|diagnostic| in_folder(diagnostic, path)));
            if lowering.pins.later_release(scope.module.declared.dialect).is_none() {
                self.unexplained.extend(first..self.loading.diagnostics.len());
            }
        }
        self.pins.push((path, lowering.pins));
        let Some(module) = lowering.module else { return Ok(Err("It has errors.")) };
        let text = |expr: Option<Expr>| expr.and_then(|expr| scope.text(expr).ok()?).unwrap_or_default();
        let source = text(Some(call.source));
        let version = text(call.version);
        let scope = scope.child(call, module, path);
        match scope.inconstant_argument() {
            Some((error, argument)) => Err(ModuleCallError::of(argument)(error)),
            None => Ok(Ok(ModuleTree { source, version, ..self.subtree(&scope, &placement, path) })),
        }
    }

    fn lower(&self, dialect: Dialect, placement: &Placement) -> Result<Lowering<'run>, String> {
        let library = &self.loading.loader.library;
        let files = self.loading.handover.map(|handover| handover.module_files(&placement.location));
        let folder = match files.transpose().map_err(|error| error.to_string())? {
            None => placement.location.real.clone(),
            Some(ModuleFiles::Folder(folder)) => folder,
            Some(ModuleFiles::Assembled(listing)) => return Ok(library.assembled(dialect, &listing)),
        };
        if let Some(watch) = self.loading.watch {
            watch.module(&folder);
        }
        library.module(dialect, &folder)
    }

    fn count_call(&mut self, caller: &Placement, call: &Call<'_>) -> Result<(), ModuleCallError> {
        self.calls += 1;
        let limits = self.loading.arena.limits();
        let checked = limits
            .check(Limit::ModuleDepth, caller.depth + 1)
            .and_then(|()| limits.check(Limit::ModuleCalls, self.calls));
        self.is_past_limit = checked.is_err();
        checked.map_err(ModuleCallError::of(call.source))
    }

    fn locate(
        &mut self,
        scope: &Scope<'_, 'a>,
        caller: &Placement,
        call: &Call<'a>,
    ) -> Result<Placement, ModuleCallError> {
        let invalid =
            |detail: &dyn ToString| ModuleCallError::new(Code::InvalidModuleSource, detail.to_string(), call.source);
        let text = scope.text(call.source).map_err(ModuleCallError::of(call.source))?;
        let text = text.ok_or_else(|| invalid(&"A module's source cannot be null."))?;
        let source = (!Source::is_local(text))
            .then(|| self.loading.loader.library.source(scope.module.declared.dialect, text))
            .transpose()
            .map_err(|error| invalid(&error))?;
        let constraints = constraints(scope, call, source.as_ref())?;
        let key = if caller.depth == 0 { call.name.to_owned() } else { format!("{}.{}", caller.key, call.name) };
        let (location, package) = match source {
            None => (self.local(caller, text).map_err(|error| invalid(&error))?, caller.package.clone()),
            Some(source) => {
                let constraint = call.version.and_then(|version| scope.text(version).ok()?);
                let mut noted =
                    RemoteCall { key: self.loading.arena.str(&key), source: text, constraint, release: None };
                let found = self.remote(scope.module.declared.dialect, &mut noted, (source, constraints), call);
                self.remote_calls.push(noted);
                found?
            }
        };
        Ok(Placement { key, depth: caller.depth + 1, location, package })
    }

    fn local(&self, caller: &Placement, text: &str) -> Result<Location, String> {
        let relative = PathBuf::from(text.replace('\\', "/")).clean();
        if caller.package.as_ref().is_some_and(|top| !caller.location.shown.join(&relative).clean().starts_with(top)) {
            return Err(format!("The path {text} leads out of the package that the calling module was fetched in."));
        }
        if let Some(handover) = self.loading.handover.filter(|_| caller.package.is_none()) {
            return handover.locate_module(&caller.location.shown.join(&relative), text);
        }
        let found = if caller.depth == 0 {
            self.follow_from_root(&relative)
        } else {
            if let Some(watch) = self.loading.watch {
                watch.file(&caller.location.real.join(&relative));
            }
            self.loading.loader.repository.links.follow(caller.location.clone(), &relative)
        };
        found.map_err(|error| format!("The path {text} cannot be followed: {error}."))
    }

    fn follow_from_root(&self, path: &Path) -> std::io::Result<Location> {
        let links = &self.loading.loader.repository.links;
        let folder = &self.loading.root.folder;
        if let Some(watch) = self.loading.watch {
            watch.file(&folder.join(path));
        }
        links.follow(Location { shown: PathBuf::new(), real: links.real(folder)? }, path)
    }

    /// A module from elsewhere, and the top of its package. `noted` learns its release.
    fn remote(
        &mut self,
        dialect: Dialect,
        noted: &mut RemoteCall<'a>,
        wanted: (Source, Constraints),
        call: &Call<'_>,
    ) -> Result<(Location, Option<PathBuf>), ModuleCallError> {
        let library = &self.loading.loader.library;
        let arena = self.loading.arena;
        let key = noted.key;
        let installed = (self.installed.folder(key, &wanted.0, &wanted.1))
            .filter(|_| library.fetcher.accepts_earlier_copy(&wanted.0))
            .and_then(|path| self.follow_from_root(path).ok());
        if let Some(location) =
            installed.filter(|location| self.loading.loader.repository.disk.is_folder(&location.real))
        {
            noted.release = self.installed.release(key).map(|release| arena.str(release));
            return Ok((location, None));
        }
        let fetched = library
            .fetch(dialect, &wanted)
            .map_err(|error| ModuleCallError::new(Code::ModuleCannotBeFetched, error, call.source).lacking())?;
        noted.release = fetched.release.as_deref().map(|release| arena.str(release));
        self.mounts.push((key, arena.str(&fetched.package.to_string_lossy())));
        let top = Path::new(MODULES_FOLDER).join(key);
        let mut location = Location { shown: top.clone(), real: fetched.package.clone() };
        if !fetched.subfolder.as_os_str().is_empty() {
            location.shown.push(&fetched.subfolder);
            location.real.push(&fetched.subfolder);
        }
        Ok((location, Some(top)))
    }
}

/// OpenTofu settles a provider's instances before it plans, even if nothing uses them.
fn check_instances(scope: &Scope<'_, '_>, for_each: Expr) -> Result<(), ModuleCallError> {
    match scope.setting(for_each).map_err(ModuleCallError::of(for_each))? {
        Value::Map(_) | Value::Object(_) | Value::Set(_) => Ok(()),
        _ => Err(ModuleCallError::new(Code::InvalidForEach, "for_each needs a map or a set of strings.", for_each)),
    }
}

fn constraints<'a>(
    scope: &Scope<'_, 'a>,
    call: &Call<'a>,
    source: Option<&Source>,
) -> Result<Constraints, ModuleCallError> {
    let Some(version) = call.version else { return Ok(Constraints::default()) };
    let Some(text) = scope.text(version).map_err(ModuleCallError::of(version))? else {
        return Ok(Constraints::default());
    };
    let invalid = |detail: String, blamed| ModuleCallError::new(Code::InvalidModuleVersion, detail, blamed);
    if !source.is_some_and(Source::is_registry) {
        let detail = "Only a module from a registry takes a version. A git source picks one with ?ref=.";
        return Err(invalid(detail.into(), call.source));
    }
    Constraints::parse(text).map_err(|error| invalid(error.to_string(), version))
}

pub(super) fn in_folder(diagnostic: &Diagnostic, folder: &str) -> Diagnostic {
    let mut diagnostic = diagnostic.clone();
    if let Some(place) = diagnostic.place.as_mut().filter(|_| folder != ".") {
        place.filename = format!("{folder}/{}", place.filename);
    }
    diagnostic
}

/// Drops a line whose source address may carry a password, a key or a signed query.
fn without_credentials(mut place: Place) -> Place {
    let line = &place.line_text;
    let mut parameters = line.split(['?', '&']).skip(1);
    if (line.contains("://") && line.contains('@') && !line.contains("://git@"))
        || parameters.any(|parameter| !parameter.starts_with("ref=") && !parameter.starts_with("depth="))
    {
        place.line_text.clear();
    }
    place
}
