//! Which outputs of a `terraform_remote_state` a configuration uses.
//!
//! The value is followed through locals, arguments and outputs until an expression picks one output by name. Whatever
//! else takes the value is held to use all of it.

use hashbrown::{HashMap, HashSet};

use crate::functions;
use crate::id::Id;
use crate::ir::{Bytecode, CallId, Expr, ModuleTree, Op, OpId, Repeat, ResourceId};

/// The outputs that are used of the data source `id` in the module that `calls` lead to. `None` stands for all.
pub(super) fn used_outputs<'a>(root: &ModuleTree<'a>, calls: &[CallId], id: ResourceId) -> Option<HashSet<&'a str>> {
    let mut search = Search { root: *root, unvisited: Vec::new(), seen: HashSet::new(), users: HashMap::new() };
    let part = match search.tree(calls)?.module.declared.resources[id].repeat {
        Repeat::Count(_) | Repeat::ForEach(_) => Part::Instances,
        Repeat::Once | Repeat::Enabled(_) => Part::Object,
    };
    search.follow_reads(calls, part, |op| op == Op::Resource(id))?;
    let mut used = HashSet::new();
    while let Some(carrier) = search.unvisited.pop() {
        if search.seen.insert(carrier.clone()) {
            search.visit(&carrier, &mut used)?;
        }
    }
    Some(used)
}

/// How much of the data source a value is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Instances,
    Object,
    Outputs,
}

/// An op whose value holds the outputs.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Carrier {
    calls: Vec<CallId>,
    op: OpId,
    part: Part,
}

struct Search<'a> {
    root: ModuleTree<'a>,
    unvisited: Vec<Carrier>,
    seen: HashSet<Carrier>,
    /// For each module by its fingerprint, the op that each operand belongs to.
    users: HashMap<u128, HashMap<OpId, OpId>>,
}

/// Each method gives `None` once any output may be used.
impl<'a> Search<'a> {
    fn tree(&self, calls: &[CallId]) -> Option<ModuleTree<'a>> {
        calls.iter().try_fold(self.root, |tree, &call| tree.children[call].ok())
    }

    fn follow(&mut self, calls: &[CallId], op: OpId, part: Part) {
        self.unvisited.push(Carrier { calls: calls.to_vec(), op, part });
    }

    fn follow_reads(&mut self, calls: &[CallId], part: Part, is_read: impl Fn(Op) -> bool) -> Option<()> {
        for (id, _) in self.tree(calls)?.module.code.ops.iter().filter(|(_, op)| is_read(**op)) {
            self.follow(calls, id, part);
        }
        Some(())
    }

    fn visit(&mut self, carrier: &Carrier, used: &mut HashSet<&'a str>) -> Option<()> {
        let Carrier { ref calls, op, part } = *carrier;
        let module = self.tree(calls)?.module;
        let code = &module.code;
        let users = self.users.entry(module.fingerprint).or_insert_with(|| users(code));
        let Some(&user) = users.get(&op) else { return self.follow_result(carrier) };
        let literal = |key: OpId| code.constant(Expr { first: key, result: key })?.as_str();
        let name = match code.ops[user] {
            Op::Attribute { name, .. } => Some(code.name(name)),
            Op::Index { of, key } if of == op => literal(key),
            Op::Call { function, spread: false, arguments } => {
                match (functions::name(function), code.operands(arguments)) {
                    ("lookup", &[of, key, _]) if of == op && part == Part::Outputs => literal(key),
                    ("one" | "element", &[of, ..]) if of == op && part == Part::Instances => None,
                    _ => return None,
                }
            }
            Op::Conditional { .. } | Op::Try(_) => {
                self.follow(calls, user, part);
                return Some(());
            }
            Op::Splat { each, .. } if part != Part::Outputs => {
                self.follow(calls, each.first, Part::Object);
                return matches!(code.ops[each.first], Op::Item { .. }).then_some(());
            }
            _ => return None,
        };
        match part {
            Part::Instances => self.follow(calls, user, Part::Object),
            Part::Object if name? == "outputs" => self.follow(calls, user, Part::Outputs),
            Part::Object => {}
            Part::Outputs => _ = used.insert(name?),
        }
        Some(())
    }

    /// Follows the value of a whole expression to where it is read.
    fn follow_result(&mut self, &Carrier { ref calls, op, part }: &Carrier) -> Option<()> {
        let tree = self.tree(calls)?;
        let declared = &tree.module.declared;
        if let Some((local, _)) = declared.locals.iter().find(|(_, local)| local.value.result == op) {
            return self.follow_reads(calls, part, |read| read == Op::Local(local));
        }
        for (id, call) in declared.calls.iter() {
            if let Some(argument) = call.arguments.iter().find(|argument| argument.value.result == op) {
                let variables = &tree.children[id].ok()?.module.declared.variables;
                let variable = variables.find(argument.name, |variable| variable.name)?;
                return self.follow_reads(&[calls, &[id][..]].concat(), part, |read| read == Op::Variable(variable));
            }
        }
        if let Some(output) = declared.outputs.rows.iter().find(|output| output.value.result == op) {
            let (&own, above) = calls.split_last()?;
            let code = &self.tree(above)?.module.code;
            if code.ops.rows.contains(&Op::Module(own)) {
                return None;
            }
            return self.follow_reads(above, part, |read| match read {
                Op::Output { call, name } | Op::KeyedOutput { call, name, .. } => {
                    call == own && code.name(name) == output.name
                }
                _ => false,
            });
        }
        // `depends_on` reads nothing.
        let of_resources = declared.resources.rows.iter().flat_map(|resource| resource.depends_on);
        let mut waits = of_resources.chain(declared.calls.rows.iter().flat_map(|call| call.depends_on));
        waits.any(|expr| expr.result == op).then_some(())
    }
}

fn users(code: &Bytecode<'_>) -> HashMap<OpId, OpId> {
    let (mut users, mut buffer) = (HashMap::new(), [OpId::new(0); 3]);
    for (id, &op) in code.ops.iter() {
        users.extend(code.operands_of(op, &mut buffer).iter().map(|&operand| (operand, id)));
    }
    users
}
