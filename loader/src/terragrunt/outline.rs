//! What discovery needs to know of the folders that hold a `terragrunt.hcl`.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::ir::{Code, Dialect, Expr, Op};

use super::block::Block;
use super::source::Package;
use super::{Checked, Config, Documents, FILE, Origin, Reading, Stop};
use crate::Repository;
use crate::disk::Folder;
use crate::links::Cycle;
use crate::load::Templates;

/// A unit, as far as it can be read. Its errors are left for loading to report.
#[derive(Default)]
pub(crate) struct Outline {
    pub env: Vec<(String, String)>,
    /// An `exclude` block keeps it from being planned.
    pub is_excluded: bool,
    pub cycle: Option<Diagnostic>,
    pub dialect: Option<Dialect>,
    excludes_predecessors: bool,
    has_source: bool,
    pub predecessors: Vec<PathBuf>,
    /// The packages on disk that its source may lie in, each with the folder in it.
    sources: Vec<(PathBuf, PathBuf)>,
}

#[derive(Default)]
pub(crate) struct Outlines {
    units: HashMap<PathBuf, Outline>,
    sources: HashSet<PathBuf>,
    /// Folders whose subfolders are sources or parts of one.
    libraries: HashSet<PathBuf>,
}

impl Outlines {
    /// Uses the current rayon pool.
    pub fn of<'f>(repository: &Repository, folders: impl Iterator<Item = &'f Folder>) -> Self {
        let listings: Vec<_> = folders.filter(|folder| folder.has(FILE)).collect();
        if listings.is_empty() {
            return Self::default();
        }
        let folders: Vec<&Path> = listings.iter().map(|listing| &*listing.path).collect();
        let arenas = repository.arenas();
        let templates = Templates::new(&arenas, Dialect::Terraform);
        let documents = Documents::new(&arenas);
        let read = |folder: &Path, work: &mut dyn FnMut(Checked<Config<'_, '_>>)| {
            let arena = arenas.lend();
            work(Config::of_unit(&Reading::new(repository, &arena, &documents, &templates, folder), folder));
        };
        let included_by = |&folder: &&Path| {
            // Where the includes cannot be told, any file above may be one.
            let mut paths: Vec<_> = folder.ancestors().skip(1).map(|above| above.join(FILE)).collect();
            read(folder, &mut |config| {
                config.into_iter().for_each(|it| paths = it.includes.iter().map(|layer| layer.path().into()).collect());
            });
            paths
        };
        let included: HashSet<PathBuf> =
            folders.par_iter().flat_map_iter(included_by).collect::<Vec<_>>().into_iter().collect();
        let outline = |&folder: &&Path| {
            let mut outline = Outline::default();
            read(folder, &mut |config| config.into_iter().for_each(|config| outline = config.outline()));
            (folder.to_owned(), outline)
        };
        let mut units: Vec<_> =
            folders.par_iter().filter(|it| !included.contains(&it.join(FILE))).map(outline).collect();
        // A file with nothing to run, above other units, is there to be read.
        let parents: HashSet<_> = folders.iter().flat_map(|folder| folder.ancestors().skip(1)).collect();
        let is_bare = |listing: &&&Folder| !listing.has_terraform_files() && parents.contains(&*listing.path);
        let bare: HashSet<_> = listings.iter().filter(is_bare).map(|listing| &listing.path).collect();
        units.retain(|(folder, unit)| !bare.contains(folder) || unit.has_source);
        relate(repository, &mut units);

        let mut outlines = Self::default();
        for (unit, outline) in &units {
            // A unit's own subfolders are copied into its source.
            outlines.libraries.extend(outline.has_source.then(|| unit.clone()));
            for (package, source) in &outline.sources {
                let library = source.parent().filter(|parent| parent.starts_with(package) && !unit.starts_with(parent));
                outlines.libraries.extend(library.map(Path::to_owned));
                outlines.sources.insert(source.clone());
            }
        }
        Self { units: units.into_iter().collect(), ..outlines }
    }

    /// `None` if there is no `terragrunt.hcl` in `folder`, or one that only serves others.
    pub fn unit(&self, folder: &Path) -> Option<&Outline> {
        self.units.get(folder)
    }

    /// Whether `folder` is written for Terragrunt to complete. One that `is_unused` is, if it lies among sources.
    pub fn is_source(&self, folder: &Path, is_unused: bool) -> bool {
        let is_among_sources = || folder.ancestors().any(|above| self.libraries.contains(above));
        !self.sources.is_empty() && (self.sources.contains(folder) || is_unused && is_among_sources())
    }
}

