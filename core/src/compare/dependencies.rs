//! Which of a root's blocks read which, through any locals, variables and outputs. Instances are not told apart.

use std::collections::{BTreeMap, BTreeSet};

use super::providers;
use crate::id::Id;
use crate::ir::{Condition, Expr, ModuleTree, Op, ProviderName, Resource};

/// It owns all that it holds, so it outlives the revision that it was made from.
#[derive(Default)]
pub struct Dependencies {
    /// For each node, those that it reads, and those that read it.
    reads: Vec<Vec<usize>>,
    readers: Vec<Vec<usize>>,
    /// The nodes of resources, provider configurations, module calls and the root's outputs, by address.
    blocks: BTreeMap<String, usize>,
}

/// Where the nodes of one call of a module lie. Each field is the first node of its kind.
#[derive(Clone, Copy)]
struct Nodes {
    /// The call's `count`, `for_each` and `depends_on`, which all of the module waits for.
    start: usize,
    /// It waits for all of the module.
    end: usize,
    variables: usize,
    locals: usize,
    outputs: usize,
    resources: usize,
    providers: usize,
}

/// One call of a module, with the calls that lead to it.
struct Caller<'c, 'a> {
    tree: &'a ModuleTree<'a>,
    nodes: Nodes,
    children: Vec<Nodes>,
    /// The caller, and the position of the call in it.
    above: Option<(&'c Caller<'c, 'a>, usize)>,
}

impl Dependencies {
    pub fn of(tree: &ModuleTree<'_>) -> Self {
        let mut graph = Self::default();
        let nodes = graph.reserve(Some(tree));
        graph.add_module(tree, nodes, None, "");
        graph.readers = vec![Vec::new(); graph.reads.len()];
        for (reader, read) in graph.reads.iter().enumerate() {
            read.iter().for_each(|&node| graph.readers[node].push(reader));
        }
        graph
    }

    /// The addresses of the blocks, which have no instance keys.
    pub fn blocks(&self) -> impl Iterator<Item = &str> {
        self.blocks.keys().map(String::as_str)
    }

    /// The blocks that read any of `blocks`, at any distance.
    pub fn readers_of<'b>(&self, blocks: impl IntoIterator<Item = &'b str>) -> BTreeSet<&str> {
        self.reach(&self.readers, blocks)
    }

    /// The blocks that any of `blocks` reads, at any distance.
    pub(super) fn read_by<'b>(&self, blocks: impl IntoIterator<Item = &'b str>) -> BTreeSet<&str> {
        self.reach(&self.reads, blocks)
    }

    fn reach<'b>(&self, edges: &[Vec<usize>], blocks: impl IntoIterator<Item = &'b str>) -> BTreeSet<&str> {
        let mut unvisited: Vec<_> = blocks.into_iter().filter_map(|block| self.blocks.get(block).copied()).collect();
        let mut is_reached = vec![false; edges.len()];
        while let Some(node) = unvisited.pop() {
            unvisited.extend(edges[node].iter().filter(|&&next| !std::mem::replace(&mut is_reached[next], true)));
        }
        self.blocks.iter().filter(|(_, node)| is_reached[**node]).map(|(block, _)| &**block).collect()
    }

    /// A module that is missing has only its start and its end.
    fn reserve(&mut self, tree: Option<&ModuleTree<'_>>) -> Nodes {
        let declared = tree.map(|tree| tree.module.declared).unwrap_or_default();
        let mut take = |count: usize| {
            let first = self.reads.len();
            self.reads.resize_with(first + count, Vec::new);
            first
        };
        let nodes = Nodes {
            start: take(1),
            end: take(1),
            variables: take(declared.variables.len()),
            locals: take(declared.locals.len()),
            outputs: take(declared.outputs.len()),
            resources: take(declared.resources.len()),
            providers: take(declared.providers.len()),
        };
        let inner = nodes.variables..self.reads.len();
        inner.clone().for_each(|node| self.reads[node].push(nodes.start));
        self.reads[nodes.end].extend(inner.chain([nodes.start]));
        nodes
    }

    fn add_module<'a>(
        &mut self,
        tree: &'a ModuleTree<'a>,
        nodes: Nodes,
        above: Option<(&Caller<'_, 'a>, usize)>,
        prefix: &str,
    ) {
        let declared = &tree.module.declared;
        let children = tree.children.rows.iter().map(|child| self.reserve(child.as_ref().ok())).collect();
        let here = Caller { tree, nodes, children, above };
        for (node, local) in (nodes.locals..).zip(declared.locals.rows) {
            here.add_reads(&mut self.reads[node], local.value);
        }
        for (node, output) in (nodes.outputs..).zip(declared.outputs.rows) {
            let exprs = [output.value].into_iter().chain(output.depends_on.iter().copied());
            exprs.chain(tests(output.preconditions)).for_each(|expr| here.add_reads(&mut self.reads[node], expr));
            if above.is_none() {
                self.blocks.insert(format!("output.{}", output.name), node);
            }
        }
        for (node, block) in (nodes.providers..).zip(declared.providers.rows) {
            block.body.for_each_expr(&mut |expr| here.add_reads(&mut self.reads[node], expr));
            self.blocks.insert(format!("{prefix}{}", providers::address(block.name)), node);
        }
        for (node, resource) in (nodes.resources..).zip(declared.resources.rows) {
            here.add_resource_reads(&mut self.reads[node], resource);
            self.blocks.insert(format!("{prefix}{}", resource.name), node);
        }
        for (position, (call, child)) in declared.calls.rows.iter().zip(tree.children.rows).enumerate() {
            let inner = here.children[position];
            self.reads[nodes.end].push(inner.end);
            self.reads[inner.start].push(nodes.start);
            for &expr in call.repeat.expr().iter().chain(call.depends_on) {
                here.add_reads(&mut self.reads[inner.start], expr);
            }
            for argument in call.arguments {
                let variables = child.as_ref().map(|child| child.module.declared.variables).unwrap_or_default();
                let variable = variables.find(argument.name, |variable| variable.name);
                let node = variable.map_or(inner.start, |id| inner.variables + id.index());
                here.add_reads(&mut self.reads[node], argument.value);
            }
            self.blocks.insert(format!("{prefix}module.{}", call.name), inner.start);
            if let Ok(child) = child {
                self.add_module(child, inner, Some((&here, position)), &format!("{prefix}module.{}.", call.name));
            }
        }
    }
}

