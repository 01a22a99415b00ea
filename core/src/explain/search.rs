//! The backward search from a value, through the unknowns that keep it unknown.

use hashbrown::HashSet;

use crate::functions;
use crate::graph::Graph;
use crate::ir::{Bytecode, Op, OpId};
use crate::value::{Cause, Trace, Type, Value};

/// How much of a value must be known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Demand {
    /// Its length or its keys.
    Shape,
    Whole,
}

/// One unknown on the way from an origin to the value.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub trace: &'a Trace<'a>,
    pub ty: &'a Type<'a>,
    /// The unknown lay inside a collection that was otherwise known.
    pub is_nested: bool,
    /// The link that was computed from this one.
    pub user: Option<usize>,
    is_source: bool,
    demand: Demand,
}

pub(super) struct Search<'a> {
    /// Nearest first.
    pub links: Vec<Link<'a>>,
    seen: HashSet<(usize, Demand)>,
}

impl<'a> Graph<'a> {
    /// Why any of `value` is unknown. It is `Apply` only if no missing input has a part in it.
    pub(crate) fn cause_of(&self, value: Value<'a>) -> Cause {
        Search::new(self, value, Demand::Whole).cause()
    }

    /// Like [`Self::cause_of`], for the value of a `count` or `for_each`.
    pub(crate) fn cause_of_keys(&self, value: Value<'a>) -> Cause {
        Search::new(self, value, Demand::of_keys(value)).cause()
    }
}

impl Demand {
    /// A set's members are its keys, and a count is all there is to it.
    pub fn of_keys(value: Value<'_>) -> Self {
        if matches!(value.outer_type(), Type::Set(_)) { Demand::Whole } else { Demand::Shape }
    }
}

impl<'a> Search<'a> {
    pub fn new(graph: &Graph<'a>, value: Value<'a>, demand: Demand) -> Self {
        let mut search = Self { links: Vec::new(), seen: HashSet::new() };
        search.follow(&[value], demand, None);
        let mut next = 0;
        while let Some(&link) = search.links.get(next) {
            if let Trace::Derived { node, op, inputs } = *link.trace {
                search.links[next].is_source = !inputs.iter().any(|input| input.holds_unknown());
                search.follow(inputs, demand_on_inputs(&graph.site_of(node).tree.module.code, op, &link), Some(next));
            }
            next += 1;
        }
        search
    }

    fn follow(&mut self, inputs: &[Value<'a>], demand: Demand, user: Option<usize>) {
        // While an input is itself unknown, what lies inside the others does not decide the shape.
        let is_blocked_outright = demand == Demand::Shape && inputs.iter().any(|input| !input.is_known());
        for &input in inputs.iter().filter(|input| !(is_blocked_outright && input.is_known())) {
            self.add(input, input.is_known(), demand, user);
        }
    }

    fn add(&mut self, value: Value<'a>, is_nested: bool, demand: Demand, user: Option<usize>) {
        match value.bare() {
            Value::Unknown(unknown) => {
                let demand = if is_nested || unknown.ty.is_primitive() { Demand::Whole } else { demand };
                let fresh = unknown.trace.filter(|trace| self.seen.insert((std::ptr::from_ref(*trace).addr(), demand)));
                self.links.extend(fresh.map(|trace| Link {
                    trace,
                    ty: unknown.ty,
                    is_nested,
                    user,
                    is_source: true,
                    demand,
                }));
            }
            collection if collection.holds_unknown() => {
                collection.children().iter().for_each(|&child| self.add(child, true, demand, user))
            }
            _ => {}
        }
    }

    /// The links where an unknown starts.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        (0..self.links.len()).filter(|&link| self.links[link].is_source)
    }

    pub fn cause_at(&self, source: usize) -> Cause {
        match self.links[source].trace {
            Trace::Born(birth) => birth.cause.min(Cause::Apply),
            Trace::Outside { from, .. } => from.cause(),
            Trace::Derived { .. } | Trace::Term(_) => Cause::Apply,
        }
    }

    pub fn cause(&self) -> Cause {
        self.sources().map(|source| self.cause_at(source)).min().unwrap_or(Cause::Apply)
    }

    /// The links from `source` to the value.
    pub fn way_from(&self, source: usize) -> Vec<Link<'a>> {
        std::iter::successors(Some(self.links[source]), |link| Some(self.links[link.user?])).collect()
    }
}

fn demand_on_inputs(code: &Bytecode<'_>, op: Option<OpId>, link: &Link<'_>) -> Demand {
    match op.map(|op| code.ops[op]) {
        Some(Op::Call { function, .. }) => match functions::name(function) {
            "length" | "keys" => Demand::Shape,
            "toset" | "distinct" | "compact" | "zipmap" => Demand::Whole,
            _ => link.demand,
        },
        Some(Op::For(id)) if code.loops[id].key.is_some() || code.loops[id].condition.is_some() => Demand::Whole,
        None => Demand::Whole,
        Some(_) => link.demand,
    }
}
