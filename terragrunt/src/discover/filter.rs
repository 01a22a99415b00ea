//! Which units a run over all of them takes: `.terragrunt-excludes`, `.terragrunt-filters`, and their variables.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use path_clean::PathClean;
use regex::Regex;
use tfwave_core::diagnostic::{Code, Diagnostic};

use crate::environment::{EXCLUDED_FOLDERS, EXCLUDES_FILE, FILTERS, FILTERS_FILE, INCLUDED_FOLDERS, NO_FILTERS_FILE};
use crate::glob::{self, Dialect};
use tfwave_loader::Repository;
use tfwave_loader::disk::show;

/// What a filter can ask of a unit, or of a stack.
pub(super) struct Subject<'u> {
    pub folder: &'u Path,
    pub is_stack: bool,
    /// As written. `None` if it cannot be told.
    pub source: Option<&'u str>,
    /// The positions of the units that come before it, and after it.
    pub before: &'u [usize],
    pub after: &'u [usize],
}

/// The filters of a run that starts in one folder.
pub(super) struct Filters {
    folder: PathBuf,
    /// Each takes the units that pass all its terms.
    taking: Vec<Vec<Term>>,
    leaving: Vec<Vec<Term>>,
}

struct Term {
    is_negated: bool,
    test: Test,
    /// With `^`, the units that pass the test only lead to others.
    skips_matches: bool,
    /// How far `...` goes on from them in each direction.
    dependents: usize,
    dependencies: usize,
}

enum Test {
    RelativePath(Regex),
    AbsolutePath(Regex),
    Name(Regex),
    Source(Regex),
    IsStack(bool),
    Constant(bool),
}

/// It completes a sentence about a filter.
type PatternError = &'static str;

impl Filters {
    /// The variables count only where `is_current`, since their paths start at the current folder.
    pub fn at(repository: &Repository, folder: &Path, is_current: bool) -> Result<Self, Box<Diagnostic>> {
        let environment = &repository.environment;
        let mut filters = Self { folder: folder.to_owned(), taking: Vec::new(), leaving: Vec::new() };
        let excludes_file = EXCLUDES_FILE.get(environment).unwrap_or(".terragrunt-excludes");
        let filters_file = FILTERS_FILE.get(environment).unwrap_or(".terragrunt-filters");
        let files = [(excludes_file, "!")].into_iter();
        for (file, sign) in files.chain((!NO_FILTERS_FILE.is_on(environment)).then_some((filters_file, ""))) {
            let path = folder.join(file).clean();
            if !repository.disk.is_file(&path) || !is_current && Path::new(file).is_absolute() {
                continue;
            }
            let name = repository.name_of(&path);
            let text = repository.disk.read_text(&path, &name)?;
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                filters.add(&format!("{sign}{line}"), &name)?;
            }
        }
        if is_current {
            for (variable, open, close) in
                [(FILTERS, "", ""), (INCLUDED_FOLDERS, "{", "}"), (EXCLUDED_FOLDERS, "!{", "}")]
            {
                let Some((name, _)) = variable.find(environment) else { continue };
                variable.items(environment).try_for_each(|item| filters.add(&format!("{open}{item}{close}"), name))?;
            }
        }
        Ok(filters)
    }

    fn add(&mut self, text: &str, origin: &str) -> Result<(), Box<Diagnostic>> {
        let mut terms = text.split('|').map(Term::parse).collect::<Result<Vec<_>, _>>().map_err(|reason| {
            let detail = format!("The filter {text:?} in {origin} {reason}, so it is unclear which units to take.");
            Diagnostic::error(Code::UnusableTerragruntFilter, detail)
        })?;
        // A filter that starts with `!` names the units to leave out.
        let is_leaving = std::mem::take(&mut terms[0].is_negated);
        if is_leaving { &mut self.leaving } else { &mut self.taking }.push(terms);
        Ok(())
    }

    /// Whether the stack in `folder` is not to be generated. Only filters with `type=stack` have a say in that.
    pub fn leave_stack(&self, folder: &Path) -> bool {
        let stack = [Subject { folder, is_stack: true, source: Some(""), before: &[], after: &[] }];
        let verdicts = |filters: &[Vec<Term>]| -> Vec<bool> {
            let is_for_stacks =
                |term: &Term| matches!(term.test, Test::IsStack(is_stack) if is_stack != term.is_negated);
            let passes = |term: &Term| term.select(&self.folder, &stack, &[0].into()).is_ok_and(|it| !it.is_empty());
            filters.iter().filter(|it| it.iter().any(is_for_stacks)).map(|terms| terms.iter().all(passes)).collect()
        };
        let taking = verdicts(&self.taking);
        verdicts(&self.leaving).contains(&true) || !taking.is_empty() && !taking.contains(&true)
    }

    /// The positions of the units to leave out. The error is the position of one whose source cannot be told.
    pub fn left_out(&self, units: &[Subject<'_>], among: &HashSet<usize>) -> Result<HashSet<usize>, usize> {
        let select = |filters: &[Vec<Term>], from: &HashSet<usize>| {
            let mut all = HashSet::new();
            for terms in filters {
                all.extend(terms.iter().try_fold(from.clone(), |from, term| term.select(&self.folder, units, &from))?);
            }
            Ok::<_, usize>(all)
        };
        let taken = if self.taking.is_empty() { among.clone() } else { select(&self.taking, among)? };
        let kept = &taken - &select(&self.leaving, &taken)?;
        Ok(among - &kept)
    }
}

