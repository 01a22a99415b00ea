//! A module's nodes and what each refers to, worked out once however often the module is called.

use super::*;
use crate::functions;
use crate::id::Id;
use crate::value::Shape;

/// One thing to evaluate in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    /// The variable's value, converted and validated.
    Variable(VariableId),
    Local(LocalId),
    Output(OutputId),
    Resource(ResourceId),
    /// The instances of a module call.
    Expansion(CallId),
    /// A module call as a whole, once everything in it is done.
    Join(CallId),
    Provider(ProviderId),
    Check(CheckId),
    Import(ImportId),
    /// It follows its resource, so that an action can read the object that triggers it.
    ActionTrigger(ActionTriggerId),
    /// A call's argument, evaluated in the caller for each instance of the call.
    Argument(CallId, u32),
    /// Added to a root by linking: a provider with no `provider` block, or with an empty one in a called module.
    DefaultProvider,
    /// Added to a root by linking: stored objects of one resource that are planned without its configuration,
    /// because it is gone or everything is being destroyed.
    Orphans,
}

impl Node {
    /// Whether linking added the node. Such nodes come last in their root.
    pub fn is_extra(self) -> bool {
        matches!(self, Node::DefaultProvider | Node::Orphans)
    }
}

/// What a node refers to, in its module's own terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// Another node of the module, by its position.
    Node(u32),
    /// A called module's output, by name.
    Output(CallId, ConstId),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Nodes<'a> {
    pub all: &'a [Node],
    /// Where the nodes of each kind start, in the order of [`Node`]'s variants.
    starts: [u32; 10],
    argument_starts: &'a [u32],
    need_offsets: &'a [u32],
    needs: &'a [Need],
    /// For each call, whether anything refers to it as a whole.
    pub joined: &'a [bool],
    /// For each resource, whether an expression may read its value.
    pub read: &'a [bool],
    /// The nodes that have conditions.
    pub checked: &'a [Node],
    pub output_shape: Shape<'a>,
    /// Whether it calls a function that may answer differently in another root, as `file` does.
    pub reads_surroundings: bool,
}

impl<'a> Nodes<'a> {
    pub fn new(arena: &Arena<'a>, code: &Bytecode<'a>, declared: &Declarations<'a>) -> Self {
        fn numbered<I: Id>(count: usize, node: fn(I) -> Node) -> impl Iterator<Item = Node> {
            (0..count).map(move |index| node(I::new(index)))
        }
        let mut all = Vec::with_capacity(64);
        let mut add = |nodes: &mut dyn Iterator<Item = Node>| {
            let start = all.len() as u32;
            all.extend(nodes);
            start
        };
        let starts = [
            add(&mut numbered(declared.variables.len(), Node::Variable)),
            add(&mut numbered(declared.locals.len(), Node::Local)),
            add(&mut numbered(declared.outputs.len(), Node::Output)),
            add(&mut numbered(declared.resources.len(), Node::Resource)),
            add(&mut numbered(declared.calls.len(), Node::Expansion)),
            add(&mut numbered(declared.calls.len(), Node::Join)),
            add(&mut numbered(declared.providers.len(), Node::Provider)),
            add(&mut numbered(declared.checks.len(), Node::Check)),
            add(&mut numbered(declared.imports.len(), Node::Import)),
            add(&mut numbered(declared.action_triggers.len(), Node::ActionTrigger)),
        ];
        let argument_starts = arena.collect(
            declared
                .calls
                .iter()
                .map(|(id, call)| add(&mut (0..call.arguments.len() as u32).map(|at| Node::Argument(id, at)))),
        );
        let joined = arena.collect(declared.calls.iter().map(|_| false));
        let read = arena.collect(declared.resources.iter().map(|_| false));
        let mut reads_surroundings = false;
        let mut reads_self = false;
        for op in code.ops.rows {
            match *op {
                Op::Module(call) => joined[call.index()] = true,
                Op::Resource(id) => read[id.index()] = true,
                Op::This => reads_self = true,
                Op::Call { function, .. } => reads_surroundings |= functions::reads_surroundings(function),
                _ => {}
            }
        }
        if reads_self {
            read.fill(true);
        }
        let output_shape = arena.collect(declared.outputs.rows.iter().map(|output| output.name));
        let nodes = Self {
            all: arena.slice(&all),
            starts,
            argument_starts,
            joined,
            read,
            checked: arena.slice(&Vec::from_iter(all.iter().copied().filter(|&node| declared.has_conditions(node)))),
            output_shape,
            reads_surroundings,
            ..Self::default()
        };
        nodes.with_needs(arena, code, declared)
    }

    fn with_needs(self, arena: &Arena<'a>, code: &Bytecode<'a>, declared: &Declarations<'a>) -> Self {
        let mut needs = Vec::with_capacity(2 * self.all.len());
        let mut own = Vec::with_capacity(16);
        let offsets = arena.collect(std::iter::repeat_n(0, self.all.len() + 1));
        for (position, &node) in self.all.iter().enumerate() {
            declared.for_each_expr(node, &mut |expr, may_refer_to_itself| {
                let found = code.ops_of(expr).iter().filter_map(|&op| self.need_of(op));
                own.extend(found.filter(|&need| !(may_refer_to_itself && need == Need::Node(position as u32))));
            });
            let mut also = |node| own.push(Need::Node(self.position(node)));
            match node {
                Node::Resource(id) => {
                    let triggers = declared.resources[id].lifecycle.replace_triggered_by;
                    triggers.iter().for_each(|trigger| also(Node::Resource(trigger.resource)));
                }
                Node::Check(id) => declared
                    .resources
                    .iter()
                    .filter(|(_, resource)| resource.check == Some(id))
                    .for_each(|(scoped, _)| also(Node::Resource(scoped))),
                Node::ActionTrigger(id) => {
                    let trigger = &declared.action_triggers[id];
                    also(Node::Resource(trigger.resource));
                    trigger.actions.iter().for_each(|triggered| also(Node::Resource(triggered.action)));
                }
                Node::Argument(call, _) | Node::Join(call) => also(Node::Expansion(call)),
                _ => {}
            }
            own.sort_unstable();
            own.dedup();
            needs.append(&mut own);
            offsets[position + 1] = needs.len() as u32;
        }
        Self { needs: arena.slice(&needs), need_offsets: offsets, ..self }
    }

