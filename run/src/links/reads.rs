//! The places where a module reads a file, with the loops around each.

use tfwave_core::functions;
use tfwave_core::ir::{Body, Bytecode, Expr, Module, Op, OpId, Repeat};
use tfwave_core::provider::BUILT_IN;

/// How the arguments end that name files for a provider to open.
const PATH_WORDS: [&str; 10] =
    ["path", "paths", "dir", "directory", "file", "files", "filename", "source", "chart", "context"];

pub fn is_path_argument(name: &str) -> bool {
    name.rsplit('_').next().is_some_and(|word| PATH_WORDS.contains(&word))
}

pub(super) struct Read {
    pub kind: Kind,
    pub op: OpId,
    /// That of the block that it is in.
    pub repeat: Repeat,
    /// The collection of each `dynamic` block and `for` around it, outermost first.
    pub loops: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A call whose first argument is a file's path.
    File,
    Template,
    Listing,
    /// An argument for a provider, which may be a path.
    Opened,
}

pub(super) fn kind_of(op: Op) -> Option<Kind> {
    let Op::Call { function, .. } = op else { return None };
    match functions::name(function) {
        "templatefile" => Some(Kind::Template),
        "fileset" => Some(Kind::Listing),
        name => name.starts_with("file").then_some(Kind::File),
    }
}

pub(super) fn find(module: &Module<'_>) -> Vec<Read> {
    let mut finder = Finder { calls: calls(&module.code), opened: Vec::new() };
    let declared = &module.declared;
    for resource in declared.resources.rows {
        finder.body(&resource.body, resource.repeat, &[], resource.provider.source != BUILT_IN);
        let conditions = resource.lifecycle.preconditions.iter().chain(resource.lifecycle.postconditions);
        conditions.flat_map(|it| [it.test, it.message]).for_each(|expr| finder.place(expr, resource.repeat, &[]));
        resource.provisioners.iter().for_each(|step| finder.body(&step.body, resource.repeat, &[], false));
    }
    for call in declared.calls.rows {
        call.arguments.iter().for_each(|argument| finder.place(argument.value, call.repeat, &[]));
    }
    for provider in declared.providers.rows {
        finder.body(&provider.body, provider.for_each.map_or(Repeat::Once, Repeat::ForEach), &[], true);
    }
    finder.calls.into_iter().chain(finder.opened).collect()
}

/// In the order of their ops, as if outside any block.
fn calls(code: &Bytecode<'_>) -> Vec<Read> {
    let mut calls = Vec::new();
    let mut owners = Vec::new();
    for (id, &op) in code.ops.iter() {
        owners.pop_if(|owner| *owner == id);
        if let Op::Body { owner } = op {
            owners.push(owner);
        }
        let collection = |&owner: &OpId| match code.ops[owner] {
            Op::For(each) => code.ending_at(code.loops[each].collection),
            Op::Splat { of, .. } => code.ending_at(of),
            _ => code.ending_at(owner),
        };
        let read = |kind| Read { kind, op: id, repeat: Repeat::Once, loops: owners.iter().map(collection).collect() };
        calls.extend(kind_of(op).map(read));
    }
    calls
}

struct Finder {
    calls: Vec<Read>,
    opened: Vec<Read>,
}

impl Finder {
    /// Says what lies around the calls in `expr`.
    fn place(&mut self, expr: Expr, repeat: Repeat, dynamics: &[Expr]) {
        let first = self.calls.partition_point(|read| read.op < expr.first);
        for read in self.calls[first..].iter_mut().take_while(|read| read.op <= expr.result) {
            read.repeat = repeat;
            read.loops.splice(..0, dynamics.iter().copied());
        }
    }

    fn body(&mut self, body: &Body<'_>, repeat: Repeat, dynamics: &[Expr], is_for_plugin: bool) {
        for attribute in body.attributes {
            self.place(attribute.value, repeat, dynamics);
            if is_for_plugin && is_path_argument(attribute.name) {
                self.opened.push(Read {
                    kind: Kind::Opened,
                    op: attribute.value.result,
                    repeat,
                    loops: dynamics.to_vec(),
                });
            }
        }
        for block in body.attributes.iter().filter_map(|attribute| attribute.as_blocks).flatten().chain(body.blocks) {
            let collection = block.dynamic.map(|dynamic| dynamic.for_each);
            if let Some(collection) = collection {
                self.place(collection, repeat, dynamics);
            }
            let inner: Vec<_> = dynamics.iter().copied().chain(collection).collect();
            self.body(&block.body, repeat, &inner, is_for_plugin);
        }
    }
}
