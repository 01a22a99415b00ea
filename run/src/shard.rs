//! `--shard I/N`: one machine's share of the roots.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MOST_SHARDS: usize = 100_000;

/// One of several equal shares of the roots. It is parsed from `I/N`, with I from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    /// From 0.
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    /// All the roots.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The positions of this shard's roots, in order. Each of `groups` holds the positions of roots that stay together.
    ///
    /// The largest groups are dealt first, each to the shard that has the fewest roots. Neighbours, which tend to be
    /// alike in size, so end up apart. Nothing counts that could differ between machines.
    pub(crate) fn choose(self, mut groups: Vec<Vec<usize>>) -> Vec<usize> {
        groups.sort_by_cached_key(|group| (Reverse(group.len()), group.iter().min().copied()));
        let mut shards: BinaryHeap<_> = (0..self.count).map(|index| Reverse((0, index))).collect();
        let mut chosen = Vec::new();
        for group in groups {
            let Some(mut emptiest) = shards.peek_mut() else { break };
            let Reverse((roots, index)) = &mut *emptiest;
            *roots += group.len();
            if *index == self.index {
                chosen.extend(group);
            }
        }
        chosen.sort_unstable();
        chosen
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((index, count)) if index < count && count <= MOST_SHARDS => Ok(Self { index, count }),
            _ => Err(format!("it takes I/N, with I from 0 to N - 1, such as 0/3, and N up to {MOST_SHARDS}")),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_out_whole_groups_evenly_in_whatever_order_they_come() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let roots = random.usize(0..60);
            let count = random.usize(1..9);
            let largest = random.usize(1..6);
            let mut positions: Vec<usize> = (0..roots).collect();
            random.shuffle(&mut positions);
            let mut groups = Vec::new();
            while !positions.is_empty() {
                groups.push(positions.split_off(positions.len().saturating_sub(random.usize(1..=largest))));
            }
            let mut deal = || {
                let share = |index| {
                    let mut groups = groups.clone();
                    random.shuffle(&mut groups);
                    Shard { index, count }.choose(groups)
                };
                (0..count).map(share).collect::<Vec<_>>()
            };
            let shards = deal();
            assert_eq!(shards, deal());
            let mut all = shards.concat();
            all.sort_unstable();
            assert!(all.into_iter().eq(0..roots));
            assert!(groups.iter().all(|group| shards.iter().any(|shard| group.iter().all(|it| shard.contains(it)))));
            let sizes = || shards.iter().map(Vec::len);
            assert!(sizes().max().unwrap() - sizes().min().unwrap() <= largest);
        }
    }
}
