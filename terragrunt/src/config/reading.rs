//! What all the Terragrunt files that are read for one root share.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Place};
use tfwave_core::host::Syntax;
use tfwave_core::ir::Span;
use tfwave_core::value::{Cause, Outside, Type, Value};

use super::Terragrunt;
use super::{Secrets, Stacks};
use crate::commands;
use crate::error::{Checked, UnitError};
use crate::grammar::GRAMMAR;
use crate::names::{FILE, JSON_FILE, STACK_FILE, is_unit_file};
use tfwave_loader::disk::{Disk, Watch, private_place, show};
use tfwave_loader::lower::Document;
use tfwave_loader::{Documents, Repository};

/// How many locals, files and units a value may be read through, one inside another.
const MAX_HOPS: usize = 200;

/// [`Documents`] that outlive a reading's arena.
pub(crate) trait LastingDocuments {
    fn lend<'a>(&'a self, disk: &Disk, path: &Path, original: &Path) -> Checked<&'a Document<'a>>;
}

impl LastingDocuments for Documents<'_> {
    fn lend<'a>(&'a self, disk: &Disk, path: &Path, original: &Path) -> Checked<&'a Document<'a>> {
        Ok(self.get(disk, &GRAMMAR, path, original)?)
    }
}

/// Where a unit gets the outputs of another.
pub(crate) trait Upstreams<'a> {
    /// An object, which is empty if the unit that `path` names has no state. `None` if they cannot be known.
    fn outputs(&self, reading: &Reading<'_, 'a>, path: &Path) -> Checked<Option<Value<'a>>>;
}

pub(crate) struct Reading<'r, 'a> {
    pub terragrunt: &'a Terragrunt,
    pub repository: &'a Repository,
    pub arena: &'r Arena<'a>,
    pub syntax: &'a dyn Syntax,
    pub upstreams: Option<&'r dyn Upstreams<'a>>,
    pub watch: Option<&'a Watch>,
    /// Whether an input that is lacking is unknown, and no error.
    pub is_lenient: bool,
    /// Whether it only tells which units to run.
    pub is_discovering: bool,
    /// The Terraform command that the unit is read for, which decides whether mock outputs may stand in.
    pub command: &'static str,
    /// What `get_terraform_command()` gives. A plan's configuration is read for `plan` even when it is applied.
    pub running: &'static str,
    /// What `tfwave.toml` adds to the environment of the root that is read.
    pub env: &'r [(String, String)],
    /// Those that it has come by so far.
    pub secrets: RefCell<Secrets>,
    /// A stack file grows with its units, so it is better parsed once a run than once a cohort.
    pub stack_files: Option<&'a dyn LastingDocuments>,
    documents: &'r Documents<'a>,
    /// The folder that messages name files from.
    root: &'r Path,
    hops: Cell<usize>,
    pub(crate) outputs: Lazy<PathBuf, Option<Value<'a>>>,
    /// By the unit that is read, and the file.
    pub(crate) configs: Lazy<(PathBuf, PathBuf), Value<'a>>,
    pub(crate) values: Lazy<PathBuf, Option<Value<'a>>>,
}

impl<'r, 'a> Reading<'r, 'a> {
    /// A lenient reading, which knows no outputs.
    pub fn new(
        terragrunt: &'a Terragrunt,
        repository: &'a Repository,
        arena: &'r Arena<'a>,
        documents: &'r Documents<'a>,
        syntax: &'a dyn Syntax,
        root: &'r Path,
    ) -> Self {
        Self {
            terragrunt,
            repository,
            arena,
            syntax,
            upstreams: None,
            watch: None,
            is_lenient: true,
            is_discovering: true,
            command: "plan",
            running: "plan",
            env: &[],
            stack_files: None,
            secrets: RefCell::default(),
            documents,
            root,
            hops: Cell::new(0),
            outputs: Lazy::default(),
            configs: Lazy::default(),
            values: Lazy::default(),
        }
    }

