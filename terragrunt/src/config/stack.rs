//! `terragrunt.stack.hcl`, read without generating anything.
//!
//! Each `unit` or `stack` block stands for a folder that would be a copy of a template. [`Stacks`] knows the template
//! of each such folder. The block's `values` are evaluated anew for each reading, like all else.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use hashbrown::{HashMap, HashSet};
use path_clean::PathClean;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::Dialect;
use tfwave_core::value::{Cause, Value};

use super::block::Block;
use super::inputs::through_json;
use super::source::{Origin, Package};
use super::{Config, Reading, Terragrunt};
use crate::error::{Checked, UnitError};
use crate::names::{FILE, STACK_FILE, VALUES_FILE};
use crate::names::{is_unit, is_unit_file};
use crate::stage::Stage;
use tfwave_loader::disk::{Disk, Entry, Folder, Kind, Watch};
use tfwave_loader::{Documents, Repository, Templates};

const STACK_FOLDER: &str = ".terragrunt-stack";

/// How many folders one stack may stand for, with all the stacks inside it.
const MAX_FOLDERS: usize = 100_000;

/// The stacks that a run has read.
pub(crate) struct Stacks {
    pub disk: Disk,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    generated: HashMap<PathBuf, Generated>,
    /// By the folder of each stack file that lies on disk.
    read: HashMap<PathBuf, Expansion>,
    /// The stacks whose blocks cannot be told.
    failures: HashMap<PathBuf, UnitError>,
}

#[derive(Clone)]
struct Generated {
    /// The folder of the stack file, and the position of the block among those of its kind.
    stack: PathBuf,
    kind: &'static str,
    position: usize,
    template: Result<PathBuf, Lack>,
}

#[derive(Clone)]
enum Lack {
    Unfetched(String),
    /// It completes a sentence about the source.
    Invalid(String),
}

/// What one stack stands for, with all the stacks inside it.
#[derive(Clone, Default)]
pub(crate) struct Expansion {
    /// The folders of the units, and of whatever stands in the way of knowing some.
    pub roots: Vec<PathBuf>,
    pub templates: Vec<PathBuf>,
}

impl Stacks {
    pub fn on(disk: Disk) -> Self {
        Self { disk, known: RwLock::default() }
    }

    fn known(&self) -> RwLockReadGuard<'_, Known> {
        self.known.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn update<T>(&self, change: impl FnOnce(&mut Known) -> T) -> T {
        change(&mut self.known.write().unwrap_or_else(PoisonError::into_inner))
    }

    /// The original of what would be at the absolute `path` if every stack were generated.
    pub fn real(&self, path: &Path, watch: Option<&Watch>) -> PathBuf {
        let known = self.known();
        let originals = path.ancestors().take_while(|_| !known.generated.is_empty()).filter_map(|folder| {
            let template = known.generated.get(folder)?.template.as_ref().ok()?;
            Some(template.iter().chain(path.strip_prefix(folder).ok()?).collect::<PathBuf>())
        });
        let mut originals = originals.chain([path.to_owned()]).inspect(|original| {
            if let Some(watch) = watch {
                watch.file(original);
            }
        });
        originals.find(|original| original == path || self.disk.exists(original)).unwrap_or_else(|| path.to_owned())
    }

    /// What it takes to put `folder` on disk, if a stack would generate it.
    pub fn stage(&self, folder: &Path) -> Option<Stage> {
        let template = self.real(folder, None);
        (template != folder).then(|| Stage::of_template(&template, folder))
    }

    /// The stacks that would have to be generated for there to be a `folder`, and the stack in it if that has failed.
    pub fn around(&self, folder: &Path) -> Vec<PathBuf> {
        let known = self.known();
        let generating = folder.ancestors().filter_map(|above| Some(&*known.generated.get(above)?.stack));
        generating.chain(known.failures.contains_key(folder).then_some(folder)).map(Path::to_owned).collect()
    }

    /// Whether `folder` is, or leads to, one that a stack would generate.
    pub fn would_generate(&self, folder: &Path) -> bool {
        let known = self.known();
        known.generated.contains_key(folder) || known.generated.keys().any(|generated| generated.starts_with(folder))
    }

    /// Whether a stack file in `folder` is only a copy, from when the stack around it was last generated.
    pub fn is_left_over(&self, folder: &Path) -> bool {
        let mut outer = folder.ancestors().filter(|above| above.ends_with(STACK_FOLDER));
        outer.any(|generated| self.disk.is_file(&generated.with_file_name(STACK_FILE)))
    }

    /// The files of the unit that a stack would generate at `path`. If its template is not to be had, loading it will
    /// say why.
    pub fn listing(&self, repository: &Repository, path: &Path) -> Folder {
        let template = self.real(path, None);
        let listed = repository.list(&template).ok().filter(is_unit);
        let entries = listed.map_or_else(|| vec![Entry { name: FILE.into(), kind: Kind::File }], |it| it.entries);
        let read = |name: &str| self.disk.read_source(&template.join(name), name, &repository.config.limits);
        Folder::assembled(path.to_owned(), entries, read)
    }
}

