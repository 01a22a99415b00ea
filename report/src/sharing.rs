//! Finds what several roots have in common, so that it is shown once.

use std::cmp::Reverse;
use std::hash::Hash;
use std::path::Path;

use hashbrown::HashMap;
use tfwave_core::diagnostic::Place;
use tfwave_run::summary::Summary;

/// Gathers the items that have equal keys. Groups, and the items in each, keep the order in which they came.
pub fn group<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key_of: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups = Vec::<Vec<T>>::new();
    let mut positions = HashMap::new();
    for item in items {
        let position = *positions.entry(key_of(&item)).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// Each item that `items_of` finds in each root, with that root's position.
pub fn across<'s, T: 's>(
    summaries: &'s [Summary],
    items_of: impl Fn(&'s Summary) -> &'s [T],
) -> impl Iterator<Item = (usize, &'s T)> {
    summaries.iter().enumerate().flat_map(move |(root, summary)| items_of(summary).iter().map(move |item| (root, item)))
}

/// The distinct roots of a group that was gathered from [`across`].
pub fn roots_of<T>(group: &[(usize, T)]) -> Vec<usize> {
    let mut roots: Vec<usize> = group.iter().map(|(root, _)| *root).collect();
    roots.dedup();
    roots
}

/// Some roots, and items that each of them has and no other root does.
pub struct Section<T> {
    pub roots: Vec<usize>,
    pub items: Vec<T>,
}

/// Puts each distinct item in the section of the roots that have it. The sections with the most roots come first.
pub fn sections<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = (usize, T)>,
    key_of: impl Fn(&T) -> K,
) -> Vec<Section<T>> {
    let equal = group(items, |(_, item)| key_of(item)).into_iter();
    let distinct = equal.filter_map(|group| Some((roots_of(&group), group.into_iter().next()?.1)));
    let section = |group: Vec<(Vec<usize>, T)>| {
        let (mut roots, items): (Vec<_>, _) = group.into_iter().unzip();
        Section { roots: roots.swap_remove(0), items }
    };
    let mut sections: Vec<_> = group(distinct, |(roots, _)| roots.clone()).into_iter().map(section).collect();
    sections.sort_by_key(|section| Reverse(section.roots.len()));
    sections
}

/// What two places share if they are the same text in one file, whatever the way to it, or in copies of a file.
pub fn place_key(place: &Place) -> impl Hash + Eq + use<'_> {
    (place.filename.rsplit('/').next(), place.start.line, place.start.column, &place.line_text)
}

/// The path from the current folder of a file that is named from `root`.
pub fn path_from_here(root: &str, filename: &str) -> String {
    path_clean::clean(Path::new(root).join(filename)).display().to_string()
}
