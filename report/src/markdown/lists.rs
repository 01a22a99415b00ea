//! The two topics that are lists and not boxes: what is lost, and why the roots were chosen.

use std::fmt::Write;

use tfwave_run::summary::Report;
use tfwave_run::wording::{Count, Grouped};

use super::{code, fair_share};
use crate::cards::Card;
use crate::parts::Part;

/// The tags around a list.
const FRAME: usize = 150;

const LONGEST_SENTENCE: usize = 1_000;

/// A list of names that is cut shorter than this is left out.
const SHORTEST_LIST: usize = 200;

/// How many roots a reason names when there is no room for all.
const NAMED_ROOTS: usize = 5;

pub struct List {
    pub text: String,
    /// How many items did not fit.
    pub hidden: usize,
}

/// A sentence for each card, and then the names behind each sentence that stands for many, folded.
pub fn losses(cards: &[Card<'_>], room: usize) -> List {
    let sentence = |card: &Card<'_>| code::line(&format!("{} {}", card.address, card.headline), LONGEST_SENTENCE);
    let sentences: Vec<String> = cards.iter().map(|card| format!("- {}\n", sentence(card))).collect();
    let fence = sentences.iter().map(|sentence| code::fence(sentence)).max().unwrap_or_default();
    let (shown, rest) = cards.split_at(count_fitting(&sentences, room.saturating_sub(FRAME + 2 * fence.len())));
    let mut list = List { text: String::new(), hidden: rest.iter().map(|card| card.count).sum() };
    if !shown.is_empty() {
        _ = writeln!(list.text, "\n{fence}diff\n{}{fence}", sentences[..shown.len()].concat());
    }

    let groups: Vec<_> = shown.iter().filter(|card| !card.facts.is_empty()).collect();
    let names = |card: &&Card<'_>| card.facts.iter().map(|(_, names)| code::html(names)).collect::<Vec<_>>().join("; ");
    let names: Vec<String> = groups.iter().map(names).collect();
    let title = |card: &&Card<'_>| format!("All {} of {}", Grouped(card.count), code::element(&card.address));
    let titles: Vec<String> = groups.iter().map(title).collect();
    let frames: usize = titles.iter().map(|title| FRAME + title.len()).sum();
    let share = fair_share(room.saturating_sub(list.text.len() + frames), names.iter().map(String::len));
    for ((card, title), names) in groups.iter().zip(titles).zip(&names) {
        let shown = if names.len() <= share { names } else { &names[..names.floor_char_boundary(share)] };
        let is_cut = shown.len() < names.len();
        list.hidden += if is_cut { card.count } else { 0 };
        if !is_cut {
            _ = writeln!(list.text, "\n<details><summary>{title}</summary><code>{shown}</code></details>");
        } else if let Some((shown, _)) = shown.rsplit_once(' ').filter(|_| share >= SHORTEST_LIST) {
            let title = title.replacen("All", "Some of the", 1);
            _ = writeln!(list.text, "\n<details><summary>{title}</summary><code>{shown} …</code></details>");
        }
    }
    list
}

pub fn reasons(report: &Report, parts: &[Part<'_>], room: usize) -> List {
    let line = |part: &Part<'_>, most_roots: usize| {
        let reasons: Vec<_> = part.cards.iter().map(|card| code::element(&card.headline)).collect();
        format!("<li>{}: {}</li>", reasons.join(", "), code::roots(report, &part.roots, most_roots))
    };
    let room = room.saturating_sub(FRAME);
    let mut lines: Vec<String> = parts.iter().map(|part| line(part, usize::MAX)).collect();
    if count_fitting(&lines, room) < lines.len() {
        lines = parts.iter().map(|part| line(part, NAMED_ROOTS)).collect();
    }
    let shown = count_fitting(&lines, room);
    let mut list = List { text: String::new(), hidden: parts[shown..].iter().map(|part| part.cards.len()).sum() };
    if shown > 0 {
        let title = Count(parts.iter().map(|part| part.cards.len()).sum(), "reason");
        _ = writeln!(list.text, "\n<details><summary>{title}</summary><ul>{}</ul></details>", lines[..shown].concat());
    }
    list
}

/// How many of the first `texts` fit in `room` together.
fn count_fitting(texts: &[String], mut room: usize) -> usize {
    texts.iter().take_while(|text| room.checked_sub(text.len()).map(|left| room = left).is_some()).count()
}
