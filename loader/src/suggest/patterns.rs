//! Few patterns that match some folders and none of some others.

use std::collections::{BTreeMap, BTreeSet};

use super::setting::level;

/// Each level may be tried both by name and as a wildcard, so the work doubles with each.
const DEEPEST_WILDCARD: usize = 6;

/// The names in a folder's path from the top.
pub(super) type Names<'n> = &'n [&'n str];

/// Patterns that match each of `wanted` once, and none of `unwanted`.
///
/// In those for folders with at least that many names, the first `captures` names are placeholders or else written out.
pub(super) fn cover(wanted: &[Names<'_>], unwanted: &[Names<'_>], captures: usize) -> Vec<Vec<Segment>> {
    Search { captures }.below(wanted, unwanted, 0).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Segment {
    OneOf(Vec<String>),
    Any,
    Descend,
}

struct Search {
    captures: usize,
}

impl Search {
    /// For what follows the first `depth` names. `None` if a wanted path and an unwanted one go on alike.
    fn below(&self, wanted: &[Names<'_>], unwanted: &[Names<'_>], depth: usize) -> Option<Vec<Vec<Segment>>> {
        if let [only] = wanted
            && !unwanted.iter().any(|other| other[depth..] == only[depth..])
        {
            return Some(vec![only[depth..].iter().map(|&name| Segment::OneOf(vec![name.to_owned()])).collect()]);
        }
        if unwanted.is_empty() && depth >= self.captures && wanted.iter().any(|path| path.len() > depth) {
            return Some(vec![vec![Segment::Descend]]);
        }
        let ends_here = |paths: &[Names<'_>]| paths.iter().any(|path| path.len() == depth);
        if ends_here(wanted) && ends_here(unwanted) {
            return None;
        }
        let [longer, longer_unwanted] =
            [wanted, unwanted].map(|paths| paths.iter().copied().filter(|path| path.len() > depth).collect::<Vec<_>>());
        let mut patterns = self.by_name(&longer, &longer_unwanted, depth)?;
        let has_many_names = longer.iter().any(|path| path[depth] != longer[0][depth]);
        if has_many_names
            && depth < DEEPEST_WILDCARD
            && let Some(general) = self.below(&longer, &longer_unwanted, depth + 1)
            && length(&general) < length(&patterns)
        {
            patterns = general.into_iter().map(|rest| [vec![Segment::Any], rest].concat()).collect();
        }
        patterns.extend(ends_here(wanted).then(Vec::new));
        Some(patterns)
    }

    fn by_name(&self, wanted: &[Names<'_>], unwanted: &[Names<'_>], depth: usize) -> Option<Vec<Vec<Segment>>> {
        let mut groups: BTreeMap<&str, [Vec<Names<'_>>; 2]> = BTreeMap::new();
        for (side, paths) in [wanted, unwanted].into_iter().enumerate() {
            paths.iter().for_each(|path| groups.entry(path[depth]).or_default()[side].push(path));
        }
        // Names can share a pattern, unless a value needs to know which it was, or a list cannot hold them.
        let mut shared: BTreeMap<(Vec<Segment>, Option<&str>), BTreeSet<&str>> = BTreeMap::new();
        for (&name, [wanted, unwanted]) in groups.iter().filter(|(_, [wanted, _])| !wanted.is_empty()) {
            let alone = (depth < self.captures || name.contains([',', '}'])).then_some(name);
            for rest in self.below(wanted, unwanted, depth + 1)? {
                shared.entry((rest, alone)).or_default().insert(name);
            }
        }
        let pattern = |((rest, _), names): ((Vec<_>, _), BTreeSet<&str>)| {
            [vec![Segment::OneOf(names.into_iter().map(str::to_owned).collect())], rest].concat()
        };
        let mut patterns: Vec<_> = shared.into_iter().map(pattern).collect();
        patterns.sort();
        Some(patterns)
    }
}

/// How much there is to read: one for each pattern, and one for each further name in a list.
fn length(patterns: &[Vec<Segment>]) -> usize {
    let further = |segment: &Segment| if let Segment::OneOf(names) = segment { names.len() - 1 } else { 0 };
    patterns.len() + patterns.iter().flatten().map(further).sum::<usize>()
}

/// The text of `match`.
pub(super) fn spell(pattern: &[Segment], captures: usize) -> String {
    let segment = |(depth, segment): (usize, &Segment)| match segment {
        Segment::OneOf(names) if names.len() > 1 => format!("{{{}}}", names.join(",")),
        Segment::OneOf(names) => names.concat().chars().map(plain).collect(),
        Segment::Any if depth < captures => level(depth),
        Segment::Any => "*".to_owned(),
        Segment::Descend => "**".to_owned(),
    };
    let text = pattern.iter().enumerate().map(segment).collect::<Vec<_>>().join("/");
    if text.is_empty() { ".".to_owned() } else { text }
}

/// A list of one choice matches its text and nothing else.
fn plain(character: char) -> String {
    if "*?[{".contains(character) { format!("{{{character}}}") } else { character.to_string() }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::{Pattern, Progress};

    #[test]
    fn each_wanted_folder_is_matched_once_and_no_unwanted_one_at_all() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let names = ["a", "b", "c d", "*", "e,{f}", "[g]"];
            let mut path = || (0..random.usize(..4)).map(|_| names[random.usize(..names.len())]).collect::<Vec<_>>();
            let folders: BTreeSet<_> = (0..12).map(|_| path()).collect();
            let captures = random.usize(..2);
            let (wanted, unwanted): (Vec<Names<'_>>, Vec<_>) =
                folders.iter().map(Vec::as_slice).partition(|path| path.len() >= captures && random.u8(..4) > 0);
            let texts: Vec<_> = cover(&wanted, &unwanted, captures).iter().map(|it| spell(it, captures)).collect();
            let patterns: Vec<_> = texts.iter().map(|text| Pattern::new(Path::new("/top"), text).unwrap()).collect();
            for folder in &folders {
                let matches = Progress::at(&patterns, &Path::new("/top").join(folder.join("/"))).matches().count();
                assert_eq!(matches, usize::from(wanted.contains(&folder.as_slice())), "{folder:?} in {texts:?}");
            }
        }
    }
}
