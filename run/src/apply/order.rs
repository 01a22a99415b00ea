//! Which roots may be applied when.

use std::collections::VecDeque;

use super::applied::ApplyStatus;

/// A root whose predecessors are all over.
pub struct Turn {
    pub root: usize,
    /// The predecessor that ended worst, if it has any.
    pub worst: Option<(ApplyStatus, usize)>,
}

/// Hands out the roots of one round, each after those that it must follow.
pub struct Order {
    followers: Vec<Vec<usize>>,
    missing: Vec<usize>,
    worst: Vec<Option<(ApplyStatus, usize)>>,
    ready: VecDeque<usize>,
}

impl Order {
    /// `edges` are pairs of an earlier root and a later one.
    pub fn new(roots: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut followers = vec![Vec::new(); roots];
        let mut missing = vec![0; roots];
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

    pub fn end(&mut self, root: usize, status: ApplyStatus) {
        for &follower in &self.followers[root] {
            self.worst[follower] = self.worst[follower].into_iter().chain([(status, root)]).min();
            self.missing[follower] -= 1;
            self.ready.extend((self.missing[follower] == 0).then_some(follower));
        }
    }
}
