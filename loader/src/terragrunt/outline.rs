//! What discovery needs to know of the folders that hold a `terragrunt.hcl`.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::ir::{Bytecode, Dialect, Expr, Op};
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use super::block::Block;
use super::filter::{Filters, Subject};
use super::source::Package;
use super::variables::BINARY;
use super::{CACHE_FOLDER, Checked, Config, Documents, Origin, Reading, Stop, is_unit};
use crate::Repository;
use crate::disk::{Folder, read_text};
use crate::links::Cycle;
use crate::load::Templates;

/// A unit, as far as it can be read. Its errors are left for loading to report.
#[derive(Default)]
pub(crate) struct Outline {
    pub env: Vec<(String, String)>,
    /// The workspace that its `env_vars` put it in, whatever the run chooses.
    pub fixed_workspace: Option<String>,
    /// The one that was last selected in its working folder.
    pub selected_workspace: Option<String>,
    /// An `exclude` block keeps it from being planned.
    pub is_excluded: bool,
    /// A filter leaves it out.
    pub is_filtered: bool,
    pub error: Option<Diagnostic>,
    pub dialect: Option<Dialect>,
    excludes_predecessors: bool,
    has_source: bool,
    /// As written, and empty if it has none. `None` if that cannot be told.
    source: Option<String>,
    pub predecessors: Vec<PathBuf>,
    /// Its source, if that has to be fetched.
    pub package: Option<(Source, Constraints)>,
    /// The packages on disk that its source may lie in, each with the folder in it.
    sources: Vec<(PathBuf, PathBuf)>,
}

impl Outline {
    pub fn has_workspace(&self, name: &str) -> bool {
        [&self.fixed_workspace, &self.selected_workspace].into_iter().flatten().any(|own| own == name)
    }
}

#[derive(Default)]
pub(crate) struct Outlines {
    units: HashMap<PathBuf, Outline>,
    sources: HashSet<PathBuf>,
    /// Folders whose subfolders are sources or parts of one.
    libraries: HashSet<PathBuf>,
}