fn tests(conditions: &[Condition]) -> impl Iterator<Item = Expr> {
    conditions.iter().flat_map(|condition| [condition.test, condition.message])
}

impl Caller<'_, '_> {
    fn add_reads(&self, reads: &mut Vec<usize>, expr: Expr) {
        let code = &self.tree.module.code;
        reads.extend(code.ops_of(expr).iter().filter_map(|op| match *op {
            Op::Variable(id) => Some(self.nodes.variables + id.index()),
            Op::Local(id) => Some(self.nodes.locals + id.index()),
            Op::Resource(id) => Some(self.nodes.resources + id.index()),
            Op::Module(call) => Some(self.children.get(call.index())?.end),
            Op::Output { call, name } | Op::KeyedOutput { call, name, .. } => {
                let inner = self.children.get(call.index())?;
                let outputs = self.tree.children[call].map(|child| child.module.declared.outputs).unwrap_or_default();
                Some(
                    outputs
                        .find(code.name(name), |output| output.name)
                        .map_or(inner.end, |id| inner.outputs + id.index()),
                )
            }
            _ => None,
        }));
    }

    fn add_resource_reads(&self, reads: &mut Vec<usize>, resource: &Resource<'_>) {
        let lifecycle = &resource.lifecycle;
        let steps = resource.provisioners.iter().flat_map(|step| step.connection.iter().chain([&step.body]));
        for body in resource.connection.iter().chain([&resource.body]).chain(steps) {
            body.for_each_expr(&mut |expr| self.add_reads(reads, expr));
        }
        let exprs = resource.repeat.expr().into_iter().chain(resource.depends_on.iter().copied());
        for expr in exprs.chain(tests(lifecycle.preconditions)).chain(tests(lifecycle.postconditions)) {
            self.add_reads(reads, expr);
        }
        reads.extend(lifecycle.replace_triggered_by.iter().map(|it| self.nodes.resources + it.resource.index()));
        self.add_provider_reads(reads, resource.provider);
    }

    /// Takes each block on the way up that might configure `provider`.
    fn add_provider_reads(&self, reads: &mut Vec<usize>, provider: ProviderName<'_>) {
        let block = self.tree.module.declared.provider_block(provider.source, provider.alias);
        reads.extend(block.map(|(id, _)| self.nodes.providers + id.index()));
        if let Some((caller, call)) = self.above {
            let passed = caller.tree.module.declared.calls.rows[call].passed(provider.source, provider.alias);
            caller.add_provider_reads(reads, passed.map_or(provider, |passed| passed.parent));
        }
    }
}
