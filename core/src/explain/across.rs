//! Explanations that cross from one root to another.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Explainer;
use super::ORIGINS_SHOWN;
use super::search::{Demand, Search};
use crate::arena::Arena;
use crate::cascade::Exports;
use crate::functions::clean_path;
use crate::graph::{NodeId, RootId};
use crate::ir::{Node, Repeat};
use crate::outcome::{Explanation, Hop};
use crate::results::Status;
use crate::value::{Outside, Trace, Value};

/// How many of a root's unknown outputs get a search of their own. The rest share one.
const SEARCHES: usize = 500;

impl<'a> Explainer<'_, 'a> {
    /// The root's planned outputs, if another root reads them.
    pub(crate) fn exports(&self, arena: &Arena<'a>, root: RootId) -> Option<Exports> {
        let job = &self.graph.roots[root].job;
        let name = job.remote_states.cascade()?.exported_as()?;
        let site = &self.graph.sites[self.graph.roots[root].site()];
        let is_kept = |name| !self.options.targets.is_empty() || site.output(name).is_some();
        let stored = job.state.outputs.iter().filter(|output| is_kept(output.name));
        let mut outputs: BTreeMap<_, _> = stored.map(|output| (output.name, output.value)).collect();
        let mut nodes = Vec::new();
        for (id, output) in site.declared().outputs.iter() {
            let node = site.node(Node::Output(id));
            if self.results[node].status != Status::Done {
                continue;
            }
            let value = arena.unmark_deep(self.results[node].value(0));
            if !(value.holds_unknown() && self.options.mode().only_updates_state()) {
                outputs.insert(output.name, value);
                nodes.extend(std::iter::repeat_n(node, count_unknowns(value)));
            }
        }
        outputs.retain(|_, value| !value.is_null());
        let outputs = arena.object_from(&mut outputs.into_iter().collect::<Vec<_>>());

        let explain = |node, value| Arc::new(self.explain_as(Some(name), node, value, Demand::Whole, Repeat::Once));
        let mut nodes = nodes.into_iter().enumerate();
        let mut shared = None::<(NodeId, Arc<Explanation>)>;
        Some(Exports::new(arena, outputs, &mut |unknown| match nodes.next().expect("each unknown has its output") {
            (..SEARCHES, node) => explain(node, unknown),
            (_, node) => {
                shared.take_if(|(other, _)| *other != node);
                Arc::clone(&shared.get_or_insert_with(|| (node, explain(node, self.results[node].value(0)))).1)
            }
        }))
    }
}

fn count_unknowns(value: Value<'_>) -> usize {
    match value {
        Value::Unknown(_) => 1,
        _ if value.holds_unknown() => value.children().iter().copied().map(count_unknowns).sum(),
        _ => 0,
    }
}

impl<'a> Search<'a> {
    pub(super) fn outside(&self, source: usize) -> Option<&'a Outside<'a>> {
        if let Trace::Outside { from, .. } = *self.links[source].trace { Some(from) } else { None }
    }
}

impl Explanation {
    /// Puts the name of the root before each address.
    pub(super) fn qualify(&mut self, root: &str) {
        let hops = self.chain.iter_mut().map(|hop| &mut hop.address);
        for address in self.origins.iter_mut().chain(&mut self.unblock).chain(hops) {
            *address = format!("{root}:{address}");
        }
    }

    /// Adds what lies beyond those of `sources` that come from outside the root.
    pub(super) fn reach_outside(&mut self, search: &Search<'_>, sources: &[usize]) {
        for outside in sources.iter().take(ORIGINS_SHOWN).filter_map(|&source| search.outside(source)) {
            self.origins.extend(outside.origins());
            if let Outside::Upstream { why, .. } = outside {
                self.unblock.extend_from_slice(&why.unblock);
            }
        }
        for addresses in [&mut self.origins, &mut self.unblock] {
            addresses.sort();
            addresses.dedup();
        }
        self.origins.truncate(ORIGINS_SHOWN);
        if let Some(Outside::Upstream { why, folder }) = sources.first().and_then(|&source| search.outside(source)) {
            let from_here = |hop: &Hop| {
                let mut hop = hop.clone();
                hop.place.filename = clean_path(&format!("./{folder}/{}", hop.place.filename));
                hop
            };
            self.chain.splice(..0, why.chain.iter().map(from_here));
        }
    }
}