impl Outlines {
    /// `folders` were found by searching `starts`. Uses the current rayon pool.
    pub fn of<'f>(repository: &Repository, starts: &[PathBuf], folders: impl Iterator<Item = &'f Folder>) -> Self {
        let listings: Vec<_> = folders.filter(|folder| is_unit(folder)).collect();
        if listings.is_empty() {
            return Self::default();
        }
        let arenas = repository.arenas();
        let templates = Templates::new(&arenas, Dialect::Terraform);
        let documents = Documents::new(&arenas);
        let read = |folder: &Path, work: &mut dyn FnMut(Config<'_, '_>)| {
            let arena = arenas.lend();
            let reading = Reading::new(repository, &arena, &documents, &templates, folder);
            if let Ok(config) = Config::of_unit(&reading, folder, &[]) {
                work(config);
            }
        };
        // Each folder whose unit file is included by a unit below it.
        let parents_of = |listing: &&Folder| {
            let mut parents = Vec::new();
            read(&listing.path, &mut |config| {
                let above = config.includes.iter().filter(|layer| listing.path.starts_with(layer.folder()));
                let files = above.filter(|layer| layer.path().file_name().is_some_and(super::is_unit_file));
                parents.extend(files.map(|layer| layer.folder().to_owned()));
            });
            parents
        };
        let above_others: HashSet<_> = listings.iter().flat_map(|listing| listing.path.ancestors().skip(1)).collect();
        let included: HashSet<PathBuf> = match listings.iter().any(|listing| above_others.contains(&*listing.path)) {
            true => listings.par_iter().flat_map_iter(parents_of).collect::<Vec<_>>().into_iter().collect(),
            false => HashSet::new(),
        };
        let outline = |listing: &&Folder| {
            let is_included = included.contains(&listing.path);
            let mut outline = (!is_included).then(Outline::default);
            read(&listing.path, &mut |config| {
                let is_unit = !above_others.contains(&*listing.path) || config.has_work(listing, is_included);
                outline = is_unit.then(|| config.outline(listing));
            });
            Some((listing.path.clone(), outline?))
        };
        let mut units: Vec<_> = listings.par_iter().filter_map(outline).collect();
        relate(repository, starts, &mut units);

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

/// Finds the cycles, and the units that are excluded along with another or by a filter.
fn relate(repository: &Repository, starts: &[PathBuf], units: &mut [(PathBuf, Outline)]) {
    let index: HashMap<PathBuf, usize> = units.iter().map(|(folder, _)| folder.clone()).zip(0..).collect();
    let before = |(_, unit): &(_, Outline)| unit.predecessors.iter().filter_map(|it| index.get(it).copied()).collect();
    let before: Vec<Vec<usize>> = units.iter().map(before).collect();
    for cycle in Cycle::find_all(&before) {
        let error = cycle.error(|unit| repository.name_of(&units[unit].0));
        cycle.members.iter().for_each(|&unit| units[unit].1.error = Some(error.clone()));
    }
    filter(repository, starts, units, &before);
    let mut unvisited: Vec<_> = (0..units.len()).filter(|&unit| units[unit].1.excludes_predecessors).collect();
    let mut seen: HashSet<_> = unvisited.iter().copied().collect();
    while let Some(unit) = unvisited.pop() {
        before[unit].iter().for_each(|&other| units[other].1.is_excluded = true);
        unvisited.extend(before[unit].iter().filter(|&&other| seen.insert(other)));
    }
}

/// Applies the filters that Terragrunt would read if it were run in the current folder, or in one of `starts`.
fn filter(repository: &Repository, starts: &[PathBuf], units: &mut [(PathBuf, Outline)], before: &[Vec<usize>]) {
    let current = &*repository.environment.current_folder;
    let mut under: HashMap<&Path, HashSet<usize>> =
        starts.iter().map(|start| &**start).chain([current]).map(|start| (start, HashSet::new())).collect();
    let mut after = vec![Vec::new(); units.len()];
    for (unit, (folder, _)) in units.iter().enumerate() {
        before[unit].iter().for_each(|&other| after[other].push(unit));
        for above in folder.ancestors() {
            if let Some(among) = under.get_mut(above) {
                among.insert(unit);
            }
        }
    }
    let subjects = units.iter().enumerate().map(|(unit, (folder, outline))| Subject {
        folder,
        is_stack: false,
        source: outline.source.as_deref(),
        before: &before[unit],
        after: &after[unit],
    });
    let subjects: Vec<_> = subjects.collect();
    let verdicts = under.iter().filter(|(_, among)| !among.is_empty()).map(|(&start, among)| {
        let left_out = Filters::at(repository, start, start == current).and_then(|filters| {
            let mut left_out = filters.left_out(&subjects, among).map_err(|unit| {
                let name = repository.name_of(subjects[unit].folder);
                let detail = format!("A filter asks for the source of {name}, which cannot be told.");
                Diagnostic::error(Code::UnusableTerragruntFilter, detail)
            })?;
            let stacks_of = |unit: usize| repository.terragrunt.stacks.around(subjects[unit].folder);
            left_out.extend(among.iter().filter(|&&unit| stacks_of(unit).iter().any(|it| filters.leave_stack(it))));
            Ok(left_out)
        });
        (among, left_out)
    });
    for (among, left_out) in verdicts.collect::<Vec<_>>() {
        match left_out {
            Ok(left_out) => left_out.into_iter().for_each(|unit| units[unit].1.is_filtered = true),
            Err(error) => among.iter().for_each(|&unit| units[unit].1.error = Some(*error.clone())),
        }
    }
}

impl Config<'_, '_> {
    fn outline(&self, listing: &Folder) -> Outline {
        let (is_excluded, excludes_predecessors) = self.exclusion().unwrap_or_default();
        let origins = match self.origin() {
            Err(Stop::Unknown(_)) => self.possible_origins(),
            origin => origin.into_iter().collect(),
        };
        let package = match &*origins {
            [Origin { package: Package::Remote(remote), .. }] => Some(remote.0.clone()),
            _ => None,
        };
        let local = origins.into_iter().filter_map(|origin| match origin.package {
            Package::Local(package) => Some((package.clone(), package.join(origin.subfolder))),
            Package::Remote(_) => None,
        });
        let env = self.environment("plan").unwrap_or_default();
        let source = self.block("terraform").and_then(|block| block.map_or(Ok(None), |block| block.text("source")));
        Outline {
            fixed_workspace: self.workspace(),
            selected_workspace: listing.has(CACHE_FOLDER).then(|| self.selected_workspace()).flatten(),
            env,
            is_excluded,
            is_filtered: false,
            error: None,
            dialect: self.dialect(),
            excludes_predecessors,
            has_source: self.has_source(),
            source: source.ok().map(|text| text.unwrap_or_default().to_owned()),
            predecessors: self.predecessors().unwrap_or_default(),
            package,
            sources: local.collect(),
        }
    }

    /// The workspace that was last selected in the working folder.
    pub fn selected_workspace(&self) -> Option<String> {
        let file = self.working_folder(&self.origin().ok()?).ok()?.join(".terraform/environment");
        Some(read_text(&file, "").ok()?.trim().to_owned()).filter(|name| !name.is_empty())
    }

    pub(super) fn has_source(&self) -> bool {
        self.written_sources().next().is_some()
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

    fn written_sources(&self) -> impl Iterator<Item = (&Bytecode<'_>, Expr)> {
        self.merged().into_iter().flat_map(|layer| {
            let blocks = layer.document.top.blocks_named("terraform");
            blocks.filter_map(|block| Some((&layer.document.code, block.attribute("source")?.value)))
        })
    }

    /// The program that Terragrunt is told to run, if it is told.
    pub(super) fn binary(&self) -> Option<&str> {
        let written = || Block::top(self, &self.merged()).text("terraform_binary").ok()?.filter(|it| !it.is_empty());
        BINARY.get(&self.reading.repository.environment).or_else(written)
    }

    pub fn dialect(&self) -> Option<Dialect> {
        Some(if self.binary()?.rsplit('/').next()?.contains("tofu") { Dialect::Tofu } else { Dialect::Terraform })
    }
}
