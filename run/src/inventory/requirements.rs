//! A row for each provider that each module requires.

use std::collections::{BTreeMap, BTreeSet};

use tfwave_core::diagnostic::Place;
use tfwave_core::ir::{Declarations, Span};
use tfwave_core::provider::BUILT_IN;
use tfwave_fetch::{Fetcher, Install};
use tfwave_loader::{Loaded, Needed};

use super::{Filter, Inventory, module_address, walk};

/// One module's need for one provider.
#[derive(Clone, Debug)]
pub struct ProviderRow {
    /// The module's address, unless it is the root.
    pub module: Option<String>,
    /// What the module calls the provider.
    pub name: String,
    /// The provider's full address.
    pub source: String,
    /// The versions that this module accepts.
    pub constraint: Option<String>,
    /// The version in the root's lock file, or else the newest on this machine that all its modules accept.
    pub version: Option<String>,
    /// Whether the version is from the lock file.
    pub is_locked: bool,
    /// Where the module states the requirement, or else a block that implies it.
    pub place: Place,
}

struct Requirement<'a> {
    name: &'a str,
    source: &'a str,
    constraint: Option<&'a str>,
    span: Span,
}

impl Inventory<'_, '_> {
    pub(super) fn add_providers(&mut self, loaded: &Loaded<'_>, fetcher: &Fetcher, filter: &Filter) {
        let needs = match loaded.providers(&[]) {
            Ok(needs) => needs,
            Err(error) => return self.diagnostics.push(*error),
        };
        let resolve = |needed: &Needed| match &needed.locked {
            Some(locked) => Some(locked.version.to_string()),
            None => {
                Some(fetcher.provider(&needed.request(&self.root.folder), Install::Never).ok()?.version.to_string())
            }
        };
        let versions: BTreeMap<_, _> =
            needs.iter().map(|needed| (&*needed.source, (resolve(needed), needed.locked.is_some()))).collect();
        walk(loaded.tree, &mut Vec::new(), &mut |tree, calls| {
            for Requirement { name, source, constraint, span } in requirements(&tree.module.declared) {
                // `hashicorp/aws` and `aws` name it as well as its full address does.
                let endings: Vec<_> =
                    source.match_indices('/').map(|(at, _)| &source[at + 1..]).chain([source]).collect();
                if source != BUILT_IN && filter.admits(&endings) {
                    let (version, is_locked) = versions.get(source).cloned().unwrap_or_default();
                    self.providers.push(ProviderRow {
                        module: module_address(calls),
                        name: name.to_owned(),
                        source: source.to_owned(),
                        constraint: constraint.map(str::to_owned),
                        version,
                        is_locked,
                        place: tree.place(span),
                    });
                }
            }
        });
    }
}

/// Those that a module states, and one for each other provider that its blocks use.
fn requirements<'a>(declared: &Declarations<'a>) -> Vec<Requirement<'a>> {
    let stated = declared.requirements.iter();
    let mut all: Vec<_> = stated
        .map(|it| Requirement { name: it.local_name, source: it.source, constraint: it.version, span: it.span })
        .collect();
    let mut names: BTreeSet<_> = all.iter().map(|requirement| requirement.name).collect();
    let configured = declared.providers.rows.iter().map(|block| (block.name, block.version, block.body.span));
    let used = declared.resources.rows.iter().map(|resource| (resource.provider, None, resource.span));
    for (provider, constraint, span) in configured.chain(used) {
        if names.insert(provider.local_name) || constraint.is_some() {
            all.push(Requirement { name: provider.local_name, source: provider.source, constraint, span });
        }
    }
    all.sort_by_key(|requirement| requirement.name);
    all
}