impl Terragrunt {
    /// Reads the stacks on disk that might generate `folder`.
    pub(crate) fn read_stacks_above(&self, repository: &Repository, folder: &Path) {
        for above in folder.ancestors().skip(1) {
            if repository.disk.is_file(&above.join(STACK_FILE)) && !self.stacks.is_left_over(above) {
                self.read_stack(repository, above);
            }
        }
    }

    /// Reads the stack whose file lies in `folder`, unless it has.
    pub(crate) fn read_stack(&self, repository: &Repository, folder: &Path) -> Expansion {
        if let Some(expansion) = self.stacks.known().read.get(folder) {
            return expansion.clone();
        }
        let mut expansion = Expansion::default();
        self.expand(repository, folder, &[], &mut expansion);
        self.stacks.update(|known| known.read.insert(folder.to_owned(), expansion.clone()));
        expansion
    }

    /// `outer` has the originals of the stacks around this one.
    fn expand(&self, repository: &Repository, stack: &Path, outer: &[PathBuf], expansion: &mut Expansion) {
        let original = self.stacks.real(stack, None);
        let original = repository.disk.canonical(&original).unwrap_or(original);
        let blocks = if outer.contains(&original) {
            Err(UnitError::error(
                Code::StackIncludesItself,
                format!("{} is a copy of a stack that it lies in.", repository.name_of(stack)),
            ))
        } else if expansion.templates.len() > MAX_FOLDERS {
            Err(UnitError::error(
                Code::StackIsTooLarge,
                format!("A stack may stand for at most {MAX_FOLDERS} folders."),
            ))
        } else {
            self.blocks(repository, stack)
        };
        let outer = [outer, &[original]].concat();
        let blocks = blocks.unwrap_or_else(|stop| {
            self.stacks.update(|known| known.failures.insert(stack.to_owned(), stop));
            expansion.roots.push(stack.to_owned());
            Vec::new()
        });
        self.stacks.update(|known| known.generated.extend(blocks.iter().cloned()));
        for (folder, generated) in blocks {
            let Ok(template) = generated.template else {
                expansion.roots.push(folder);
                continue;
            };
            let is_visible = |name: &std::ffi::OsStr| !name.as_encoded_bytes().starts_with(b".");
            for (path, _) in repository.disk.walk(&template, usize::MAX, is_visible) {
                let Some((way, name)) = path.parent().zip(path.file_name()) else { continue };
                let copy: PathBuf = folder.iter().chain(way).collect();
                if is_unit_file(name) {
                    expansion.roots.push(copy);
                } else if name == STACK_FILE && copy != stack {
                    self.expand(repository, &copy, &outer, expansion);
                }
            }
            expansion.templates.push(template);
        }
    }

    /// Each block of the stack in `folder`, by the folder that it stands for.
    fn blocks(&self, repository: &Repository, folder: &Path) -> Checked<Vec<(PathBuf, Generated)>> {
        let arenas = repository.arenas();
        let templates = Templates::new(&arenas, Dialect::Terraform);
        let documents = Documents::new(&arenas);
        let arena = arenas.lend();
        let reading = Reading::new(self, repository, &arena, &documents, &templates, folder);
        let config = Config::of_stack(&reading, folder)?;
        let generated = config.stack_blocks()?.into_iter().map(|StackBlock { kind, position, copy, block }| {
            let template = self.template(repository, folder, kind, &block);
            (copy, Generated { stack: folder.to_owned(), kind, position, template })
        });
        Ok(generated.collect())
    }

    fn template(
        &self,
        repository: &Repository,
        stack: &Path,
        kind: &str,
        block: &Block<'_, '_>,
    ) -> Result<PathBuf, Lack> {
        let invalid = |stop: UnitError| {
            Lack::Invalid(format!("cannot be used. {}", stop.into_diagnostic().detail.trim_end_matches('.')))
        };
        let origin = block.required("source").and_then(|text| Origin::parse(block, stack, text)).map_err(invalid)?;
        let package = match &origin.package {
            Package::Local(package) => package.clone(),
            Package::Remote(remote) => {
                let ((source, constraints), _) = &**remote;
                let fetcher = repository.fetcher(self.is_offline);
                let fetched =
                    fetcher.module(source, constraints).map_err(|error| Lack::Unfetched(error.to_string()))?;
                fetched.package.iter().chain(&fetched.subfolder).collect()
            }
        };
        let template = self.stacks.real(&package.iter().chain(&origin.subfolder).collect::<PathBuf>(), None);
        let expected = if kind == "unit" { FILE } else { STACK_FILE };
        let is_waived = |name| block.flag(name).is_ok_and(|flag| flag == Some(true));
        if !repository.disk.is_folder(&template) {
            return Err(Lack::Invalid("names no folder".to_owned()));
        }
        if !(repository.disk.is_file(&template.join(expected))
            || is_waived("no_validation")
            || is_waived("no_dot_terragrunt_stack"))
        {
            return Err(Lack::Invalid(format!("names a folder with no {expected}")));
        }
        Ok(template)
    }
}

