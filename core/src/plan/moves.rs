//! `moved` blocks, and the moves that adding or removing `count` implies.

use std::collections::BTreeMap;

use super::Stored;
use super::patterns::{Name, Pattern, PatternIndex, coincides, is_resource, is_whole, lies_within};
use crate::address::{Address, InstanceAddress, Key, ModulePath, ModuleStep};
use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::graph::{Graph, RootId, SiteId};
use crate::ir::{Dialect, Move, Repeat};
use crate::order::dependencies_first;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::state::StoredObject;

/// One name of an address, with its key.
type Segment<'a> = (Name<'a>, Key<'a>);

struct Statement<'a> {
    site: SiteId,
    declared: &'a Move<'a>,
    /// How many steps lead to the declaring module.
    depth: usize,
    from: Pattern<'a>,
    to: Pattern<'a>,
}

/// A root's `moved` blocks.
#[derive(Default)]
pub(crate) struct Moves<'a> {
    /// In the order in which they apply.
    statements: Vec<Statement<'a>>,
    ends: PatternIndex<'a>,
    /// If the statements have no such order, none applies, and the root fails with this.
    pub cycle: Option<RawDiagnostic<'a>>,
}

fn steps(address: Address<'_>) -> Vec<Segment<'_>> {
    let modules = address.module.iter().map(|step| (Name::Module(step.name), step.key));
    modules.chain(address.resource.map(|(name, key)| (Name::Resource(name), key))).collect()
}

impl<'a> Statement<'a> {
    fn new(site: SiteId, module: ModulePath<'a>, declared: &'a Move<'a>) -> Self {
        let ends = [declared.from, declared.to].map(steps);
        // With no key at either end, the statement is about every instance, and each keeps its key.
        let moves_all = ends.iter().all(|end| end.last().is_some_and(|last| last.1 == Key::None));
        let [from, to] = ends.map(|end| {
            let own = end
                .iter()
                .enumerate()
                .map(|(at, &(name, key))| (name, (!moves_all || at + 1 < end.len()).then_some(key)));
            module.iter().map(|step| (Name::Module(step.name), None)).chain(own).collect()
        });
        Self { site, declared, depth: module.len(), from, to }
    }

    fn follows(&self, other: &Self) -> bool {
        let continues = coincides(&self.from, &other.to)
            && (!is_resource(&self.from) || is_whole(&self.from) == is_whole(&other.to));
        let nests = [&self.from, &self.to].iter().any(|own| lies_within(own, &other.to))
            || [&other.from, &other.to].iter().any(|theirs| lies_within(theirs, &self.from));
        let only_renumbers =
            !is_resource(&self.from) && self.from.iter().map(|step| step.0).eq(self.to.iter().map(|step| step.0));
        continues || nests && !(only_renumbers && self.depth < other.depth)
    }

    /// Where the statement takes an `address` that `from` matches, and how many steps of that must be free for it to.
    fn destination(&self, address: &[Segment<'a>]) -> Option<(Vec<Segment<'a>>, usize)> {
        let own_key = address.get(..self.from.len())?.last()?.1;
        let moved = self.to[self.depth..].iter().map(|&(name, key)| (name, key.unwrap_or(own_key)));
        Some((
            address[..self.depth]
                .iter()
                .copied()
                .chain(moved)
                .chain(address[self.from.len()..].iter().copied())
                .collect(),
            self.to.len(),
        ))
    }

    fn diagnostic(&self, code: Code, detail: String) -> RawDiagnostic<'a> {
        RawDiagnostic::error(At::Span(self.site, self.declared.span), code, detail)
    }
}

/// The objects of each instance, by its address.
type Objects<'a> = BTreeMap<Vec<Segment<'a>>, Vec<Stored<'a>>>;

/// The instances whose address starts with `prefix`. Without `last_key`, the key of its last step may be any.
fn under<'o, 'a>(
    objects: &'o Objects<'a>,
    prefix: &[Segment<'a>],
    last_key: bool,
) -> impl Iterator<Item = &'o Vec<Segment<'a>>> + use<'o, 'a> {
    let mut start = prefix.to_vec();
    if let Some(last) = start.last_mut().filter(|_| !last_key) {
        last.1 = Key::None;
    }
    let exact = prefix.len() - usize::from(!last_key && !prefix.is_empty());
    objects.range(start.clone()..).map(|entry| entry.0).take_while(move |address| {
        address.starts_with(&start[..exact])
            && start.get(exact).is_none_or(|last| address.get(exact).is_some_and(|own| own.0 == last.0))
    })
}

/// The instances that hold objects, of the module that `calls` lead to.
fn module_instances<'a>(objects: &Objects<'a>, calls: impl Iterator<Item = Name<'a>>) -> Vec<Vec<Segment<'a>>> {
    calls.fold(vec![Vec::new()], |callers, call| {
        let instances = callers.iter().flat_map(|caller| {
            let first_from = move |start: &[Segment<'a>], name| {
                let found = objects.range([start, &[(name, Key::None)]].concat()..).next()?.0.get(..=caller.len())?;
                (found.starts_with(caller) && found[caller.len()].0 == call).then(|| found.to_vec())
            };
            std::iter::successors(first_from(caller, call), move |previous| first_from(previous, Name::End))
        });
        instances.collect()
    })
}

impl<'a> Moves<'a> {
    pub fn collect(graph: &Graph<'a>, root: RootId) -> Self {
        let sites = graph.roots[root].site_ids().map(|id| (id, &graph.sites[id]));
        let statements: Vec<_> = sites
            .flat_map(|(id, site)| site.declared().moves.iter().map(move |moved| Statement::new(id, site.path, moved)))
            .collect();
        let ends =
            statements.iter().zip(0..).flat_map(|(own, index)| [(own.from.clone(), index), (own.to.clone(), index)]);
        let ends = PatternIndex::new(ends.collect());
        // Only statements whose ends overlap can bear on each other.
        let earlier = |index: usize| {
            let all = &statements;
            let own = &statements[index];
            let related = ends.overlapping(&own.from).chain(ends.overlapping(&own.to)).map(|end| end.1);
            related.filter(move |&other| other != index && own.follows(&all[other]))
        };
        match dependencies_first(statements.len(), earlier) {
            Ok(order) => {
                let mut statements: Vec<_> = statements.into_iter().map(Some).collect();
                let statements = order.into_iter().filter_map(|index| statements[index].take()).collect();
                Self { statements, ends, cycle: None }
            }
            Err(cycle) => {
                let sources: Vec<_> = cycle.iter().map(|&index| statements[index].declared.from.to_string()).collect();
                let detail = format!("The moves from {} lead back to where they start.", sources.join(", "));
                let cycle = Some(statements[cycle[0]].diagnostic(Code::CycleOfMoves, detail));
                Self { statements, ends, cycle }
            }
        }
    }

    /// Each `moved` block, with the site that declares it.
    pub fn declared(&self) -> impl Iterator<Item = (SiteId, &'a Move<'a>)> {
        self.statements.iter().map(|statement| (statement.site, statement.declared))
    }

    /// The root's stored objects, each at its new address.
    pub fn apply(
        &self,
        arena: &Arena<'a>,
        graph: &Graph<'a>,
        root: RootId,
        diagnostics: &mut Vec<RawDiagnostic<'a>>,
    ) -> Vec<Stored<'a>> {
        let stored = graph.roots[root].job.state.objects.iter().map(|object| Stored { object, previous: None });
        let implied = |address: InstanceAddress<'a>| self.implied_key(graph, root, address);
        let module_depth = match graph.roots[root].job.tree.dialect() {
            Dialect::Terraform => 0,
            Dialect::Tofu => stored.clone().map(|stored| stored.object.address.module.len()).max().unwrap_or(0),
        };
        if self.statements.is_empty()
            && module_depth == 0
            && stored.clone().all(|stored| implied(stored.object.address).is_none())
        {
            return stored.collect();
        }
        let mut objects = Objects::new();
        stored.for_each(|stored| objects.entry(steps(stored.object.address.into())).or_default().push(stored));

        // Implied moves go first, so that a module which moves takes them along.
        let renumbered: Vec<_> = objects
            .values()
            .map(|same| same[0].object.address)
            .filter_map(|from| Some((from, implied(from)?)))
            .collect();
        for (from, key) in renumbered {
            let to = steps(InstanceAddress { key, ..from }.into());
            if !objects.contains_key(&to) {
                relocate(arena, &mut objects, vec![(steps(from.into()), to)]);
            }
        }
        for depth in 0..module_depth {
            let moving = objects.keys().filter_map(|from| {
                let to = self.implied_module(graph, root, from, depth)?;
                under(&objects, &to[..=depth], true).next().is_none().then(|| (from.clone(), to))
            });
            let moving = moving.collect();
            relocate(arena, &mut objects, moving);
        }
        for statement in self.statements.iter().filter(|_| self.cycle.is_none()) {
            let (calls, own) = statement.from.split_at(statement.depth);
            let candidates =
                module_instances(&objects, calls.iter().map(|call| call.0)).into_iter().flat_map(|mut prefix| {
                    prefix.extend(own.iter().map(|&(name, key)| (name, key.unwrap_or_default())));
                    under(&objects, &prefix, !is_whole(&statement.from))
                });
            let mut moving = Vec::new();
            for (from, (to, claimed)) in candidates.filter_map(|from| Some((from, statement.destination(from)?))) {
                let is_taken =
                    under(&objects, &to[..claimed], !(is_whole(&statement.to) && is_resource(&statement.to)))
                        .next()
                        .is_some();
                if is_taken {
                    let detail = format!(
                        "{} stays where it is, since the state has {} already.",
                        objects[from][0].object.address, statement.declared.to
                    );
                    diagnostics.push(
                        statement
                            .diagnostic(Code::ObjectCannotMove, detail)
                            .with_severity(crate::diagnostic::Severity::Warning),
                    );
                } else {
                    moving.push((from.clone(), to));
                }
            }
            relocate(arena, &mut objects, moving);
        }
        objects.into_values().flatten().collect()
    }

    /// The key that an object takes because its resource has gained or lost `count`.
    fn implied_key(&self, graph: &Graph<'a>, root: RootId, address: InstanceAddress<'a>) -> Option<Key<'a>> {
        let (site, id) =
            matches!(address.key, Key::None | Key::Index(0)).then(|| graph.declaration(root, address.into()))??;
        let key = renumbered(graph.sites[site].declared().resources[id].repeat, address.key)?;
        (!self.names(&steps(address.into()))).then_some(key)
    }

    /// OpenTofu does the same for the instance of a module, which is `depth` calls down.
    fn implied_module(
        &self,
        graph: &Graph<'a>,
        root: RootId,
        from: &[Segment<'a>],
        depth: usize,
    ) -> Option<Vec<Segment<'a>>> {
        let calls = from.get(..=depth).filter(|_| depth + 1 < from.len())?;
        let names = calls.iter().filter_map(|step| if let Name::Module(name) = step.0 { Some(name) } else { None });
        let (caller, call) = graph.sites[graph.descend(graph.roots[root].site(), names)?].caller?;
        let key = renumbered(graph.sites[caller].declared().calls[call].repeat, from[depth].1)?;
        let mut to = from.to_vec();
        to[depth].1 = key;
        (!self.names(calls)).then_some(to)
    }

    /// Whether a `moved` block names the resource or call at `address`, with any key.
    fn names(&self, address: &[Segment<'a>]) -> bool {
        let mut whole: Pattern<'a> = address.iter().map(|&(name, key)| (name, Some(key))).collect();
        if let Some(last) = whole.last_mut() {
            last.1 = None;
        }
        self.ends.overlapping(&whole).any(|(end, _)| end.len() == whole.len())
    }
}

fn renumbered<'a>(repeat: Repeat, key: Key<'a>) -> Option<Key<'a>> {
    match (repeat, key) {
        (Repeat::Count(_), Key::None) => Some(Key::Index(0)),
        (Repeat::Once | Repeat::Enabled(_), Key::Index(0)) => Some(Key::None),
        _ => None,
    }
}

fn relocate<'a>(arena: &Arena<'a>, objects: &mut Objects<'a>, moving: Vec<(Vec<Segment<'a>>, Vec<Segment<'a>>)>) {
    let taken: Vec<_> = moving.into_iter().filter_map(|(from, to)| Some((objects.remove(&from)?, to))).collect();
    for (mut same, to) in taken {
        let Some((&(Name::Resource(resource), key), modules)) = to.split_last() else { continue };
        let module = modules.iter().filter_map(|&(name, key)| {
            if let Name::Module(name) = name { Some(ModuleStep { name, key }) } else { None }
        });
        let address =
            InstanceAddress { module: arena.slice(&module.collect::<Vec<_>>()), resource: arena.alloc(resource), key };
        for stored in &mut same {
            stored.previous = stored.previous.or(Some(&stored.object.address)).filter(|&&previous| previous != address);
            stored.object = arena.alloc(StoredObject { address, ..*stored.object });
        }
        objects.insert(to, same);
    }
}
