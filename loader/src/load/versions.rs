//! `required_version`. Teams pin the release that they run, so any release 1.x will do for tfwave.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashbrown::{HashMap, HashSet};
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_core::ir::{Dialect, ModuleTree, Op, SourceFile};
use tfwave_fetch::version::{Constraints, Version};

use super::{Loaded, Loader, Loading};
use crate::lower;
use crate::root::Root;

/// What one module requires.
#[derive(Default)]
pub(super) struct Pins {
    each: Vec<(Constraints, Place)>,
    /// Whether they rule out the release that tfwave follows.
    exclude_ours: bool,
}

impl Pins {
    /// Reads them even from a module that has errors, which they may explain.
    pub fn of(dialect: Dialect, arena: &Arena<'_>, files: &[SourceFile<'_>]) -> Self {
        let each = lower::required_versions(arena, files);
        Self { exclude_ours: each.iter().any(|(constraints, _)| !constraints.allows_release(dialect.version())), each }
    }

    /// Adds to each of the module's `errors` that it needs a later release than tfwave knows, if it does.
    pub fn explain(&self, dialect: Dialect, errors: &mut [Diagnostic]) {
        if let Some(later) = self.later_release(dialect) {
            errors.iter_mut().for_each(|error| blame_release(error, dialect, &later));
        }
    }

    pub fn later_release(&self, dialect: Dialect) -> Option<Version> {
        let mut all = Constraints::default();
        self.each.iter().for_each(|(constraints, _)| all.merge(constraints.clone()));
        all.oldest_of_first_major().filter(|oldest| is_later(oldest, dialect))
    }
}

fn is_later(version: &Version, dialect: Dialect) -> bool {
    dialect.version().parse().is_ok_and(|ours| *version > ours)
}

fn blame_release(diagnostic: &mut Diagnostic, dialect: Dialect, later: &Version) {
    if diagnostic.is_error() {
        let tool = dialect.name();
        let ours = dialect.version();
        diagnostic.detail += &format!(
            " If this is new in {tool} {later}, which `required_version` asks for, that version is the likely cause: \
             tfwave follows {ours}."
        );
    }
}

/// The roots of a run that rule out the release that tfwave follows, by name and workspace.
#[derive(Default)]
pub(super) struct PinnedRoots(Mutex<HashMap<(String, String), Pinned>>);

struct Pinned {
    dialect: Dialect,
    /// The oldest release that it allows, if that is later than tfwave's.
    later: Option<Version>,
}

impl PinnedRoots {
    fn lock(&self) -> MutexGuard<'_, HashMap<(String, String), Pinned>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key(root: &Root) -> (String, String) {
    (root.name.clone(), root.workspace.clone())
}

impl Loading<'_, '_, '_> {
    /// Takes together the pins of the root's `modules`, each with its folder.
    ///
    /// `unexplained` are the positions of the diagnostics that the modules' own pins do not account for.
    pub(super) fn check_pins(&mut self, dialect: Dialect, modules: &[(&str, Arc<Pins>)], unexplained: &[usize]) {
        if !modules.iter().any(|(_, pins)| pins.exclude_ours) {
            return;
        }
        let mut all = Constraints::default();
        for (folder, pins) in modules {
            for (constraints, place) in &pins.each {
                all.merge(constraints.clone());
                if all.oldest_of_first_major().is_none() {
                    let detail = format!("No release 1.x of {} meets all of \"{all}\".", dialect.name());
                    let error = Diagnostic::error(Code::UnsupportedTerraformVersion, detail).at(place.clone());
                    return self.diagnostics.push(super::tree::in_folder(&error, folder));
                }
            }
        }
        let later = all.oldest_of_first_major().filter(|oldest| is_later(oldest, dialect));
        if let Some(later) = &later {
            unexplained.iter().for_each(|&at| blame_release(&mut self.diagnostics[at], dialect, later));
        }
        self.loader.library.pinned.lock().insert(key(self.root), Pinned { dialect, later });
    }
}

impl Loaded<'_> {
    /// Whether the root's pins rule out `release` and every later one.
    pub fn is_pinned_before(&self, arena: &Arena<'_>, release: &str) -> bool {
        let mut all = Constraints::parse(&format!(">= {release}")).unwrap_or_default();
        let mut seen = HashSet::new();
        for tree in self.tree.walk().filter(|tree| seen.insert(tree.module.fingerprint)) {
            let files = tree.module.files.rows;
            if files.iter().any(|file| file.text.contains("required_version")) {
                lower::required_versions(arena, files).into_iter().for_each(|(constraints, _)| all.merge(constraints));
            }
        }
        all.oldest_of_first_major().is_none()
    }
}

impl Loader<'_> {
    /// Names the later release that `root` pins, if it does, in those `errors` that loading put off until evaluation.
    /// A call to an unknown function is one, since `try` can catch it.
    pub fn explain_unknowns(&self, root: &Root, tree: &ModuleTree<'_>, errors: &mut [Diagnostic]) {
        if !errors.iter().any(Diagnostic::is_error) {
            return;
        }
        let Some(later) = self.library.pinned.lock().get(&key(root)).and_then(|it| it.later.clone()) else { return };
        let mut places = Vec::new();
        for module in tree.walk() {
            let ops = module.module.code.ops.rows.iter().zip(module.module.code.spans.rows);
            places.extend(ops.filter(|(op, _)| matches!(op, Op::Invalid { .. })).map(|(_, &span)| module.place(span)));
        }
        for error in errors.iter_mut().filter(|error| error.place.as_ref().is_some_and(|it| places.contains(it))) {
            blame_release(error, tree.dialect(), &later);
        }
    }

    /// A sentence on how many of the roots loaded so far pin another release than tfwave follows, if any do.
    pub fn other_releases(&self) -> Option<String> {
        let pinned = self.library.pinned.lock();
        let followed = Dialect::ALL.into_iter().filter(|dialect| pinned.values().any(|each| each.dialect == *dialect));
        let followed: Vec<_> = followed.map(|dialect| format!("{} {}", dialect.name(), dialect.version())).collect();
        let roots = match pinned.len() {
            0 => return None,
            1 => "1 root pins".to_owned(),
            count => format!("{count} roots pin"),
        };
        Some(format!("{roots} a release other than {}, whose rules tfwave follows.", followed.join(" or ")))
    }
}
