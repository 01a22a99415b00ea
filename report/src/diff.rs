//! The report of `diff`. For people, equal changes are grouped across roots, and removals come first.

use std::cmp::Reverse;
use std::hash::Hash;

use tfwave_core::compare::{Action, AttributeChange, Change, Kind, Shown, without_keys};
use tfwave_core::diagnostic::Diagnostic;
use tfwave_run::wording::{Count, Grouped};
use tfwave_run::{Diff, DiffStatus, RootDiff};

use crate::sharing;

/// About how many characters are shown of a value, unless all are wanted.
const LONGEST_VALUE: usize = 60;

/// So many characters are shown before the place where two long values part.
const CONTEXT: usize = 16;

pub(crate) struct Section<'d> {
    pub title: &'static str,
    pub items: Vec<Item<'d>>,
}

/// One thing that happens, in one root or many.
pub(crate) struct Item<'d> {
    pub symbol: &'static str,
    /// An address, a root or a doubt. It is the users' text.
    pub subject: String,
    /// The rest of the sentence, which is ours.
    pub predicate: String,
    /// What the same block is called elsewhere.
    pub other_addresses: Vec<String>,
    pub roots: Vec<&'d RootDiff>,
    /// One for each attribute.
    pub lines: Vec<String>,
}

/// `42 roots: 2 changed, 40 same`
pub(crate) fn tally(diff: &Diff) -> String {
    let counts = DiffStatus::ALL.into_iter().map(|status| (status, diff.count(status))).filter(|(_, count)| *count > 0);
    let phrases = counts.map(|(status, count)| match status {
        DiffStatus::Error => format!("{} failed", Grouped(count)),
        _ => format!("{} {}", Grouped(count), status.name()),
    });
    format!("{}: {}", Count(diff.roots.len(), "root"), phrases.collect::<Vec<_>>().join(", "))
}

/// `549 removals, 3 changes`. `None` if there are no changes.
pub(crate) fn totals(diff: &Diff) -> Option<String> {
    let nouns =
        [(Action::Remove, "removal"), (Action::Change, "change"), (Action::Move, "move"), (Action::Add, "addition")];
    let count = |action| diff.roots.iter().flat_map(|root| &root.changes).filter(|it| it.action == action).count();
    let counts = nouns.into_iter().map(|(action, noun)| Count(count(action), noun)).filter(|count| count.0 > 0);
    Some(counts.map(|count| count.to_string()).collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

/// The errors that are equal in several roots are one group.
pub(crate) fn errors(diff: &Diff) -> Vec<Vec<(&RootDiff, &Diagnostic)>> {
    let all = diff.roots.iter().flat_map(|root| root.diagnostics.iter().map(move |diagnostic| (root, diagnostic)));
    commonest_first(all.filter(|(_, it)| it.is_error()), |&(_, it)| {
        (&it.summary, &it.detail, it.place.as_ref().map(sharing::place_key))
    })
}

/// Those that have items. Unless `is_whole`, long values are cut.
pub(crate) fn sections(diff: &Diff, is_whole: bool) -> Vec<Section<'_>> {
    let whole_roots = |status: DiffStatus| diff.roots.iter().filter(move |root| root.status == status).map(root_item);
    let changes = |action: Action| {
        let changed = diff.roots.iter().filter(|root| root.status == DiffStatus::Changed);
        let all = changed.flat_map(|root| root.changes.iter().map(move |change| (root, change)));
        let groups =
            commonest_first(all.filter(|(_, change)| change.action == action), |&(_, change)| likeness(change));
        let mut items: Vec<_> =
            groups.iter().map(|group| (is_incidental(group[0].1), change_item(group, is_whole))).collect();
        items.sort_by_key(|(is_incidental, _)| *is_incidental);
        items.into_iter().map(|(_, item)| item)
    };
    let doubts = diff.roots.iter().flat_map(|root| root.doubts.iter().map(move |doubt| (root, doubt)));
    let doubt_item = |group: Vec<(_, &String)>| Item {
        symbol: "?",
        subject: group[0].1.clone(),
        predicate: String::new(),
        other_addresses: Vec::new(),
        roots: group.into_iter().map(|(root, _)| root).collect(),
        lines: Vec::new(),
    };
    let mut sections = vec![
        Section { title: "Removed", items: whole_roots(DiffStatus::Removed).chain(changes(Action::Remove)).collect() },
        Section { title: "Changed", items: changes(Action::Change).collect() },
        Section { title: "Moved", items: changes(Action::Move).collect() },
        Section { title: "Added", items: whole_roots(DiffStatus::Added).chain(changes(Action::Add)).collect() },
        Section {
            title: "In doubt",
            items: commonest_first(doubts, |&(_, doubt)| doubt).into_iter().map(doubt_item).collect(),
        },
    ];
    sections.retain(|section| !section.items.is_empty());
    sections
}

fn commonest_first<T, K: Hash + Eq>(items: impl Iterator<Item = T>, key_of: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups = sharing::group(items, key_of);
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}

/// The address of a change inside its module, with no keys.
fn own_name(address: &str) -> String {
    let block = without_keys(address);
    let mut name = &*block;
    while let Some((_, rest)) = name.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
        name = rest;
    }
    if name.len() < block.len() { format!("module.*.{name}") } else { block }
}

