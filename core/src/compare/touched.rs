//! The parts of a root that an edit can reach, so that the rest need not be evaluated to list its changes.
//!
//! This only saves time. No root is taken for the same until all of it has been compared.

use hashbrown::HashSet;

use super::Dependencies;
use crate::address::ResourceName;
use crate::ir::{Module, ModuleTree, Span};

/// The root module's resources and calls that may differ.
pub(super) struct Touched<'a> {
    pub resources: HashSet<ResourceName<'a>>,
    pub calls: HashSet<&'a str>,
}

impl<'a> Touched<'a> {
    /// For revisions that differ only in their code. `None` if the edit may reach anything.
    pub fn between(before: &'a ModuleTree<'a>, after: &'a ModuleTree<'a>, graph: &Dependencies) -> Option<Self> {
        let mut touched = Self { resources: HashSet::new(), calls: HashSet::new() };
        touched.add_edited(before.module, after.module)?;
        touched.add_edited(after.module, before.module)?;
        for (call, later) in after.module.declared.calls.rows.iter().zip(after.children.rows) {
            let earlier =
                before.module.declared.calls.find(call.name, |call| call.name).map(|id| before.children.at(id));
            if !earlier.is_some_and(|earlier| is_same_tree(earlier.as_ref().ok(), later.as_ref().ok())) {
                touched.calls.insert(call.name);
            }
        }
        let resources = touched.resources.iter().map(ToString::to_string);
        let sources: Vec<_> = resources.chain(touched.calls.iter().map(|name| format!("module.{name}"))).collect();
        let readers = graph.readers_of(sources.iter().map(String::as_str));
        let declared = &after.module.declared;
        let reading =
            declared.resources.rows.iter().map(|it| it.name).filter(|name| readers.contains(&*name.to_string()));
        touched.resources.extend(reading);
        let called = readers.iter().filter_map(|block| block.strip_prefix("module.")?.split('.').next());
        let called = called.filter_map(|name| declared.calls.find(name, |call| call.name));
        touched.calls.extend(called.map(|id| declared.calls.at(id).name));
        Some(touched)
    }

    /// Adds the blocks in those files of `module` that the `other` does not have as they are.
    fn add_edited(&mut self, module: &'a Module<'a>, other: &Module<'a>) -> Option<()> {
        let kept: HashSet<_> = other.files.rows.iter().map(|file| (file.name, file.text)).collect();
        let edited = module.files.iter().filter(|(_, file)| !kept.contains(&(file.name, file.text)));
        let edited: HashSet<_> = edited.map(|(id, _)| id).collect();
        let is_edited = |span: Span| edited.contains(&span.file);
        let declared = &module.declared;
        let variables = declared.variables.rows.iter().map(|it| it.span);
        let mut general = (variables.chain(declared.locals.rows.iter().map(|it| it.span)))
            .chain(declared.providers.rows.iter().map(|it| it.body.span))
            .chain(declared.requirements.iter().map(|it| it.span))
            .chain(declared.moves.iter().map(|it| it.span));
        let has_override = module.files.rows.iter().any(|file| file.name.contains("override."));
        if has_override || declared.dialect != other.declared.dialect || general.any(is_edited) {
            return None;
        }
        self.resources.extend(declared.resources.rows.iter().filter(|it| is_edited(it.span)).map(|it| it.name));
        self.calls.extend(declared.calls.rows.iter().filter(|it| is_edited(it.span)).map(|it| it.name));
        Some(())
    }
}

/// `None` is a module that is missing.
fn is_same_tree(one: Option<&ModuleTree<'_>>, other: Option<&ModuleTree<'_>>) -> bool {
    let Some((one, other)) = one.zip(other) else { return one.is_none() && other.is_none() };
    let mut children = one.children.rows.iter().zip(other.children.rows);
    one.module.fingerprint == other.module.fingerprint
        && one.path == other.path
        && children.all(|(one, other)| is_same_tree(one.as_ref().ok(), other.as_ref().ok()))
}