    pub fn need_of(&self, op: Op) -> Option<Need> {
        let node = match op {
            Op::Variable(id) => Node::Variable(id),
            Op::Local(id) => Node::Local(id),
            Op::Resource(id) => Node::Resource(id),
            Op::Module(call) => Node::Join(call),
            Op::Output { call, name } | Op::KeyedOutput { call, name, .. } => return Some(Need::Output(call, name)),
            _ => return None,
        };
        Some(Need::Node(self.position(node)))
    }

    /// Where `node` is in [`Self::all`].
    #[inline]
    pub fn position(&self, node: Node) -> u32 {
        let (kind, index) = match node {
            Node::Variable(id) => (0, id.index()),
            Node::Local(id) => (1, id.index()),
            Node::Output(id) => (2, id.index()),
            Node::Resource(id) => (3, id.index()),
            Node::Expansion(id) => (4, id.index()),
            Node::Join(id) => (5, id.index()),
            Node::Provider(id) => (6, id.index()),
            Node::Check(id) => (7, id.index()),
            Node::Import(id) => (8, id.index()),
            Node::ActionTrigger(id) => (9, id.index()),
            Node::Argument(call, index) => return self.argument_starts[call.index()] + index,
            Node::DefaultProvider | Node::Orphans => return self.all.len() as u32,
        };
        self.starts[kind] + index as u32
    }

    #[inline]
    pub fn needs(&self, position: usize) -> &'a [Need] {
        &self.needs[self.need_offsets[position] as usize..self.need_offsets[position + 1] as usize]
    }
}

impl Declarations<'_> {
    fn has_conditions(&self, node: Node) -> bool {
        match node {
            Node::Variable(id) => !self.variables[id].validations.is_empty(),
            Node::Output(id) => !self.outputs[id].preconditions.is_empty(),
            Node::Resource(id) => {
                let lifecycle = &self.resources[id].lifecycle;
                !(lifecycle.preconditions.is_empty() && lifecycle.postconditions.is_empty())
            }
            _ => matches!(node, Node::Check(_)),
        }
    }

    /// Visits the expressions of `node`, each with whether it may refer to that node without making a cycle.
    pub(crate) fn for_each_expr(&self, node: Node, visit: &mut dyn FnMut(Expr, bool)) {
        let both = |conditions: &[Condition]| conditions.iter().flat_map(|c| [c.test, c.message]).collect::<Vec<_>>();
        let mut plain = |expr| visit(expr, false);
        match node {
            Node::Variable(id) => both(self.variables[id].validations).into_iter().for_each(|expr| visit(expr, true)),
            Node::Local(id) => plain(self.locals[id].value),
            Node::Output(id) => {
                let output = &self.outputs[id];
                plain(output.value);
                output.depends_on.iter().copied().chain(both(output.preconditions)).for_each(plain);
            }
            Node::Resource(id) => {
                let Resource { repeat, provider_key, body, depends_on, lifecycle, connection, provisioners, .. } =
                    &self.resources[id];
                body.for_each_expr(&mut plain);
                let triggers = lifecycle.replace_triggered_by.iter();
                let keys =
                    triggers.flat_map(|it| it.computed.iter().map(|step| step.1).chain(it.key)).chain(*provider_key);
                let conditions = both(lifecycle.preconditions).into_iter().chain(both(lifecycle.postconditions));
                repeat.expr().into_iter().chain(keys).chain(conditions).for_each(plain);
                depends_on.iter().for_each(|&expr| visit(expr, true));
                let run_later = provisioners.iter().flat_map(|step| step.connection.iter().chain([&step.body]));
                run_later.chain(connection).for_each(|body| body.for_each_expr(&mut |expr| visit(expr, true)));
            }
            Node::Expansion(id) => {
                let call = &self.calls[id];
                let keys = call.providers.iter().filter_map(|passed| passed.key);
                call.repeat.expr().into_iter().chain(keys).chain(call.depends_on.iter().copied()).for_each(plain);
            }
            Node::Argument(call, index) => plain(self.calls[call].arguments[index as usize].value),
            Node::Provider(id) => {
                self.providers[id].body.for_each_expr(&mut plain);
                if let Some(for_each) = self.providers[id].for_each {
                    plain(for_each);
                }
            }
            Node::Check(id) => both(self.checks[id].assertions).into_iter().for_each(plain),
            Node::Import(id) => {
                let import = &self.imports[id];
                let (Locator::Id(locator) | Locator::Identity(locator)) = import.locator;
                let keys = import.to_module.iter().map(|step| step.1).chain([import.to_key, import.for_each]);
                keys.flatten().chain([locator]).for_each(plain);
            }
            Node::ActionTrigger(id) => {
                let trigger = &self.action_triggers[id];
                trigger.actions.iter().filter_map(|triggered| triggered.key).chain(trigger.condition).for_each(plain);
            }
            Node::Join(_) | Node::DefaultProvider | Node::Orphans => {}
        }
    }
}
