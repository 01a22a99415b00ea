//! Cycles among roots.

use tfwave_core::diagnostic::{Code, Diagnostic};

use super::some_of;

/// Roots of which each depends on all the others, directly or not.
pub struct Cycle {
    /// Sorted.
    pub members: Vec<usize>,
}

impl Cycle {
    /// `before` lists what each root depends on. This is Kosaraju's search, with no recursion.
    pub fn find_all(before: &[Vec<usize>]) -> Vec<Self> {
        let mut after = vec![Vec::new(); before.len()];
        for (root, upstreams) in before.iter().enumerate() {
            upstreams.iter().for_each(|&upstream| after[upstream].push(root));
        }
        let mut is_seen = vec![false; before.len()];
        let finished: Vec<_> = (0..before.len()).flat_map(|root| reach(root, before, &mut is_seen)).collect();
        is_seen.fill(false);
        let components = finished.into_iter().rev().map(|root| reach(root, &after, &mut is_seen));
        let cycles =
            components.filter(|members| members.len() > 1 || members.iter().any(|it| before[*it].contains(it)));
        cycles
            .map(|mut members| {
                members.sort_unstable();
                Self { members }
            })
            .collect()
    }

    pub fn error(&self, name: impl Fn(usize) -> String) -> Diagnostic {
        let names = some_of(&self.members.iter().map(|&member| name(member)).collect::<Vec<_>>()).unwrap_or_default();
        let detail = format!("None of these can be planned first, since each waits for another: {names}.");
        Diagnostic::error(Code::CycleOfRoots, detail)
    }
}

/// What `edges` lead to from `start` and is not yet seen, each after all that it leads to.
pub fn reach(start: usize, edges: &[Vec<usize>], is_seen: &mut [bool]) -> Vec<usize> {
    let mut finished = Vec::new();
    let mut path = Vec::new();
    if !std::mem::replace(&mut is_seen[start], true) {
        path.push((start, edges[start].iter()));
    }
    while let Some((at, rest)) = path.last_mut() {
        match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
            Some(&next) => path.push((next, edges[next].iter())),
            None => {
                finished.push(*at);
                path.pop();
            }
        }
    }
    finished
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_roots_share_a_cycle_exactly_when_each_reaches_the_other() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = 8;
            let before: Vec<Vec<_>> =
                (0..count).map(|_| (0..random.usize(..3)).map(|_| random.usize(..count)).collect()).collect();
            let reaches =
                |from: usize, to| before[from].iter().any(|&next| reach(next, &before, &mut [false; 8]).contains(&to));
            let cycles = Cycle::find_all(&before);
            for (a, b) in (0..count).flat_map(|a| (0..count).map(move |b| (a, b))) {
                let is_shared = cycles.iter().any(|cycle| cycle.members.contains(&a) && cycle.members.contains(&b));
                assert_eq!(is_shared, reaches(a, b) && reaches(b, a), "{a} and {b} in {before:?}");
            }
        }
    }
}