/// Whether a change is to something that manages no object, so that it is told after those that do.
fn is_incidental(change: &Change) -> bool {
    change.kind != Kind::Resource || own_name(&change.address).trim_start_matches("module.*.").starts_with("data.")
}

/// Roots call one module by many names, so those of modules make no difference. Nor do instances' keys.
fn likeness(change: &Change) -> impl Hash + Eq + use<'_> {
    let paths = change.attributes.iter().filter(|_| matches!(change.action, Action::Change | Action::Move));
    let paths: Vec<_> = paths.map(|attribute| &attribute.path).collect();
    (change.kind, own_name(&change.address), change.previous_address.as_deref().map(own_name), paths)
}

fn root_item(root: &RootDiff) -> Item<'_> {
    let is_added = root.status == DiffStatus::Added;
    let objects = root.changes.iter().filter(|change| !is_incidental(change));
    let lines: Vec<_> = objects.map(|change| change.address.clone()).collect();
    Item {
        symbol: if is_added { "+" } else { "-" },
        subject: root.root.to_string(),
        predicate: format!(
            "is {}, with {}",
            if is_added { "a new root" } else { "no longer a root" },
            Count(lines.len(), "resource")
        ),
        other_addresses: Vec::new(),
        roots: Vec::new(),
        lines,
    }
}

fn change_item<'d>(group: &[(&'d RootDiff, &'d Change)], is_whole: bool) -> Item<'d> {
    let first = group[0].1;
    let name = |change: &Change| match &change.previous_address {
        Some(previous) => format!("{previous} → {}", change.address),
        None => change.address.clone(),
    };
    let names = commonest_first(group.iter().map(|(_, change)| name(change)), String::clone);
    let mut names = names.into_iter().filter_map(|equal| equal.into_iter().next());
    let (symbol, verb) = match first.action {
        Action::Remove => ("-", "is removed"),
        Action::Change => ("~", "changes"),
        Action::Move => (">", "moves"),
        Action::Add => ("+", "is added"),
    };
    let places = if group.len() > 1 { format!(" in {}", Count(group.len(), "place")) } else { String::new() };
    let remark = if first.has_unknown_instances { ", with instances that are unknown" } else { "" };
    let mut roots: Vec<_> = group.iter().map(|&(root, _)| root).collect();
    roots.dedup_by_key(|root| &root.root);
    let attributes =
        group.iter().flat_map(|(_, change)| &change.attributes).filter(|_| first.action != Action::Remove || is_whole);
    let by_path = sharing::group(attributes, |attribute| &attribute.path);
    Item {
        symbol,
        subject: names.next().unwrap_or_default(),
        predicate: format!("{verb}{places}{remark}"),
        other_addresses: names.collect(),
        roots,
        lines: by_path.into_iter().flat_map(|alike| attribute_lines(alike, first.action, is_whole)).collect(),
    }
}

/// The lines for one path, which has these values in a group's places. Unless `is_whole`, the commonest stands for all.
fn attribute_lines(alike: Vec<&AttributeChange>, action: Action, is_whole: bool) -> Vec<String> {
    let variants = commonest_first(alike.into_iter(), |&attribute| attribute);
    let line = |equal: &Vec<&AttributeChange>| {
        let AttributeChange { path, before, after, is_sensitive } = equal[0];
        let [before, after] = excerpts([before, after].map(Option::as_ref), is_whole);
        let values = match action {
            _ if *is_sensitive => "(sensitive value)".to_owned(),
            Action::Add => after,
            Action::Remove => before,
            Action::Change | Action::Move => format!("{before} → {after}"),
        };
        match variants.len() {
            1 => format!("{path}: {values}"),
            _ if is_whole => format!("{path}: {values}  (in {})", Count(equal.len(), "place")),
            count => format!("{path}: {values}  (and {})", Count(count - 1, "other value")),
        }
    };
    variants.iter().take(if is_whole { usize::MAX } else { 1 }).map(line).collect()
}

/// Two values, each cut to the part around their first difference.
fn excerpts(values: [Option<&Shown>; 2], is_whole: bool) -> [String; 2] {
    let texts = values.map(|value| value.map_or("null", |shown| &shown.text));
    if is_whole || texts.iter().all(|text| text.chars().count() <= LONGEST_VALUE) {
        return texts.map(str::to_owned);
    }
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let skipped = if common > LONGEST_VALUE - CONTEXT { common - CONTEXT } else { 0 };
    texts.map(|text| {
        let mut rest = text.chars().skip(skipped);
        let part: String = rest.by_ref().take(LONGEST_VALUE).collect();
        format!("{}{part}{}", if skipped > 0 { "…" } else { "" }, if rest.next().is_some() { "…" } else { "" })
    })
}
