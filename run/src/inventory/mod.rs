//! `tfwave inventory`: a row for each resource instance, module call or provider requirement. docs/inventory.md
//! describes it.

mod calls;
mod column;
mod requirements;
mod resources;

use std::io::{self, Write};

use rayon::prelude::*;
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_core::ir::ModuleTree;
use tfwave_core::outcome::Deferred;
use tfwave_loader::{Cohort, Loaded, Loader, Root};
use wildmatch::WildMatch;

use crate::error::Error;
use crate::observer::Progress;
use crate::options::Selection;
use crate::planning::Delivery;
use crate::session::Session;
pub use calls::ModuleRow;
use column::Column;
pub use requirements::ProviderRow;
pub use resources::ResourceRow;

/// What an inventory lists. The default is every resource, with all its values.
#[derive(Clone, Debug, Default)]
pub struct InventoryOptions {
    /// What a row stands for.
    pub of: InventoryOf,
    /// Keep only the resources of these types, or the modules or providers of these sources. `*` matches any text.
    pub types: Vec<String>,
    /// Give only these values of each resource, by paths such as `tags.Name`.
    pub columns: Vec<String>,
}

/// What a row of an inventory stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InventoryOf {
    /// An instance of a managed resource.
    #[default]
    Resources,
    /// A module call.
    Modules,
    /// One module's need for one provider.
    Providers,
}

/// What one root has. Only the list that was asked for is filled.
pub struct Inventory<'r, 'a> {
    pub root: &'r Root,
    /// Why the root has no rows, or a warning for each part of it that cannot be seen.
    pub diagnostics: Vec<Diagnostic>,
    pub resources: Vec<ResourceRow<'r, 'a>>,
    pub modules: Vec<ModuleRow>,
    pub providers: Vec<ProviderRow>,
    /// Takes whole lines, which leave in root order.
    pub lines: &'r mut dyn Write,
}

/// The patterns of `--type`. With none, everything passes.
struct Filter(Vec<WildMatch>);

impl Filter {
    fn admits(&self, names: &[&str]) -> bool {
        self.0.is_empty() || self.0.iter().any(|pattern| names.iter().any(|name| pattern.matches(name)))
    }
}

impl<'r> Inventory<'r, '_> {
    fn empty(root: &'r Root, lines: &'r mut dyn Write) -> Self {
        Self { root, diagnostics: Vec::new(), resources: Vec::new(), modules: Vec::new(), providers: Vec::new(), lines }
    }

    /// Without this, a module that could not be fetched would look like one that holds nothing of interest.
    fn warn_of_unseen_parts(&mut self, tree: &ModuleTree<'_>, gaps: &[Deferred]) {
        for tree in tree.walk() {
            for (call, child) in tree.module.declared.calls.rows.iter().zip(tree.children.rows) {
                if let Err(why) = child {
                    let detail = format!("What the module {} holds is left out. {why}", call.name);
                    // The line may have a source with credentials in it.
                    let place = Place { line_text: Default::default(), ..tree.place(call.span) };
                    self.diagnostics.push(Diagnostic::warning(Code::IncompleteInventory, detail).at(place));
                }
            }
        }
        for gap in gaps {
            let detail = format!("{} is not known without a plan, so what it declares is left out.", gap.address);
            self.diagnostics.push(Diagnostic::warning(Code::IncompleteInventory, detail).at(gap.place.clone()));
        }
    }
}

impl Session<'_> {
    /// Hands each root's rows to `consumer`, on several threads, and gives what it made of them in root order.
    pub fn inventory<T: Send>(
        &mut self,
        selection: &Selection,
        options: &InventoryOptions,
        lines: &mut (dyn Write + Send),
        consumer: impl Fn(Inventory<'_, '_>) -> io::Result<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        let filter = &Filter(options.types.iter().map(|pattern| WildMatch::new(pattern)).collect());
        let columns = options.columns.iter().map(|path| Column::parse(path)).collect::<Result<Vec<_>, _>>()?;
        if options.of != InventoryOf::Resources && !columns.is_empty() {
            return Err(Error::refused(Code::ConflictingFlags, "--column picks values, which only resources have."));
        }
        match options.of {
            InventoryOf::Resources => {
                let swept = self.list_configurations(selection, lines, |Delivery { finished, lines, .. }| {
                    let mut inventory = Inventory::empty(finished.root, lines);
                    inventory.add_resources(finished, filter, &columns);
                    consumer(inventory)
                })?;
                Ok(swept.values)
            }
            InventoryOf::Modules => self.load_each(selection, lines, consumer, |inventory, loaded, _| {
                inventory.add_modules(loaded, filter);
            }),
            InventoryOf::Providers => self.load_each(selection, lines, consumer, |inventory, loaded, loader| {
                inventory.add_providers(loaded, loader.fetcher(), filter);
            }),
        }
    }

    /// Calls and requirements are known once a root is loaded, so nothing is evaluated for them.
    fn load_each<T: Send>(
        &mut self,
        selection: &Selection,
        lines: &mut dyn Write,
        consumer: impl Fn(Inventory<'_, '_>) -> io::Result<T> + Sync,
        fill: impl Fn(&mut Inventory<'_, '_>, &Loaded<'_>, &Loader<'_>) + Sync,
    ) -> Result<Vec<T>, Error> {
        let chosen = self.select(selection, &[])?;
        let repository = self.repository;
        let arenas = repository.arenas();
        let loader = Loader::new(&arenas, repository, self.inputs(&[]));
        loader.expect(chosen.roots());
        let progress = Progress::start(self.observer, chosen.roots().len());
        let list = |arenas: &mut Arenas, root| {
            arenas.reset();
            let mut own_lines = Vec::new();
            let mut inventory = Inventory::empty(root, &mut own_lines);
            match loader.load(&Cohort::new(arenas), root, None) {
                Ok(loaded) => {
                    inventory.warn_of_unseen_parts(loaded.tree, &loaded.gaps);
                    fill(&mut inventory, &loaded, &loader);
                }
                Err(diagnostics) => inventory.diagnostics.extend(diagnostics.into_iter().filter(Diagnostic::is_error)),
            }
            progress.advance(1);
            Ok((consumer(inventory)?, own_lines))
        };
        let listed: Vec<_> =
            chosen.roots().par_iter().map_init(|| repository.arenas(), list).collect::<io::Result<_>>()?;
        drop(progress);
        listed.into_iter().map(|(value, own_lines)| Ok(lines.write_all(&own_lines).map(|()| value)?)).collect()
    }
}

/// Visits each module of `tree`, a caller before its callees, with the names of the calls that lead to it.
fn walk<'a>(tree: &ModuleTree<'a>, calls: &mut Vec<&'a str>, visit: &mut impl FnMut(&ModuleTree<'a>, &[&'a str])) {
    visit(tree, calls);
    for (call, child) in tree.module.declared.calls.rows.iter().zip(tree.children.rows) {
        if let Ok(child) = child {
            calls.push(call.name);
            walk(child, calls, visit);
            calls.pop();
        }
    }
}

/// Such as `module.net.module.subnets`. `None` for the root module.
fn module_address(calls: &[&str]) -> Option<String> {
    (!calls.is_empty()).then(|| format!("module.{}", calls.join(".module.")))
}
