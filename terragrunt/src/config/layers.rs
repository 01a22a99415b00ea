//! A Terragrunt file with those that it includes, and what the names in their expressions stand for.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::eval::hosted::{self, Host};
use tfwave_core::host::{Files, Syntax};
use tfwave_core::ir::{Expr, Op};
use tfwave_core::ops;
use tfwave_core::value::{Cause, Type, Value};

use super::Reading;
use super::block::Block;
use super::files::ConfigFiles;
use super::reading::Lazy;
use crate::error::{Checked, UnitError};
use crate::names::{STACK_FILE, VALUES_FILE};
use tfwave_loader::RootFiles;
use tfwave_loader::lower::Document;

/// Stands for an error in another file, which `try` may catch.
const ELSEWHERE: Code = Code::InvalidTerragruntConfiguration;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Merge {
    None,
    Shallow,
    Deep,
}

/// One file of a [`Config`].
pub(crate) struct Layer<'a> {
    pub document: &'a Document<'a>,
    /// The label of the `include` block that names it. `None` for the file that includes the others.
    pub label: Option<&'a str>,
    /// How the stronger files are merged into it.
    pub merge: Merge,
    is_exposed: bool,
    /// As in Terragrunt, `file()` starts at the file that calls it.
    files: &'a ConfigFiles<'a>,
    locals: Lazy<&'a str, Value<'a>>,
    pub features: Lazy<&'a str, Option<Value<'a>>>,
}

impl<'a> Layer<'a> {
    fn open(reading: &Reading<'_, 'a>, path: &Path) -> Checked<Self> {
        let arena = reading.arena;
        let document = reading.document(path)?;
        let folder = Path::new(document.file.name).parent().unwrap_or(Path::new("/"));
        let disk = RootFiles::new(arena, reading.repository, folder, &[]).watched(reading.watch);
        Ok(Self {
            document,
            label: None,
            merge: Merge::Shallow,
            is_exposed: false,
            files: arena.alloc(ConfigFiles { disk, stacks: reading.stacks(), watch: reading.watch }),
            locals: Lazy::default(),
            features: Lazy::default(),
        })
    }

    pub fn path(&self) -> &'a Path {
        Path::new(self.document.file.name)
    }

    pub fn folder(&self) -> &'a Path {
        self.path().parent().unwrap_or(Path::new("/"))
    }
}

pub(crate) struct Config<'r, 'a> {
    pub(crate) reading: &'r Reading<'r, 'a>,
    /// The folder of the unit for which this is read.
    pub(crate) unit: PathBuf,
    pub(crate) own: Layer<'a>,
    /// In the order written.
    pub(crate) includes: Vec<Layer<'a>>,
    /// What `tfwave.toml` adds to the unit's environment.
    pub(crate) env: &'r [(String, String)],
    /// Whether it is read only to find its `iam_role`, and so without assuming that.
    pub(crate) is_finding_role: bool,
    /// Whether it is what `read_terragrunt_config` gives, and not the unit itself.
    pub(crate) is_read_by_function: bool,
    pub(crate) dependencies: Lazy<(Option<&'a str>, &'a str), Value<'a>>,
    pub(crate) members: Lazy<(Option<&'a str>, &'static str), Option<Value<'a>>>,
}

impl<'r, 'a> Config<'r, 'a> {
    pub fn of_unit(reading: &'r Reading<'r, 'a>, folder: &Path, env: &'r [(String, String)]) -> Checked<Self> {
        reading.check_generated(folder)?;
        Self::open(reading, &reading.unit_file(folder), folder, env)
    }

    pub(crate) fn of_stack(reading: &'r Reading<'r, 'a>, folder: &Path) -> Checked<Self> {
        Self::alone(reading, &folder.join(STACK_FILE), folder, reading.env)
    }

    pub fn open(reading: &'r Reading<'r, 'a>, path: &Path, unit: &Path, env: &'r [(String, String)]) -> Checked<Self> {
        let mut config = Self::alone(reading, path, unit, env)?;
        // Until the includes are known, nor is the role.
        config.is_finding_role = true;
        let mut includes: Vec<Layer<'a>> = Vec::new();
        for section in config.own.document.top.blocks_named("include") {
            let block = Block::written(&config, &config.own, section);
            if block.label.is_empty() && includes.iter().any(|include| include.label == Some("")) {
                return Err(block.invalid("", "has no label, and only one include block may go without"));
            }
            includes.push(config.include(&block)?);
        }
        Ok(Self { includes, is_finding_role: false, ..config })
    }

