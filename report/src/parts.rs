//! Arranges a topic's cards under the roots that have them, so that each is shown once.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt::Write;

use rayon::prelude::*;
use tfwave_core::outcome::Action;
use tfwave_run::summary::{Diff, Entry, Finding, Report, Subject, Summary};

use crate::cards::{self, Card, Topic};
use crate::edits::{self, Edit, Item, attributes};
use crate::{long_lines, owners, sharing};

/// Within one root, fewer instances than this are easier to read one by one.
const MANY_INSTANCES: usize = 3;

/// Some roots, and the cards that concern each of them and no other root.
pub struct Part<'s> {
    /// For drift, the owners that these roots have in common.
    pub owners: &'s [String],
    pub roots: Vec<usize>,
    pub cards: Vec<Card<'s>>,
    /// For a part of one root, how many more items that root has in the parts that it shares.
    pub shared_items: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    ByEdit,
    /// Each root's changes and drift stand together, in full.
    ByRoot,
}

impl Grouping {
    pub fn for_verbose(is_verbose: bool) -> Self {
        if is_verbose { Self::ByRoot } else { Self::ByEdit }
    }
}

/// The parts with the most roots come first. Drift is first divided by owner.
pub fn on(report: &Report, topic: Topic, grouping: Grouping) -> Vec<Part<'_>> {
    let summaries = &report.summaries;
    match topic {
        Topic::Change => {
            let roots = Vec::from_iter(0..summaries.len());
            let edits = edits::find(summaries, &roots, |root| &summaries[root].entries);
            of_edits(summaries, &[], edits, grouping, Card::of_entry)
        }
        Topic::NewDrift | Topic::Drift => {
            let findings = |root: usize| {
                summaries[root].findings().iter().filter(move |finding| Topic::of_finding(report, finding) == topic)
            };
            let of_owners = |(owners, roots): (_, Vec<usize>)| {
                let edits = edits::find(summaries, &roots, findings);
                of_edits(summaries, owners, edits, grouping, |finding| Card::of_finding(report, finding))
            };
            owners::partition(summaries).into_iter().flat_map(of_owners).collect()
        }
        _ => {
            let in_root =
                |root: usize| cards::on(report, &summaries[root], topic).into_iter().map(move |it| (root, it));
            let part = |sharing::Section::<Card<'_>> { roots, items: mut cards }| {
                cards.iter_mut().for_each(|card| card.count = roots.len());
                Part { owners: &[], roots, cards, shared_items: 0 }
            };
            sharing::sections((0..summaries.len()).flat_map(in_root), Card::clone).into_iter().map(part).collect()
        }
    }
}

fn of_edits<'s, T: Item>(
    summaries: &[Summary],
    owners: &'s [String],
    found: Vec<Edit<'s, T>>,
    grouping: Grouping,
    card_of: impl Fn(&'s T) -> Card<'s> + Sync,
) -> Vec<Part<'s>> {
    let mut edits = Vec::new();
    let mut shared_items = hashbrown::HashMap::<usize, usize>::new();
    for edit in found {
        let is_shared = edit.roots().len() > 1;
        if grouping == Grouping::ByRoot || !is_shared && edit.0.len() < MANY_INSTANCES {
            edits.extend(edit.apart());
            continue;
        }
        if is_shared {
            for members in edit.0.chunk_by(|a, b| a.root == b.root) {
                *shared_items.entry(members[0].root).or_default() += members.len();
            }
        }
        edits.push(edit);
    }
    edits.sort_by_key(|edit| (edit.0[0].root, edit.0[0].position));
    let card = |edit: &Edit<'s, T>| match edit.0.len() {
        1 => card_of(edit.first()),
        _ => card_of_many(summaries, edit, card_of(edit.first())),
    };
    let part = |edits: Vec<Edit<'s, T>>| {
        let roots = edits[0].roots();
        let shared_items = shared_items.get(&roots[0]).copied().unwrap_or_default();
        Part { owners, cards: edits.par_iter().map(card).collect(), roots, shared_items }
    };
    let mut parts: Vec<_> = sharing::group(edits, Edit::roots).into_par_iter().map(part).collect();
    parts.sort_by_key(|part| Reverse(part.roots.len()));
    parts
}

/// `first` is the card of the edit's first member.
fn card_of_many<'s, T: Item>(summaries: &[Summary], edit: &Edit<'s, T>, first: Card<'s>) -> Card<'s> {
    let mut card = Card { address: edit.address(), headline: edit.headline(), count: edit.0.len(), ..first };
    if let Some(addresses) = edit.some_addresses() {
        _ = write!(card.headline.to_mut(), ": {}", edit.reach());
        card = card.with("instances", addresses);
    }
    let diff = edit.first().diff();
    if diff.is_some() && edit.0.iter().all(|member| member.item.diff() == diff) || card.diff.is_none() {
        return card;
    }
    let variants = edit.variants(summaries);
    if let Some(diff) = diff {
        card.diff = Some(long_lines::marked(Cow::Owned(attributes::brief(diff))));
    }
    if diff.is_none() || !variants.is_empty() {
        card.is_abridged = true;
        card = card.with("shown for", edit.name_of(summaries, &edit.0[0]));
    }
    variants.into_iter().fold(card, |card, variant| card.with("differs in", variant))
}

impl Item for Entry {
    fn address(&self) -> &str {
        &self.address
    }

    fn headline(&self) -> &str {
        &self.headline
    }

    /// What a destroyed object held does not make its destruction another edit.
    fn diff(&self) -> Option<&Diff> {
        (self.subject != Subject::Resource(Action::Delete)).then_some(&self.diff)
    }
}

impl Item for Finding {
    fn address(&self) -> &str {
        &self.address
    }

    fn headline(&self) -> &str {
        Finding::headline(self)
    }

    fn diff(&self) -> Option<&Diff> {
        Some(&self.diff)
    }

    fn write_kind(&self, key: &mut String) {
        _ = write!(key, "{} {}", self.outlook(), self.age());
    }
}
