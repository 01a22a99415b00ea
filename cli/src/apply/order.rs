//! Which roots may be applied when.

use std::collections::{BTreeMap, VecDeque};

use tfwave_loader::{Cycle, Graph, Link};

use super::Ending;
use crate::saved::RootKey;

/// The roots that each root links to. Roots that link to one another in a cycle go in the order of their names.
pub fn upstreams(graph: &Graph<'_>) -> BTreeMap<RootKey, Vec<RootKey>> {
    let mut links: Vec<Vec<_>> = graph.links.iter().map(|links| links.iter().collect()).collect();
    // The links that are only possible are the first to give way.
    for drops_certain in [false, true] {
        let before: Vec<Vec<_>> = links.iter().map(|links| links.iter().map(|link| link.upstream).collect()).collect();
        for Cycle { members } in Cycle::find_all(&before) {
            for &member in &members {
                let stays = |link: &Link| if drops_certain { link.upstream < member } else { link.is_certain };
                links[member].retain(|link| stays(link) || members.binary_search(&link.upstream).is_err());
            }
        }
    }
    let key = |root: usize| RootKey::of(&graph.roots[root]);
    let keys = |links: &Vec<&Link>| {
        links.chunk_by(|a, b| a.upstream == b.upstream).map(|same| key(same[0].upstream)).collect()
    };
    links.iter().enumerate().map(|(root, links)| (key(root), keys(links))).collect()
}

/// A root whose predecessors are all over.
pub struct Turn {
    pub root: usize,
    /// The predecessor that ended worst, if it has any.
    pub worst: Option<(Ending, usize)>,
}

/// Hands out the roots of one round, each after those that it must follow.
pub struct Order {
    followers: Vec<Vec<usize>>,
    missing: Vec<usize>,
    worst: Vec<Option<(Ending, usize)>>,
    ready: VecDeque<usize>,
}

impl Order {
    /// `edges` are pairs of an earlier root and a later one.
    pub fn new(roots: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let (mut followers, mut missing) = (vec![Vec::new(); roots], vec![0; roots]);
        for (earlier, later) in edges {
            followers[earlier].push(later);
            missing[later] += 1;
        }
        let ready = (0..roots).filter(|&root| missing[root] == 0).collect();
        Self { followers, missing, worst: vec![None; roots], ready }
    }

    pub fn next(&mut self) -> Option<Turn> {
        self.ready.pop_front().map(|root| Turn { root, worst: self.worst[root] })
    }

    pub fn end(&mut self, root: usize, ending: Ending) {
        for &follower in &self.followers[root] {
            self.worst[follower] = self.worst[follower].into_iter().chain([(ending, root)]).min();
            self.missing[follower] -= 1;
            self.ready.extend((self.missing[follower] == 0).then_some(follower));
        }
    }
}
