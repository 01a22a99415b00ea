//! What can sway a plan without showing in any entry. Two revisions are the same only if these are too.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::Dependencies;
use super::instances::Evaluation;
use super::terms::{Form, Identity, Term};
use crate::address::Mode;
use crate::ir::{Expr, ModuleTree, Op, Resource};
use crate::value::{Type, Value};

#[derive(Default)]
pub(super) struct Assumptions {
    /// Each value that counts, with what to say if only one revision has it.
    values: HashMap<Identity, String>,
    /// By what to say if the two revisions do not agree on it.
    facts: BTreeMap<String, Vec<String>>,
}

impl Assumptions {
    /// What to say of each that only one of the two makes. Sorted.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let only_in = |one: &Self, other: &Self| {
            let values = one.values.iter().filter(|(value, _)| !other.values.contains_key(*value)).map(|it| it.1);
            let facts = one.facts.iter().filter(|(what, fact)| other.facts.get(*what) != Some(fact)).map(|it| it.0);
            values.chain(facts).cloned().collect::<Vec<_>>()
        };
        let mut doubts = [only_in(self, other), only_in(other, self)].concat();
        doubts.sort_unstable();
        doubts.dedup();
        doubts
    }

    /// Adds what holds whether or not the blocks of `tree` have instances, since a state may have objects of any.
    pub fn add_facts_of(&mut self, tree: &ModuleTree<'_>) {
        let mut needs_graph = Vec::new();
        let mut replaced_first = Vec::new();
        let mut unvisited = vec![(tree, String::new())];
        while let Some((tree, prefix)) = unvisited.pop() {
            let (module, declared) = (tree.module, &tree.module.declared);
            let ops =
                |exprs: &[Expr]| exprs.iter().flat_map(|&expr| module.code.ops_of(expr)).copied().collect::<Vec<_>>();
            let is_indirect = |exprs| ops(exprs).iter().any(|op| matches!(op, Op::Variable(_) | Op::Local(_)));
            for resource in declared.resources.rows {
                let address = || format!("{prefix}{}", resource.name);
                replaced_first.extend(resource.lifecycle.create_before_destroy.then(address));
                needs_graph.extend(is_indirect(resource.depends_on).then(address));
                self.add_resource(tree, &prefix, resource);
            }
            for removal in declared.removals {
                let what = format!("the removed block for {prefix}{} differs", removal.from);
                self.add(what, [removal.destroy.to_string()]);
            }
            for statement in declared.moves {
                self.add(format!("the moved block for {prefix}{} differs", statement.from), [statement.to.to_string()]);
            }
            if declared.has_encryption {
                let what = "a module with an encryption block has changed, and its keys are not compared".to_owned();
                self.add(what, [module.fingerprint.to_string()]);
            }
            for (call, child) in declared.calls.rows.iter().zip(tree.children.rows) {
                needs_graph.extend(is_indirect(call.depends_on).then(|| format!("{prefix}module.{}", call.name)));
                unvisited.extend(child.iter().map(|child| (child, format!("{prefix}module.{}.", call.name))));
            }
        }
        if needs_graph.is_empty() && replaced_first.is_empty() {
            return;
        }
        let graph = Dependencies::of(tree);
        let is_resource = |block: &&str| !block.contains("provider[") && block.rsplit('.').nth(1) != Some("module");
        // Whatever such a resource depends on is replaced in the same order.
        for block in graph.read_by(replaced_first.iter().map(String::as_str)).into_iter().filter(is_resource) {
            self.add(format!("{block} inherits create_before_destroy in only one revision"), []);
        }
        for block in needs_graph {
            let read = graph.read_by([&*block]).into_iter().filter(is_resource).map(str::to_owned);
            self.add(format!("the depends_on of {block} leads to other resources"), read);
        }
    }

    fn add_resource(&mut self, tree: &ModuleTree<'_>, prefix: &str, resource: &Resource<'_>) {
        let (module, name) = (tree.module, resource.name);
        if resource.lifecycle.prevent_destroy {
            self.add(format!("{prefix}{name} has prevent_destroy in only one revision"), []);
        }
        if let Some(alias) = resource.provider.alias.filter(|_| resource.repeat.expr().is_some()) {
            self.add(format!("{prefix}{name} would destroy its objects with another provider"), [alias.to_owned()]);
        }
        if name.mode != Mode::Data {
            return;
        }
        // A data source is read only at apply if a resource that it names itself has changes.
        let mut named = Vec::new();
        let mut note = |expr| {
            let resources = module.code.ops_of(expr).iter().filter_map(|op| match *op {
                Op::Resource(id) => Some(module.declared.resources[id].name).filter(|it| it.mode == Mode::Managed),
                _ => None,
            });
            named.extend(resources.map(|resource| resource.to_string()));
        };
        resource.body.for_each_expr(&mut note);
        resource.repeat.expr().into_iter().for_each(note);
        if !named.is_empty() {
            self.add(format!("{prefix}{name} names other resources, whose changes may put off its reading"), named);
        }
    }

    fn add(&mut self, what: String, parts: impl IntoIterator<Item = String>) {
        let fact = self.facts.entry(what).or_default();
        fact.extend(parts);
        fact.sort_unstable();
        fact.dedup();
    }
}