/// Finds the cycles, and the units that are excluded along with another.
fn relate(repository: &Repository, units: &mut [(PathBuf, Outline)]) {
    let index: HashMap<PathBuf, usize> = units.iter().map(|(folder, _)| folder.clone()).zip(0..).collect();
    let before = |(_, unit): &(_, Outline)| unit.predecessors.iter().filter_map(|it| index.get(it).copied()).collect();
    let before: Vec<Vec<usize>> = units.iter().map(before).collect();
    for cycle in Cycle::find_all(&before) {
        let error = cycle.error(|unit| repository.name_of(&units[unit].0));
        cycle.members.iter().for_each(|&unit| units[unit].1.cycle = Some(error.clone()));
    }
    let mut unvisited: Vec<_> = (0..units.len()).filter(|&unit| units[unit].1.excludes_predecessors).collect();
    let mut seen: HashSet<_> = unvisited.iter().copied().collect();
    while let Some(unit) = unvisited.pop() {
        before[unit].iter().for_each(|&other| units[other].1.is_excluded = true);
        unvisited.extend(before[unit].iter().filter(|&&other| seen.insert(other)));
    }
}

impl Config<'_, '_> {
    fn outline(&self) -> Outline {
        let (is_excluded, excludes_predecessors) = self.exclusion().unwrap_or_default();
        let origins = match self.origin() {
            Err(Stop::Unknown(_)) => self.possible_origins(),
            origin => origin.into_iter().collect(),
        };
        let local = origins.into_iter().filter_map(|origin| match origin.package {
            Package::Local(package) => Some((package.clone(), package.join(origin.subfolder))),
            Package::Remote(_) => None,
        });
        Outline {
            env: self.environment("plan").unwrap_or_default(),
            is_excluded,
            cycle: None,
            dialect: self.dialect(),
            excludes_predecessors,
            has_source: self.written_sources().next().is_some(),
            predecessors: self.predecessors().unwrap_or_default(),
            sources: local.collect(),
        }
    }

    /// Whether an `exclude` block leaves this unit out of a plan, and whether it leaves out those before it.
    pub fn exclusion(&self) -> Checked<(bool, bool)> {
        let Some(block) = self.block("exclude")? else { return Ok((false, false)) };
        let covers_plan = |action: &&str| matches!(&*action.to_lowercase(), "plan" | "all" | "all_except_output");
        let is_excluded = block.texts("actions")?.iter().any(covers_plan) && block.flag("if")? == Some(true);
        Ok((is_excluded, is_excluded && block.flag("exclude_dependencies")? == Some(true)))
    }

    /// The paths that are written out in a source whose value is unknown.
    fn possible_origins(&self) -> Vec<Origin> {
        let constants = self.written_sources().flat_map(|(code, source)| {
            code.ops_of(source)
                .iter()
                .filter_map(|op| if let Op::Const(id) = *op { code.constants[id].as_str() } else { None })
        });
        constants
            .filter(|text| text.starts_with(".."))
            .filter_map(|path| Origin::parse_local(self.folder(), path))
            .collect()
    }

    fn written_sources(&self) -> impl Iterator<Item = (&Code<'_>, Expr)> {
        self.merged().into_iter().flat_map(|layer| {
            let blocks = layer.document.top.blocks_named("terraform");
            blocks.filter_map(|block| Some((&layer.document.code, block.attribute("source")?.value)))
        })
    }

    /// That of the program which Terragrunt is told to run, if it is told.
    pub fn dialect(&self) -> Option<Dialect> {
        let written = || Block::top(self, &self.merged()).text("terraform_binary").ok()?;
        let binary = self.reading.repository.environment.get("TG_TF_PATH").or_else(written)?;
        Some(if binary.rsplit('/').next()?.contains("tofu") { Dialect::Tofu } else { Dialect::Terraform })
    }
}
