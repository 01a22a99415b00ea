//! Decides which item of an old collection became which item of a new one.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use similar::{Algorithm, capture_diff_slices};
use tfwave_core::value::{Number, Value};

/// An index into the old items and one into the new. An item that is only added or only removed lacks the other.
pub type Link = (Option<usize>, Option<usize>);

/// The search for a shortest diff is quadratic, so longer runs of differing items are compared by position.
const LONGEST_SEARCH: usize = 4_000;

/// Links equal items in order. Where one run of items replaces another, `are_alike` says which to link as changed.
pub fn sequences<T: Hash + Eq>(old: &[T], new: &[T], are_alike: impl Fn(usize, usize) -> bool) -> Vec<Link> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);

    let mut runs = vec![(0..head, 0..head)];
    if (old_end - head).max(new_end - head) > LONGEST_SEARCH || head == old_end || head == new_end {
        runs.push((head..old_end, head..new_end));
    } else {
        let shift = |range: Range<usize>| range.start + head..range.end + head;
        let steps = capture_diff_slices(Algorithm::Myers, &old[head..old_end], &new[head..new_end]);
        runs.extend(steps.iter().map(|step| (shift(step.old_range()), shift(step.new_range()))));
    }
    runs.push((old_end..old.len(), new_end..new.len()));

    let mut links = Vec::with_capacity(old.len().max(new.len()));
    for (removed, added) in runs {
        let pairs = removed.clone().zip(added.clone());
        let linked = pairs.clone().take_while(|&(a, b)| old[a] == new[b] || are_alike(a, b)).count();
        links.extend(pairs.take(linked).map(|(a, b)| (Some(a), Some(b))));
        links.extend(removed.skip(linked).map(|a| (Some(a), None)));
        links.extend(added.skip(linked).map(|b| (None, Some(b))));
    }
    links
}

/// The items that left a set, those that joined it, and how many stayed.
pub fn sets(old: &[u64], new: &[u64]) -> (Vec<Link>, usize) {
    let only_in = |these: &[u64], those: &[u64]| {
        let those: HashSet<_> = those.iter().collect();
        (0..these.len()).filter(|&index| !those.contains(&these[index])).collect::<Vec<_>>()
    };
    let (removed, added) = (only_in(old, new), only_in(new, old));
    let kept = old.len() - removed.len();
    (removed.into_iter().map(|a| (Some(a), None)).chain(added.into_iter().map(|b| (None, Some(b)))).collect(), kept)
}

/// Joins each of the `links` that left a set to one that joined it, if they are objects that differ in one attribute.
pub fn pair_near_twins(mut links: Vec<Link>, old: &[Value<'_>], new: &[Value<'_>]) -> Vec<Link> {
    if old.is_empty() || new.is_empty() {
        return links;
    }
    // The positions in `links` of the added items, the first one last.
    let mut added = HashMap::<_, Vec<usize>>::new();
    for (position, b) in links.iter().enumerate().rev().filter_map(|(position, link)| Some((position, link.1?))) {
        for key in all_but_one(new[b]) {
            added.entry(key).or_default().push(position);
        }
    }
    for position in 0..links.len() {
        let (Some(a), None) = links[position] else { continue };
        let twin = all_but_one(old[a]).into_iter().find_map(|key| {
            let candidates = added.get_mut(&key)?;
            std::iter::from_fn(|| candidates.pop()).find_map(|candidate| links[candidate].1.take())
        });
        links[position].1 = twin;
    }
    links.retain(|&link| link != (None, None));
    links
}

/// For each attribute of an object that has several, its name and a hash of all the others.
fn all_but_one(value: Value<'_>) -> Vec<(&str, u64)> {
    let Some(record) = value.as_record().filter(|record| record.keys.len() > 1) else { return Vec::new() };
    let hash = |(name, value)| {
        let mut hasher = DefaultHasher::new();
        (name, fingerprint(value)).hash(&mut hasher);
        (name, hasher.finish())
    };
    let hashes: Vec<(&str, u64)> = record.entries().map(hash).collect();
    let all = hashes.iter().fold(0, |all, (_, hash)| all ^ hash);
    hashes.into_iter().map(|(name, hash)| (name, all ^ hash)).collect()
}

/// Links the equal keys of two sorted lists.
pub fn keys<'k>(old: &'k [&'k str], new: &'k [&'k str]) -> impl Iterator<Item = Link> + Clone + 'k {
    let (mut a, mut b) = (0, 0);
    std::iter::from_fn(move || {
        let order = match (old.get(a), new.get(b)) {
            (None, None) => return None,
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(old), Some(new)) => old.cmp(new),
        };
        let link = (order.is_le().then_some(a), order.is_ge().then_some(b));
        a += usize::from(order.is_le());
        b += usize::from(order.is_ge());
        Some(link)
    })
}

/// A hash that values share if they would be shown alike, marks aside.
pub fn fingerprint(value: Value<'_>) -> u64 {
    fn feed(value: Value<'_>, hasher: &mut DefaultHasher) {
        match value {
            Value::Marked(marked) => return feed(marked.value, hasher),
            Value::Null(_) => 0u8.hash(hasher),
            Value::Unknown(_) => 1u8.hash(hasher),
            Value::Bool(truth) => (2u8, truth).hash(hasher),
            Value::Int(number) => (3u8, number).hash(hasher),
            Value::Big(_) => (4u8, Number::of(value).map(|number| number.to_string())).hash(hasher),
            Value::Str(text) => (5u8, text).hash(hasher),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => (6u8, seq.items.len()).hash(hasher),
            Value::Map(record) | Value::Object(record) => (7u8, record.keys).hash(hasher),
        }
        value.children().iter().for_each(|&child| feed(child, hasher));
    }
    let mut hasher = DefaultHasher::new();
    feed(value, &mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_linked_once_and_in_order() {
        let word =
            |mut seed: usize| std::iter::from_fn(|| (seed > 0).then(|| (seed % 3, seed /= 3).0)).collect::<Vec<_>>();
        for (old, new) in (0..81).flat_map(|old| (0..81).map(move |new| (word(old), word(new)))) {
            let links = sequences(&old, &new, |_, _| false);
            assert!(links.iter().filter_map(|link| link.0).eq(0..old.len()));
            assert!(links.iter().filter_map(|link| link.1).eq(0..new.len()));
            assert!(links.iter().filter_map(|link| link.0.zip(link.1)).all(|(a, b)| old[a] == new[b]));
        }
    }
}