/// A `unit` or `stack` block.
struct StackBlock<'c, 'a> {
    kind: &'static str,
    position: usize,
    /// The folder that it stands for.
    copy: PathBuf,
    block: Block<'c, 'a>,
}

impl<'a> Config<'_, 'a> {
    fn stack_blocks(&self) -> Checked<Vec<StackBlock<'_, 'a>>> {
        let mut found = Vec::new();
        let mut taken = HashSet::new();
        for kind in ["unit", "stack"] {
            for (position, block) in self.blocks(&[&self.own], kind)?.into_iter().enumerate() {
                let base = match block.flag("no_dot_terragrunt_stack")? {
                    Some(true) => self.folder().to_owned(),
                    _ => self.folder().join(STACK_FOLDER),
                };
                let path = block.required("path")?;
                let copy = base.join(path).clean();
                if path.trim().is_empty() || path.starts_with('/') || !copy.starts_with(&base) {
                    return Err(block.invalid("path", "must be a relative path that stays inside the stack"));
                }
                if !taken.insert((kind, copy.clone())) {
                    return Err(block.invalid("path", &format!("is that of another {kind}")));
                }
                found.push(StackBlock { kind, position, copy, block });
            }
        }
        if found.is_empty() {
            let error = UnitError::error(Code::EmptyStack, "A stack needs at least one `unit` or `stack` block.");
            return Err(error.at(Block::top(self, &[&self.own]).place("")));
        }
        Ok(found)
    }
}

impl<'a> Reading<'_, 'a> {
    /// Does `work` on the block that stands for `folder`, if there is one.
    fn with_stack_block<T>(
        &self,
        folder: &Path,
        work: impl FnOnce(&Block<'_, 'a>, &Generated) -> Checked<T>,
    ) -> Checked<Option<T>> {
        let Some(generated) = self.stacks().known().generated.get(folder).cloned() else { return Ok(None) };
        let config = Config::of_stack(self, &generated.stack)?;
        let section = config.own.document.top.blocks_named(generated.kind).nth(generated.position);
        section.map(|section| work(&Block::written(&config, &config.own, section), &generated)).transpose()
    }

    /// Raises whatever keeps a stack from generating `folder`, or the stack in it from being read.
    pub(crate) fn check_generated(&self, folder: &Path) -> Checked<()> {
        let failure = self.stacks().known().failures.get(folder).cloned();
        if let Some(stop) = failure {
            // This reading may be strict, and so have a better reason.
            Config::of_stack(self, folder)?.stack_blocks()?;
            return Err(stop);
        }
        let check = |block: &Block<'_, 'a>, generated: &Generated| {
            // A change to any stack file on the way may change this folder.
            if generated.stack != folder {
                self.check_generated(&generated.stack)?;
            }
            block.required("source")?;
            let address = block.address("source");
            let place = block.place("source");
            match &generated.template {
                Ok(_) => Ok(()),
                Err(Lack::Invalid(reason)) => Err(block.invalid("source", reason)),
                Err(Lack::Unfetched(_)) if self.is_lenient => {
                    Err(UnitError::unknown(address.clone(), place, Cause::Module, vec![address]))
                }
                Err(Lack::Unfetched(error)) => Err(UnitError::refused(Code::ModuleCannotBeFetched, error).at(place)),
            }
        };
        self.with_stack_block(folder, check).map(drop)
    }

    /// What `values` stands for in the files of `folder`: what its stack gives it, or else what lies beside them.
    pub(crate) fn values(&self, folder: &Path) -> Checked<Option<Value<'a>>> {
        let file = folder.join(VALUES_FILE);
        self.values.get(self, folder.to_owned(), &self.show(&file), || {
            let given = self.with_stack_block(folder, |block, _| match block.value("values")? {
                Some(values) if values.is_known() && values.as_record().is_none() => {
                    Err(block.invalid("values", "must be an object"))
                }
                values => Ok(values),
            })?;
            if let Some(values) = given.flatten() {
                // They would be written out as literals, which have no other types than JSON has.
                return Ok(Some(through_json(self.arena, values)));
            }
            let read = || {
                let config = Config::alone(self, &file, folder, self.env)?;
                Block::top(&config, &[&config.own]).to_value()
            };
            self.is_file(&file).then(read).transpose()
        })
    }
}
