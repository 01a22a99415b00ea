//! The resources that each node of a root depends on, at any distance.

use hashbrown::HashSet;

use super::{Graph, NodeId, RootId};
use crate::address::Address;
use crate::id::Id;
use crate::order::dependencies_first;

/// A node that is no resource is passed over if no more landmarks than this lie right behind it.
const MOST_PASSED_ON: usize = 8;

/// The graph without the variables, locals and outputs that merely pass resources on, so that many resources behind one
/// long chain of those do not each walk it.
///
/// What is left are the *landmarks*: the resources, and the nodes where many meet.
pub(crate) struct Shortcuts {
    first_node: usize,
    /// For each node of the root, its part of `landmarks`: those that lie right behind it.
    nearest: Vec<std::ops::Range<usize>>,
    landmarks: Vec<NodeId>,
}

impl Shortcuts {
    fn new(graph: &Graph<'_>, root: RootId) -> Self {
        let nodes = graph.roots[root].nodes.clone();
        let dependencies = |at: usize| graph.dependencies(NodeId::new(nodes.start + at)).iter();
        // A root with a cycle has failed before anything asks this.
        let order = dependencies_first(nodes.len(), |at| dependencies(at).map(|node| node.index() - nodes.start));
        let mut shortcuts = Self { first_node: nodes.start, nearest: vec![0..0; nodes.len()], landmarks: Vec::new() };
        let mut found = Vec::new();
        for at in order.unwrap_or_default() {
            for &dependency in dependencies(at) {
                match shortcuts.behind(dependency) {
                    few if few.len() <= MOST_PASSED_ON && graph.resource_address(dependency).is_none() => {
                        found.extend(few)
                    }
                    _ => found.push(dependency),
                }
            }
            found.sort_unstable();
            found.dedup();
            let start = shortcuts.landmarks.len();
            shortcuts.landmarks.append(&mut found);
            shortcuts.nearest[at] = start..shortcuts.landmarks.len();
        }
        shortcuts
    }

    fn behind(&self, node: NodeId) -> &[NodeId] {
        &self.landmarks[self.nearest[node.index() - self.first_node].clone()]
    }
}

impl<'a> Graph<'a> {
    /// The resources that `node` depends on, at any distance.
    pub fn resources_behind(&self, node: NodeId) -> Vec<Address<'a>> {
        let root = self.site_of(node).root;
        let shortcuts = self.roots[root].shortcuts.get_or_init(|| Shortcuts::new(self, root));
        let mut seen = HashSet::new();
        let mut unvisited = vec![node];
        let mut resources = Vec::new();
        while let Some(next) = unvisited.pop() {
            for &landmark in shortcuts.behind(next).iter().filter(|&&landmark| seen.insert(landmark)) {
                resources.extend(self.resource_address(landmark));
                unvisited.push(landmark);
            }
        }
        resources
    }
}