impl Term {
    fn parse(text: &str) -> Result<Self, PatternError> {
        let bare = text.trim_start_matches(['!', ' ']).trim_end();
        let is_negated = text[..text.len() - text.trim_start_matches(['!', ' ']).len()].matches('!').count() % 2 == 1;
        if bare.contains('[') {
            return Err("compares git revisions, which tfwave does with --affected");
        }
        let depth = |digits: &str| match digits.trim() {
            "" | "0" => Some(usize::MAX),
            digits => digits.parse().ok(),
        };
        let (dependents, rest) =
            bare.split_once("...").and_then(|(digits, rest)| Some((depth(digits)?, rest))).unwrap_or((0, bare));
        let (rest, dependencies) =
            rest.rsplit_once("...").and_then(|(rest, digits)| Some((rest, depth(digits)?))).unwrap_or((rest, 0));
        let target = rest.trim().strip_prefix('^');
        let test = Test::parse(target.unwrap_or(rest).trim())?;
        Ok(Self { is_negated, test, skips_matches: target.is_some(), dependents, dependencies })
    }

    fn select(&self, top: &Path, units: &[Subject<'_>], from: &HashSet<usize>) -> Result<HashSet<usize>, usize> {
        let mut matches = HashSet::new();
        for &unit in from {
            if self.test.passes(top, &units[unit]).ok_or(unit)? {
                matches.insert(unit);
            }
        }
        let mut chosen = if self.skips_matches { HashSet::new() } else { matches.clone() };
        chosen.extend(reach(&matches, self.dependencies, |unit| units[unit].before));
        chosen.extend(reach(&matches, self.dependents, |unit| units[unit].after));
        Ok(if self.is_negated { from - &chosen } else { chosen })
    }
}

/// The units that are from one to `depth` steps on from `starts`.
fn reach<'u>(starts: &HashSet<usize>, depth: usize, next: impl Fn(usize) -> &'u [usize]) -> HashSet<usize> {
    let mut reached = HashSet::new();
    let mut frontier: Vec<usize> = starts.iter().copied().collect();
    for _ in 0..depth {
        frontier = frontier.into_iter().flat_map(&next).copied().filter(|&unit| reached.insert(unit)).collect();
        if frontier.is_empty() {
            break;
        }
    }
    reached
}

impl Test {
    fn parse(text: &str) -> Result<Self, PatternError> {
        const INVALID: PatternError = "is not valid";
        let pattern = |text: &str| glob::compile(text.trim(), Dialect::Filter).ok_or(INVALID);
        let path = |text: &str| {
            let test = if text.starts_with('/') { Test::AbsolutePath } else { Test::RelativePath };
            pattern(&show(&Path::new(text).clean())).map(test)
        };
        if let Some(braced) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return path(braced.trim());
        }
        if text.is_empty() || text.contains(['!', '{', '}', ']', '^']) || text.contains("...") {
            return Err(INVALID);
        }
        match text.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            None if text == "." || text.contains('/') => path(text),
            None => pattern(text).map(Test::Name),
            Some(("name", name)) => pattern(name).map(Test::Name),
            Some(("source", source)) => pattern(source).map(Test::Source),
            Some(("type", kind @ ("unit" | "stack"))) => Ok(Test::IsStack(kind == "stack")),
            // tfwave takes no unit from outside the folders that it searches.
            Some(("external", word @ ("true" | "false"))) => Ok(Test::Constant(word == "false")),
            Some(("reading", _)) => Err("asks which files a unit reads, which tfwave does with --affected"),
            Some(_) => Err(INVALID),
        }
    }

    fn passes(&self, top: &Path, unit: &Subject<'_>) -> Option<bool> {
        Some(match self {
            Test::RelativePath(pattern) => pattern.is_match(&show(&pathdiff::diff_paths(unit.folder, top)?)),
            Test::AbsolutePath(pattern) => pattern.is_match(&show(unit.folder)),
            Test::Name(pattern) => pattern.is_match(&unit.folder.file_name().unwrap_or_default().to_string_lossy()),
            Test::Source(pattern) => !unit.source?.is_empty() && pattern.is_match(unit.source?),
            Test::IsStack(wanted) => unit.is_stack == *wanted,
            Test::Constant(passes) => *passes,
        })
    }
}
