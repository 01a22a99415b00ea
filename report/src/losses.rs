//! The objects that a plan would destroy or replace, which every report names first.

use tfwave_core::outcome::Action;
use tfwave_run::summary::{Diff, NextApply, Report, Subject, Summary};
use tfwave_run::wording::some_of;

use crate::cards::{Card, Topic};
use crate::edits::{self, Edit, Item, attributes};
use crate::sharing;

/// Up to this many instances of one block each get a card.
const APART: usize = 3;

/// How many of the attributes that force a replacement are named.
const NAMED_ATTRIBUTES: usize = 5;

struct Loss<'s> {
    action: Action,
    address: &'s str,
    /// What happens to it, and why.
    fate: String,
}

impl Item for Loss<'_> {
    fn address(&self) -> &str {
        self.address
    }

    fn headline(&self) -> &str {
        &self.fate
    }

    fn diff(&self) -> Option<&Diff> {
        None
    }
}

/// Destructions come before replacements. A card for many instances names each of them, with its root, in its facts.
pub fn cards(report: &Report) -> Vec<Card<'static>> {
    let summaries = &report.summaries;
    let losses: Vec<_> = summaries.iter().map(losses_in).collect();
    let roots: Vec<_> = (0..losses.len()).filter(|&root| !losses[root].is_empty()).collect();
    let mut edits = edits::find(summaries, &roots, |root| &losses[root]);
    edits.sort_by_key(|edit| edit.first().action != Action::Delete);
    let mut cards = Vec::new();
    for edit in edits {
        if edit.0.len() > APART {
            cards.push(card_of_many(summaries, &edit));
            continue;
        }
        for member in edit.0 {
            let Loss { address, fate, .. } = member.item;
            let headline = match summaries.len() {
                1 => fate.clone(),
                _ => format!("in {} {fate}", summaries[member.root].name()),
            };
            cards.push(Card::new(Topic::Loss, member.item.symbol(), (*address).to_owned(), headline));
        }
    }
    cards
}

fn card_of_many(summaries: &[Summary], edit: &Edit<'_, Loss<'_>>) -> Card<'static> {
    let headline = format!("{}: {}", edit.headline(), edit.reach());
    let mut card = Card::new(Topic::Loss, edit.first().symbol(), edit.address().into_owned(), headline);
    card.count = edit.0.len();
    let addresses = edit.0.iter().map(|member| (member.root, member.item.address));
    for section in sharing::sections(addresses, |&address| address) {
        let mut names = section.items.join(", ");
        if summaries.len() > 1 {
            names += " in ";
            names += &some_of(section.roots.iter().map(|&root| summaries[root].name()), usize::MAX);
        }
        card = card.with("", names);
    }
    card
}

impl Loss<'_> {
    fn symbol(&self) -> &'static str {
        Subject::Resource(self.action).symbol()
    }
}

fn losses_in(summary: &Summary) -> Vec<Loss<'_>> {
    let mut losses = Vec::new();
    for entry in &summary.entries {
        if let Subject::Resource(action) = entry.subject
            && (action == Action::Delete || action.is_replace())
        {
            let fate = format!("{}{}", entry.headline, forced_by(&entry.diff));
            losses.push(Loss { action, address: &entry.address, fate });
        }
    }
    // A drift sweep has no entry for a replacement that only undoes drift.
    let listed: hashbrown::HashSet<&str> = losses.iter().map(|loss| loss.address).collect();
    for finding in summary.findings() {
        if finding.next_apply == NextApply::Replace && !listed.contains(&*finding.address) {
            let fate = "will be replaced, as it was changed outside Terraform".to_owned();
            losses.push(Loss { action: Action::DeleteThenCreate, address: &finding.address, fate });
        }
    }
    losses
}

fn forced_by(diff: &Diff) -> String {
    if !diff.lines().any(|line| line.forces_replacement) {
        return String::new();
    }
    let mut paths = Vec::new();
    attributes::for_each(diff, |attribute| {
        paths.extend(attribute.forces_replacement.then(|| attribute.path.to_owned()))
    });
    paths.dedup();
    match paths.len() {
        0 => String::new(),
        1 => format!(", as {} changes", paths[0]),
        _ => format!(", as {} change", some_of(paths.iter(), NAMED_ATTRIBUTES)),
    }
}