    /// The file at `path`, without any that it includes.
    pub(crate) fn alone(
        reading: &'r Reading<'r, 'a>,
        path: &Path,
        unit: &Path,
        env: &'r [(String, String)],
    ) -> Checked<Self> {
        Ok(Self {
            reading,
            unit: unit.to_owned(),
            own: Layer::open(reading, path)?,
            includes: Vec::new(),
            env,
            is_finding_role: false,
            is_read_by_function: false,
            dependencies: Lazy::default(),
            members: Lazy::default(),
        })
    }

    fn include(&self, block: &Block<'_, 'a>) -> Checked<Layer<'a>> {
        let path = self.folder().join(block.required("path")?).clean();
        if !self.reading.is_file(&path) {
            return Err(block.invalid("path", &format!("names {}, which is not a file", self.reading.show(&path))));
        }
        let strategies = [("shallow", Merge::Shallow), ("deep", Merge::Deep), ("no_merge", Merge::None)];
        let merge = block.choice("merge_strategy", &strategies)?.unwrap_or(Merge::Shallow);
        let is_exposed = block.flag("expose")?.unwrap_or(false);
        let layer = Layer { label: Some(block.label), merge, is_exposed, ..Layer::open(self.reading, &path)? };
        if let Some(nested) = layer.document.top.blocks_named("include").next() {
            let error = UnitError::error(Code::NestedInclude, "A file that is included cannot include another.");
            return Err(error.at(self.reading.place(layer.document, nested.span)));
        }
        Ok(layer)
    }

    /// `get_terragrunt_dir()`.
    pub(crate) fn folder(&self) -> &'a Path {
        self.own.folder()
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = &Layer<'a>> {
        [&self.own].into_iter().chain(&self.includes)
    }

    /// The files that are merged, strongest first.
    pub(crate) fn merged(&self) -> Vec<&Layer<'a>> {
        [&self.own].into_iter().chain(self.includes.iter().rev().filter(|layer| layer.merge != Merge::None)).collect()
    }

    /// Raises the errors that Terragrunt would, in parts that nothing else reads.
    pub fn evaluate_all(&self) -> Checked<()> {
        self.features(&self.own)?;
        self.layers().try_for_each(|layer| self.locals(layer).map(drop))?;
        self.dependencies_of(&self.merged()).map(drop)
    }

    pub(crate) fn evaluate(&self, layer: &Layer<'a>, expr: Expr) -> Checked<Value<'a>> {
        let document = layer.document;
        let host = Evaluation { config: self, layer, stop: Cell::new(None), catchable: Cell::new(None) };
        let result = hosted::evaluate_for(&host, self.reading.arena, &document.code, expr, &[]);
        match (host.stop.take(), result) {
            (Some(stop), Ok(_)) => Err(stop.at(self.reading.place(document, document.code.span(expr)))),
            (Some(stop), Err((_, span))) => Err(stop.at(self.reading.place(document, span))),
            (None, Err((error, span))) if self.reading.is_lenient && error.code() == Code::MissingFileOfVariables => {
                let call = document.file.text.get(span.start as usize..span.end as usize).unwrap_or_default();
                Ok(self.reading.lacking(&Type::Any, Cause::Variable, call))
            }
            (None, Err((error, span))) => {
                let cause = host.catchable.take().filter(|_| error.code() == ELSEWHERE);
                let stop = cause.unwrap_or_else(|| UnitError::error(error.code(), error.detail()));
                Err(stop.at(self.reading.place(document, span)))
            }
            (None, Ok(value)) => Ok(value),
        }
    }

    fn local(&self, layer: &Layer<'a>, name: &str) -> Checked<Option<Value<'a>>> {
        let found = layer.document.top.blocks_named("locals").find_map(|block| block.attribute(name));
        let Some(local) = found else { return Ok(None) };
        let evaluate = || self.evaluate(layer, local.value);
        layer.locals.get(self.reading, local.name, &format!("local.{name}"), evaluate).map(Some)
    }

    pub(crate) fn locals(&self, layer: &Layer<'a>) -> Checked<Value<'a>> {
        let all = layer.document.top.blocks_named("locals").flat_map(|block| block.attributes);
        self.object(all.map(|local| local.name), |name| self.local(layer, name))
    }

    /// An object of those `names` that have a value.
    pub(crate) fn object(
        &self,
        names: impl IntoIterator<Item = &'a str>,
        mut value_of: impl FnMut(&'a str) -> Checked<Option<Value<'a>>>,
    ) -> Checked<Value<'a>> {
        let entries = names.into_iter().filter_map(|name| Some(value_of(name).transpose()?.map(|value| (name, value))));
        Ok(self.reading.arena.object_from(&mut entries.collect::<Checked<Vec<_>>>()?))
    }

    /// What the first names of `path` stand for, and how many of them that took. It evaluates no more than it must.
    fn resolve(&self, layer: &Layer<'a>, path: &[&'a str]) -> Checked<(Option<Value<'a>>, usize)> {
        let exposed = || self.includes.iter().filter(|include| include.is_exposed && layer.label.is_none());
        let within = |include: &Layer<'a>, from: usize| match path[from..] {
            ["locals", name, ..] => Ok((self.local(include, name)?, from + 2)),
            [name, ..] => Ok((self.member(&[include], name)?, from + 1)),
            [] => Ok((Some(self.exposed(&[include])?), from)),
        };
        let named = |label: &str| exposed().find(|include| include.label == Some(label));
        // A file that is not merged has only its own dependencies.
        let sharing = || if layer.merge == Merge::None { vec![layer] } else { self.merged() };
        match *path {
            ["local", name, ..] => Ok((self.local(layer, name)?, 2)),
            ["local"] => Ok((Some(self.locals(layer)?), 1)),
            ["dependency", name, ..] => Ok((self.dependency(&sharing(), name)?, 2)),
            ["dependency"] => Ok((Some(self.dependencies_of(&sharing())?), 1)),
            ["include", ..] if let (1, Some(bare)) = (self.includes.len(), named("")) => within(bare, 1),
            ["include", label, ..] => named(label).map_or(Ok((None, 2)), |include| within(include, 2)),
            ["include"] => {
                let whole = |label| named(label).map(|include| self.exposed(&[include])).transpose();
                Ok((Some(self.object(exposed().filter_map(|include| include.label), whole)?), 1))
            }
            ["feature", name, ..] => Ok((self.feature(layer, name)?, 2)),
            ["feature"] => Ok((Some(self.features(layer)?), 1)),
            ["values", ..] => Ok((self.reading.values(layer.folder())?, 1)),
            _ => Ok((None, 1)),
        }
    }
}

