//! The order between roots that a saved plan records.

use std::collections::BTreeMap;

use tfwave_loader::Cycle;

use crate::key::RootKey;
use crate::links::{Graph, Link};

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
