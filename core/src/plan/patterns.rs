//! The sets of addresses that the ends of `moved` blocks name, and an index of which ones overlap.

use crate::address::{Key, ResourceName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Name<'a> {
    Module(&'a str),
    Resource(ResourceName<'a>),
    /// Comes after every name, so that a search can skip all that lies under an address.
    End,
}

/// One end of a move, from the root down. A key of `None` matches every instance.
pub(super) type Pattern<'a> = Vec<(Name<'a>, Option<Key<'a>>)>;

/// Whether the steps that both patterns have could name the same thing.
fn overlaps(a: &Pattern<'_>, b: &Pattern<'_>) -> bool {
    a.iter().zip(b).all(|(a, b)| a.0 == b.0 && (a.1.is_none() || b.1.is_none() || a.1 == b.1))
}

pub(super) fn coincides(a: &Pattern<'_>, b: &Pattern<'_>) -> bool {
    a.len() == b.len() && overlaps(a, b)
}

pub(super) fn is_whole(pattern: &Pattern<'_>) -> bool {
    pattern.last().is_some_and(|last| last.1.is_none())
}

pub(super) fn is_resource(pattern: &Pattern<'_>) -> bool {
    matches!(pattern.last(), Some((Name::Resource(_), _)))
}

pub(super) fn lies_within(inner: &Pattern<'_>, outer: &Pattern<'_>) -> bool {
    overlaps(inner, outer)
        && (inner.len() > outer.len()
            || inner.len() == outer.len() && is_whole(outer) && !is_whole(inner) && is_resource(outer))
}

/// A pattern, with the number of the statement that it belongs to.
type Entry<'a> = (Pattern<'a>, usize);

/// Patterns in order, so that those which share their first steps lie together, as in a trie.
#[derive(Default)]
pub(super) struct PatternIndex<'a>(Vec<Entry<'a>>);

impl<'a> PatternIndex<'a> {
    pub fn new(mut entries: Vec<Entry<'a>>) -> Self {
        entries.sort_unstable();
        Self(entries)
    }

    /// The entries that overlap `pattern`, shorter and longer ones too.
    pub fn overlapping(&self, pattern: &Pattern<'a>) -> impl Iterator<Item = &Entry<'a>> + use<'_, 'a> {
        let mut shorter = Vec::new();
        let mut branches = vec![&self.0[..]];
        for (depth, &(name, key)) in pattern.iter().enumerate() {
            for branch in std::mem::take(&mut branches) {
                let (ended, longer) = branch.split_at(branch.partition_point(|entry| entry.0.len() == depth));
                shorter.push(ended);
                let mut named = run_of(longer, name, |entry| entry.0[depth].0);
                let key_of = |entry: &Entry<'a>| entry.0[depth].1;
                if key.is_some() {
                    branches.extend([None, key].map(|key| run_of(named, key, key_of)));
                } else {
                    while let Some(first) = named.first() {
                        let same_key = run_of(named, key_of(first), key_of);
                        named = &named[same_key.len()..];
                        branches.push(same_key);
                    }
                }
            }
            branches.retain(|branch| !branch.is_empty());
        }
        shorter.into_iter().chain(branches).flatten()
    }
}

/// The items for which `part` gives `wanted`, of items that are in the order of `part`.
fn run_of<T, K: Ord>(items: &[T], wanted: K, part: impl Fn(&T) -> K) -> &[T] {
    &items[items.partition_point(|item| part(item) < wanted)..items.partition_point(|item| part(item) <= wanted)]
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn pattern(rng: &mut Rng) -> Pattern<'static> {
        let keys = [None, Some(Key::None), Some(Key::Index(0)), Some(Key::Name("k"))];
        (0..rng.usize(1..5)).map(|_| (Name::Module(["a", "b"][rng.usize(..2)]), keys[rng.usize(..4)])).collect()
    }

    #[test]
    fn the_index_finds_what_a_scan_finds() {
        let mut rng = Rng::with_seed(1);
        for size in 0..100 {
            let entries: Vec<_> = (0..size).map(|number| (pattern(&mut rng), number)).collect();
            let index = PatternIndex::new(entries.clone());
            for wanted in (0..20).map(|_| pattern(&mut rng)) {
                let mut found: Vec<_> = index.overlapping(&wanted).collect();
                found.sort_by_key(|entry| entry.1);
                assert!(found.into_iter().eq(entries.iter().filter(|entry| overlaps(&entry.0, &wanted))), "{wanted:?}");
            }
        }
    }
}
