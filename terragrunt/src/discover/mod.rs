//! What discovery needs to know of the folders that hold a `terragrunt.hcl`.

mod filter;
mod parents;

use std::path::{Path, PathBuf};

use filter::{Filters, Subject};
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::ir::Dialect;
use tfwave_loader::disk::Folder;
use tfwave_loader::{Cycle, Documents, Generator, Repository, Templates, WrappedRoot, WrappedRoots};

use crate::config::{Config, Origin, Package, Reading, Terragrunt};
use crate::error::UnitError;
use crate::names::{CACHE_FOLDER, STACK_FILE, is_unit, is_unit_file};

/// A unit, as far as it can be read.
#[derive(Default)]
struct Outline {
    root: WrappedRoot,
    excludes_predecessors: bool,
    has_source: bool,
    /// As written, and empty if it has none. `None` if that cannot be told.
    source: Option<String>,
    /// The packages on disk that its source may lie in, each with the folder in it.
    sources: Vec<(PathBuf, PathBuf)>,
}

/// The stacks among the folders that were `found`, and above `starts`. Uses the current rayon pool.
pub(crate) fn stacks(
    terragrunt: &Terragrunt,
    repository: &Repository,
    starts: &[PathBuf],
    found: &[&Folder],
) -> Vec<Generator> {
    let above: HashSet<&Path> = starts.iter().flat_map(|start| start.ancestors().skip(1)).collect();
    let above = above.into_iter().filter(|folder| repository.disk.is_file(&folder.join(STACK_FILE)));
    let found = found.iter().filter(|folder| folder.has(STACK_FILE)).map(|folder| &*folder.path);
    let mut folders: Vec<_> = found.chain(above).filter(|folder| !terragrunt.stacks.is_left_over(folder)).collect();
    folders.sort_unstable();
    folders.dedup();
    let read = |&folder: &&Path| {
        let expansion = terragrunt.read_stack(repository, folder);
        Generator { folder: folder.to_owned(), roots: expansion.roots, templates: expansion.templates }
    };
    folders.par_iter().map(read).collect()
}

/// The units among the folders that were `found` by searching `starts`. Uses the current rayon pool.
///
/// A folder whose `terragrunt.hcl` only serves others is no unit.
pub(crate) fn units(
    terragrunt: &Terragrunt,
    repository: &Repository,
    starts: &[PathBuf],
    found: &[&Folder],
) -> WrappedRoots {
    let listings: Vec<_> = found.iter().copied().filter(|folder| is_unit(folder)).collect();
    if listings.is_empty() {
        return WrappedRoots::default();
    }
    let arenas = repository.arenas();
    let templates = Templates::new(&arenas, Dialect::Terraform);
    let documents = Documents::new(&arenas);
    let read = |folder: &Path, work: &mut dyn FnMut(Config<'_, '_>)| {
        let arena = arenas.lend();
        let reading = Reading::new(terragrunt, repository, &arena, &documents, &templates, folder);
        if let Ok(config) = Config::of_unit(&reading, folder, &[]) {
            work(config);
        }
    };
    // Each folder whose unit file is included by a unit below it.
    let parents_of = |listing: &&Folder| {
        let mut parents = Vec::new();
        read(&listing.path, &mut |config| {
            let above = config.includes.iter().filter(|layer| listing.path.starts_with(layer.folder()));
            let files = above.filter(|layer| layer.path().file_name().is_some_and(is_unit_file));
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
    relate(terragrunt, repository, starts, &mut units);

    let mut outlines = WrappedRoots::default();
    for (unit, outline) in &units {
        // A unit's own subfolders are copied into its source.
        outlines.libraries.extend(outline.has_source.then(|| unit.clone()));
        for (package, source) in &outline.sources {
            let library = source.parent().filter(|parent| parent.starts_with(package) && !unit.starts_with(parent));
            outlines.libraries.extend(library.map(Path::to_owned));
            outlines.sources.insert(source.clone());
        }
    }
    WrappedRoots { roots: units.into_iter().map(|(folder, outline)| (folder, outline.root)).collect(), ..outlines }
}

/// Finds the cycles, and the units that are excluded along with another or by a filter.
fn relate(terragrunt: &Terragrunt, repository: &Repository, starts: &[PathBuf], units: &mut [(PathBuf, Outline)]) {
    let index: HashMap<PathBuf, usize> = units.iter().map(|(folder, _)| folder.clone()).zip(0..).collect();
    let before =
        |(_, unit): &(_, Outline)| unit.root.predecessors.iter().filter_map(|it| index.get(it).copied()).collect();
    let before: Vec<Vec<usize>> = units.iter().map(before).collect();
    for cycle in Cycle::find_all(&before) {
        let error = cycle.error(|unit| repository.name_of(&units[unit].0));
        cycle.members.iter().for_each(|&unit| units[unit].1.root.error = Some(error.clone()));
    }
    apply_filters(terragrunt, repository, starts, units, &before);
    let mut unvisited: Vec<_> = (0..units.len()).filter(|&unit| units[unit].1.excludes_predecessors).collect();
    let mut seen: HashSet<_> = unvisited.iter().copied().collect();
    while let Some(unit) = unvisited.pop() {
        before[unit].iter().for_each(|&other| units[other].1.root.is_excluded = true);
        unvisited.extend(before[unit].iter().filter(|&&other| seen.insert(other)));
    }
}

/// Applies the filters that Terragrunt would read if it were run in the current folder, or in one of `starts`.
fn apply_filters(
    terragrunt: &Terragrunt,
    repository: &Repository,
    starts: &[PathBuf],
    units: &mut [(PathBuf, Outline)],
    before: &[Vec<usize>],
) {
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
            let stacks_of = |unit: usize| terragrunt.stacks.around(subjects[unit].folder);
            left_out.extend(among.iter().filter(|&&unit| stacks_of(unit).iter().any(|it| filters.leave_stack(it))));
            Ok(left_out)
        });
        (among, left_out)
    });
    for (among, left_out) in verdicts.collect::<Vec<_>>() {
        match left_out {
            Ok(left_out) => left_out.into_iter().for_each(|unit| units[unit].1.root.is_filtered = true),
            Err(error) => among.iter().for_each(|&unit| units[unit].1.root.error = Some(*error.clone())),
        }
    }
}

impl Config<'_, '_> {
    fn outline(&self, listing: &Folder) -> Outline {
        let (is_excluded, excludes_predecessors) = self.exclusion().unwrap_or_default();
        let origins = match self.origin() {
            Err(UnitError::Unknown(_)) => self.possible_origins(),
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
        let root = WrappedRoot {
            fixed_workspace: self.workspace(),
            selected_workspace: listing.has(CACHE_FOLDER).then(|| self.selected_workspace()).flatten(),
            env,
            is_excluded,
            is_filtered: false,
            error: None,
            dialect: self.dialect(),
            predecessors: self.predecessors().unwrap_or_default(),
            package,
        };
        Outline {
            root,
            excludes_predecessors,
            has_source: self.has_source(),
            source: source.ok().map(|text| text.unwrap_or_default().to_owned()),
            sources: local.collect(),
        }
    }
}