    pub fn keep(&self, path: &Path) -> &'a Path {
        Path::new(self.arena.str(&path.to_string_lossy()))
    }

    pub(crate) fn document(&self, path: &Path) -> Checked<&'a Document<'a>> {
        let original = self.real(path);
        let document = match self.stack_files.filter(|_| path.ends_with(STACK_FILE)) {
            Some(stack_files) => stack_files.lend(self.disk(), path, &original),
            None => self.documents.get(self.disk(), &GRAMMAR, path, &original).map_err(UnitError::from),
        };
        document.map_err(|mut stop| {
            if let UnitError::Error(error) = &mut stop
                && let Some(place) = &mut error.place
            {
                let name = self.show(path);
                error.detail = error.detail.replace(&place.filename, &name);
                place.filename = name;
            }
            stop
        })
    }

    pub fn disk(&self) -> &'a Disk {
        &self.repository.disk
    }

    pub fn stacks(&self) -> &'a Stacks {
        &self.terragrunt.stacks
    }

    /// The file on disk that `path` stands for. It counts as read.
    pub fn real(&self, path: &Path) -> PathBuf {
        self.stacks().real(path, self.watch)
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        self.disk().is_file(&self.real(path))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.disk().is_folder(&self.stacks().real(path, None))
    }

    /// The configuration that `path` names: itself, or if it is a folder, the unit's file in it.
    pub fn config_file(&self, path: &Path) -> PathBuf {
        match self.stacks().real(path, None) {
            real if self.disk().is_file(&real) || is_unit_file(path.file_name().unwrap_or_default()) => path.to_owned(),
            _ => self.unit_file(path),
        }
    }

    pub fn unit_file(&self, folder: &Path) -> PathBuf {
        Some(folder.join(JSON_FILE)).filter(|file| self.is_file(file)).unwrap_or_else(|| folder.join(FILE))
    }

    /// What a command prints when it is run in `folder`, with `env` added to the environment.
    pub(crate) fn output(&self, words: &[&str], folder: &Path, env: &[(String, String)]) -> Result<String, String> {
        let mut variables = self.repository.environment.variables.clone();
        variables.extend(env.iter().cloned());
        let stage = self.stacks().stage(folder);
        if let Some(stage) = &stage {
            stage.fill()?;
        }
        self.terragrunt.programs.pass(|| commands::output(words, folder, &variables))
    }

    pub fn doubt(&self, why: impl FnOnce() -> String) {
        if let Some(watch) = self.watch {
            watch.doubt(why());
        }
    }

    pub fn show(&self, path: &Path) -> String {
        show(&pathdiff::diff_paths(path, self.root).unwrap_or_else(|| path.to_owned()))
    }

    /// Without its line, since inputs may be secret.
    pub(crate) fn place(&self, document: &Document<'_>, span: Span) -> Place {
        Place { filename: self.show(Path::new(document.file.name)), ..private_place(&document.file, span) }
    }

    pub(crate) fn path_value(&self, path: &Path) -> Value<'a> {
        self.arena.string(&show(path))
    }

    pub(crate) fn lacking(&self, ty: &'a Type<'a>, cause: Cause, name: &str) -> Value<'a> {
        self.arena.from_outside(self.arena.unknown(ty), Outside::Lacking { cause, name: self.arena.str(name) })
    }

    /// An unknown of the type `ty`, for the same reason as the first in `like`.
    pub(crate) fn unknown_like(&self, ty: &'a Type<'a>, like: Value<'a>) -> Value<'a> {
        super::inputs::unknown_like(self.arena, ty, like)
    }
}

/// Values that are made when they are first wanted. `None` stands for one that is being made.
pub(crate) struct Lazy<K, V>(RefCell<HashMap<K, Option<Checked<V>>>>);

impl<K, V> Default for Lazy<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Lazy<K, V> {
    /// `name` says what the value is, should it turn out to need itself.
    pub fn get(&self, reading: &Reading<'_, '_>, key: K, name: &str, make: impl FnOnce() -> Checked<V>) -> Checked<V> {
        if let Some(known) = self.0.borrow().get(&key) {
            let cycle = || Err(UnitError::refused(Code::CycleInTerragruntFiles, format!("{name} depends on itself.")));
            return known.clone().unwrap_or_else(cycle);
        }
        if reading.hops.get() == MAX_HOPS {
            let detail = format!("{name} is read through more than {MAX_HOPS} locals, files and units.");
            return Err(UnitError::refused(Code::ReferencesNestTooDeeply, detail));
        }
        self.0.borrow_mut().insert(key.clone(), None);
        reading.hops.update(|hops| hops + 1);
        let made = make();
        reading.hops.update(|hops| hops - 1);
        self.0.borrow_mut().insert(key, Some(made.clone()));
        made
    }
}