impl<'a> Evaluation<'_, '_, 'a> {
    fn assume(&mut self, parts: &[Value<'a>], why: &str) {
        let identity = self.terms.identity(self.arena.tuple(self.arena.slice(parts)));
        if !self.assumptions.values.contains_key(&identity) {
            let doubt = self.subject.map_or_else(|| why.to_owned(), |_| format!("in {}, {why}", self.holder()));
            self.assumptions.values.insert(identity, doubt);
        }
    }

    /// A conditional converts the result that is `chosen` to a type that it shares with the `other`.
    pub fn assume_common_type(&mut self, chosen: Value<'a>, other: Value<'a>) {
        let is_settled = chosen.is_null()
            || matches!(other, Value::Null(Type::Any))
            || chosen.outer_type() == Type::String
            || !(holds_untyped(chosen) || holds_untyped(other));
        if !is_settled {
            let other = if holds_untyped(other) { other } else { Value::Null(self.arena.type_of(other)) };
            self.assume(&[chosen, other], "a conditional may convert its result to a type that only a provider knows");
        }
    }

    /// Two failures have one term, so one that a plan would come to might hide a difference. The engine has reported
    /// none, but it does not evaluate a block that is deferred, or a provisioner.
    pub fn assume_no_failure(&mut self, settings: Value<'a>) {
        if holds_failure(settings) {
            self.assume(&[Value::DYNAMIC], "an expression fails, so it cannot be compared");
        }
    }

    /// The keys of an `encryption` block are not evaluated here, and may be made of any of the root's variables.
    pub fn assume_encryption_keys(&mut self) {
        if self.revision.tree.module.declared.has_encryption {
            self.subject = None;
            let given = self.revision.variables.rows.iter().map(|given| given.map_or(Value::NULL, |given| given.value));
            self.assume(&given.collect::<Vec<_>>(), "the variables that its encryption keys may be made of differ");
        }
    }

    /// A property in JSON syntax may be the `blocks` called `name`, and not an argument.
    pub fn assume_blocks(&mut self, name: &'a str, blocks: Value<'a>) {
        let parts = [self.arena.shared_string(self.holder()), self.arena.shared_string(name), blocks];
        self.assume(&parts, "a JSON property differs if the provider takes it for blocks");
    }
}

pub(super) fn holds_failure(value: Value<'_>) -> bool {
    match Term::of(value.bare()) {
        Some(term) => term.form == Form::Failure,
        None => value.holds_unknown() && value.bare().children().iter().any(|&child| holds_failure(child)),
    }
}

fn holds_untyped(value: Value<'_>) -> bool {
    match value.bare() {
        Value::Unknown(unknown) => unknown.ty.holds_any(),
        other => other.holds_unknown() && other.children().iter().any(|&child| holds_untyped(child)),
    }
}