/// One expression being evaluated.
struct Evaluation<'e, 'r, 'a> {
    config: &'e Config<'r, 'a>,
    layer: &'e Layer<'a>,
    /// The first failure that `try` must not hide.
    stop: Cell<Option<UnitError>>,
    /// The last error in a file that a function read.
    catchable: Cell<Option<UnitError>>,
}

impl Evaluation<'_, '_, '_> {
    fn settle<T>(&self, checked: Checked<T>) -> Result<T, EvalError> {
        checked.map_err(|stop| {
            self.stop.set(self.stop.take().or(Some(stop)));
            elsewhere()
        })
    }
}

fn elsewhere() -> EvalError {
    EvalError::new(ELSEWHERE, "Something that this reads has an error.")
}

impl<'a> Host<'a> for Evaluation<'_, '_, 'a> {
    fn read(&self, op: Op) -> Result<Value<'a>, EvalError> {
        let Op::Variable(reference) = op else { return Ok(Value::DYNAMIC) };
        let path: Vec<&'a str> = self.layer.document.references[reference].split('.').collect();
        let (found, taken) = self.settle(self.config.resolve(self.layer, &path))?;
        let undeclared = || match path[0] {
            "values" => EvalError::new(
                Code::MissingFileOfVariables,
                format!("No stack or {VALUES_FILE} gives this file any values."),
            ),
            _ => EvalError::new(Code::UndeclaredReference, format!("There is no {} here.", path[..taken].join("."))),
        };
        let arena = self.config.reading.arena;
        path[taken..].iter().try_fold(found.ok_or_else(undeclared)?, |of, name| match of {
            Value::Unknown(_) => {
                Ok(self.config.reading.unknown_like(arena.type_of(ops::attribute(arena, of, name)?), of))
            }
            _ => ops::attribute(arena, of, name),
        })
    }

    fn call(&self, function: &str, arguments: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
        match self.config.call(self.layer, function, arguments) {
            Err(error @ UnitError::Error(_)) => {
                self.catchable.set(Some(error));
                Err(elsewhere())
            }
            answer => self.settle(answer)?,
        }
    }

    fn disk(&self) -> (&'a dyn Files, &'a dyn Syntax) {
        (self.layer.files, self.config.reading.syntax)
    }
}
