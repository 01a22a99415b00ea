//! What the later revision calls the objects of the earlier one.

use std::cell::RefCell;

use hashbrown::{HashMap, HashSet};

use super::Kind;
use super::entries::{Configuration, Subject};
use crate::address::{Address, Key, Mode, ModuleStep, ResourceName};
use crate::arena::Arena;
use crate::ir::{ModuleTree, Move};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name<'a> {
    Module(&'a str),
    Resource(ResourceName<'a>),
}

type Step<'a> = (Name<'a>, Key<'a>);

fn steps(address: Address<'_>) -> Vec<Step<'_>> {
    let modules = address.module.iter().map(|step| (Name::Module(step.name), step.key));
    modules.chain(address.resource.map(|(name, key)| (Name::Resource(name), key))).collect()
}

struct Statement<'a> {
    declared: &'a Move<'a>,
    /// How many steps lead to the declaring module.
    depth: usize,
    from: Vec<Step<'a>>,
    to: Vec<Step<'a>>,
}

impl<'a> Statement<'a> {
    /// With no key at either end, it is about every instance, and each keeps its key.
    fn moves_all(&self) -> bool {
        [&self.from, &self.to].iter().all(|end| end.last().is_some_and(|last| last.1 == Key::None))
    }

    /// `address` has the names of `from`, and its last key unless all instances move.
    fn apply(&self, address: &[Step<'a>]) -> Option<Vec<Step<'a>>> {
        let (own, rest) = address[self.depth..].split_at(self.from.len());
        let ((_, key), way) = own.split_last()?;
        let mut to = self.to.clone();
        if self.moves_all() {
            to.last_mut()?.1 = *key;
        }
        self.from.starts_with(way).then(|| [&address[..self.depth], &to, rest].concat())
    }
}

/// The names from the root down to the `from` of a statement, and its last key unless it moves all instances.
type Source<'a> = (Vec<Name<'a>>, Option<Key<'a>>);

pub(super) struct Moves<'m, 'a> {
    statements: HashMap<Source<'a>, Vec<Statement<'a>>>,
    later: &'m Configuration<'a>,
    /// The `moved` blocks that have moved something.
    used: RefCell<HashSet<*const Move<'a>>>,
}

impl<'m, 'a> Moves<'m, 'a> {
    /// `later` is the configuration of `tree`.
    pub fn new(tree: Option<&'a ModuleTree<'a>>, later: &'m Configuration<'a>) -> Self {
        let mut statements: HashMap<_, Vec<_>> = HashMap::new();
        let mut unvisited = Vec::from_iter(tree.map(|tree| (tree, Vec::new())));
        while let Some((tree, way)) = unvisited.pop() {
            for declared in tree.module.declared.moves {
                let statement =
                    Statement { declared, depth: way.len(), from: steps(declared.from), to: steps(declared.to) };
                let names = way.iter().copied().chain(statement.from.iter().map(|step| step.0)).collect();
                let key = statement.from.last().map(|last| last.1).filter(|_| !statement.moves_all());
                statements.entry((names, key)).or_default().push(statement);
            }
            for (call, child) in tree.module.declared.calls.rows.iter().zip(tree.children.rows) {
                unvisited.extend(child.iter().map(|child| (child, [&way[..], &[Name::Module(call.name)]].concat())));
            }
        }
        Self { statements, later, used: RefCell::default() }
    }

    pub fn destination(&self, arena: &Arena<'a>, address: Address<'a>) -> Address<'a> {
        self.implied(if self.statements.is_empty() { address } else { self.declared(arena, address) })
    }

    /// What follows `from` in the `moved` blocks that have moved something.
    pub fn used_sources(&self) -> HashSet<String> {
        let used = self.used.borrow();
        let statements =
            self.statements.values().flatten().filter(|it| used.contains(&std::ptr::from_ref(it.declared)));
        statements.map(|statement| statement.declared.from.to_string()).collect()
    }

    fn declared(&self, arena: &Arena<'a>, address: Address<'a>) -> Address<'a> {
        let mut current = steps(address);
        // No statement applies twice, so that one which moves a module into itself ends.
        let mut applied = HashSet::new();
        while let Some((statement, moved)) = self.next(&current, &applied) {
            applied.insert((std::ptr::from_ref(statement.declared), statement.depth));
            self.used.borrow_mut().insert(statement.declared);
            current = moved;
        }
        let mut module = Vec::new();
        let mut resource = None;
        for (name, key) in current {
            match name {
                Name::Module(name) => module.push(ModuleStep { name, key }),
                Name::Resource(name) => resource = Some((name, key)),
            }
        }
        Address { module: arena.slice(&module), resource }
    }

    /// The most exact statement that moves `address` and has not been `applied`, and where to.
    fn next(
        &self,
        address: &[Step<'a>],
        applied: &HashSet<(*const Move<'a>, usize)>,
    ) -> Option<(&Statement<'a>, Vec<Step<'a>>)> {
        let sources = (1..=address.len()).rev().flat_map(|length| {
            let names: Vec<_> = address[..length].iter().map(|step| step.0).collect();
            [(names.clone(), Some(address[length - 1].1)), (names, None)]
        });
        sources
            .flat_map(|source| self.statements.get(&source).into_iter().flatten())
            .filter(|statement| !applied.contains(&(std::ptr::from_ref(statement.declared), statement.depth)))
            .find_map(|statement| Some((statement, statement.apply(address)?)))
    }

    /// The move that adding or removing `count` implies.
    fn implied(&self, address: Address<'a>) -> Address<'a> {
        let Some((name, key)) = address.resource.filter(|(name, _)| name.mode == Mode::Managed) else { return address };
        let other = match key {
            Key::None => Key::Index(0),
            Key::Index(0) => Key::None,
            _ => return address,
        };
        let other = Address { resource: Some((name, other)), ..address };
        let entry = self.later.entries.get(&Subject { kind: Kind::Resource, address: other, name: "" });
        if entry.is_some_and(|entry| !entry.is_whole_block) { other } else { address }
    }
}
