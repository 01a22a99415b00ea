//! Turns a saved plan into work, in order. Whatever is wrong here is found before anything changes.

use hashbrown::HashMap;

use super::Applier;
use super::change::Work;
use crate::address::{Address, InstanceAddress, Mode};
use crate::apply::{Deed, ObjectId, PlannedChange, Verb};
use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::engine::change_order::{ChangeGraph, Kind, Order, Step};
use crate::graph::NodeId;
use crate::ir::Node;
use crate::outcome::Action;
use crate::raw_diagnostic::{At, RawDiagnostic};

type Rank<'a> = (InstanceAddress<'a>, Option<&'a str>);

fn rank_of<'a>(arena: &Arena<'a>, (address, deposed): &'a ObjectId) -> Option<Rank<'a>> {
    Some((Address::parse(arena, address)?.instance(arena)?, deposed.as_deref()))
}

impl<'a> Applier<'_, 'a> {
    pub(super) fn set_up(&mut self) -> Result<Order, Vec<RawDiagnostic<'a>>> {
        let graph = &self.cohort.results.graph;
        let saved = self.assignment.saved;
        let root = &graph.roots[self.root];
        if root.has_failed() {
            return Err(Vec::new());
        }
        if !saved.actions.is_empty() {
            let actions = saved.actions.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
            let detail = format!("The plan invokes {actions}, which tfwave cannot do. Apply this root with Terraform.");
            return Err(vec![RawDiagnostic::error(At::Nowhere, Code::ActionsAreNotSupported, detail)]);
        }
        self.prior.extend(root.stored.iter().map(|stored| (stored.rank(), stored.object)));
        for rank in saved.gone.iter().filter_map(|object| rank_of(&self.arena, object)) {
            self.prior.remove(&rank);
        }
        let refreshed = self.assignment.refreshed.objects.iter();
        self.prior.extend(refreshed.map(|object| ((object.address, object.deposed), object)));

        // In a destroy two nodes hold an object, and the later one is to delete it.
        let holders =
            root.node_ids().flat_map(|node| graph.stored(node).iter().map(move |stored| (stored.rank(), node)));
        let holders: HashMap<_, _> = holders.collect();
        let mut steps = Vec::new();
        for change in &saved.changes {
            let misfit = || {
                let detail = format!("Its change to {} fits neither the configuration nor the state.", change.object.0);
                vec![RawDiagnostic::error(At::Nowhere, Code::DamagedPlan, detail)]
            };
            self.add_change(change, &holders, &mut steps).ok_or_else(misfit)?;
        }
        self.choose_nodes();
        ChangeGraph { graph: &self.cohort.results.graph, root: self.root }
            .order(&steps, true)
            .map_err(|cycle| vec![*cycle])
    }

    fn add_change(
        &mut self,
        change: &'a PlannedChange,
        holders: &HashMap<Rank<'a>, NodeId>,
        steps: &mut Vec<Step<'a>>,
    ) -> Option<()> {
        let graph = &self.cohort.results.graph;
        let action = change.action;
        let rank @ (address, deposed) = rank_of(&self.arena, &change.object)?;
        let node = match action {
            Action::Delete | Action::Forget => *holders.get(&rank)?,
            _ => graph
                .declaration(self.root, address.into())
                .map(|(site, id)| graph.sites[site].node(Node::Resource(id)))?,
        };
        let schema = graph.binding(node)?.typed?.1;
        let prior = self.prior.get(&rank).copied();
        let is_new = matches!(action, Action::Create | Action::Read);
        if !is_new && prior.is_none() || (action == Action::Read) != (address.resource.mode == Mode::Data) {
            return None;
        }
        let dependencies = self.prior.get(&(address, None)).map_or(&[][..], |current| current.dependencies);
        let order = ChangeGraph { graph, root: self.root };
        for &kind in order.kinds(node, rank, action) {
            let verb = match (kind, action) {
                (_, Action::Read) => Verb::Read,
                (_, Action::Update) => Verb::Update,
                (_, Action::Forget) => Verb::Forget,
                (Kind::Create, _) => Verb::Create,
                _ => Verb::Delete,
            };
            self.works.push(Work { node, schema, change, prior, deed: Deed { verb, address, deposed } });
            steps.push(Step { node, address, kind, dependencies });
        }
        Some(())
    }

    /// All that the plan evaluated, but for imports, which are over, actions, and the providers that nothing will call.
    fn choose_nodes(&mut self) {
        let graph = &self.cohort.results.graph;
        let is_ephemeral = |&node: &NodeId| {
            graph.resource_address(node).and_then(|it| it.resource).is_some_and(|it| it.0.mode == Mode::Ephemeral)
        };
        let schedule = graph.roots[self.root].schedule.iter().copied().filter(|&node| !graph.concerns_action(node));
        let changing = self.works.iter().filter(|work| work.deed.verb != Verb::Forget).map(|work| work.node);
        let callers = changing.chain(schedule.clone().filter(is_ephemeral));
        self.wanted.extend(callers.filter_map(|node| graph.binding(node)?.configuration));
        self.wanted.extend(schedule.filter(|&node| {
            !matches!(
                graph.nodes[node].node,
                Node::Import(_) | Node::Orphans | Node::Provider(_) | Node::DefaultProvider
            )
        }));
    }
}
