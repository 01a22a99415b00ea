//! A sweep as the JSON of one Slack message, for a webhook or `chat.postMessage`.
//!
//! Users' text appears only in `plain_text` objects, where Slack finds no formatting, links or mentions.

use std::io::{self, Write};

use serde_json::{Value, json};
use tfwave_run::Status;
use tfwave_run::summary::{Report, Summary, Tally};
use tfwave_run::wording::Count;

use crate::cards::{self, Card, Topic};
use crate::text::shortened;
use crate::{losses, overview, owners};

/// Slack allows 50 blocks, and 3,000 characters in a section.
const SECTIONS: usize = 45;
const SECTION_BYTES: usize = 2_900;

/// Slack also refuses a message with about 13,000 characters in all its blocks, though it documents no such limit.
const MESSAGE_BYTES: usize = 11_000;

const LINE_BYTES: usize = 300;

/// How many errors, denials and findings are listed under a root.
const DETAILS: usize = 3;

struct Section {
    title: String,
    /// Each is one or more lines, already escaped.
    items: Vec<String>,
    /// What an item is.
    noun: &'static str,
}

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let title = overview::headline(report);
    let verdict = format!("{}.", overview::verdict(report));
    let mut opening = vec![verdict.clone()];
    opening.extend(overview::sentences(report).into_iter().map(|(label, sentence)| format!("{label}: {sentence}")));
    opening.extend(report.gaps.iter().map(|gap| escaped(gap)));
    let opening = opening.join("\n");

    let mut blocks = vec![json!({"type": "header", "text": plain_text(&title)}), section_block(&opening)];
    let sections = sections(report);
    let mut room = MESSAGE_BYTES.saturating_sub(opening.len());
    let mut left_out = 0;
    for (position, section) in sections.iter().enumerate() {
        let rivals = sections.len().min(SECTIONS).saturating_sub(position).max(1);
        let share = (room / rivals).clamp(4 * LINE_BYTES, SECTION_BYTES).min(room);
        match section.text(share).filter(|_| position < SECTIONS) {
            Some(text) => {
                room -= text.len();
                blocks.push(section_block(&text));
            }
            None => left_out += section.items.len(),
        }
    }
    if left_out > 0 {
        let note =
            format!("Left out to fit a message: {}. The other formats have everything.", Count(left_out, "item"));
        blocks.push(json!({"type": "context", "elements": [plain_text(&note)]}));
    }
    // `text` is what a notification shows. It is read as markup, so it holds only tfwave's own words.
    let message = json!({"text": format!("{title}: {verdict}"), "blocks": blocks, "unfurl_links": false});
    writeln!(out, "{message}")
}

fn sections(report: &Report) -> Vec<Section> {
    let losses = losses::cards(report).iter().map(|card| format!("• {}", sentence(card))).collect();
    let mut sections = vec![Section { title: Topic::Loss.heading(report).to_owned(), items: losses, noun: "block" }];

    let has_owners = report.summaries.iter().any(|summary| !summary.owners.is_empty());
    let mut by_owners = Vec::new();
    for (owners, roots) in owners::partition(&report.summaries) {
        let all = roots.into_iter().map(|root| &report.summaries[root]);
        let roots = overview::worst_first(all.filter(|summary| !overview::is_quiet(summary)));
        let title = match owners {
            [] if has_owners => "With no owner".to_owned(),
            [] => "Roots".to_owned(),
            _ => escaped(&format!("Owned by {}", owners.join(", "))),
        };
        let is_urgent = roots.iter().any(|root| root.status < Status::Deferred || root.totals.get(Tally::New) > 0);
        let items = roots.into_iter().map(|summary| root_item(report, summary)).collect();
        by_owners.push((!is_urgent, Section { title, items, noun: "root" }));
    }
    by_owners.sort_by_key(|(can_wait, _)| *can_wait);
    sections.extend(by_owners.into_iter().map(|(_, section)| section));
    sections.retain(|section| !section.items.is_empty());
    sections
}

fn root_item(report: &Report, summary: &Summary) -> String {
    let counted = Tally::ALL.into_iter().filter(|&tally| summary.totals.get(tally) > 0);
    let totals: String = counted.map(|it| format!(", {}", overview::phrase(it, summary.totals.get(it)))).collect();
    let mut item = format!("• {}: {}{totals}", escaped(&summary.name()), summary.status.name());
    let topics = [Topic::Error, Topic::Denied, Topic::NewDrift, Topic::Drift, Topic::PolicyWarning];
    for card in topics.into_iter().flat_map(|topic| cards::on(report, summary, topic)).take(DETAILS) {
        let age = card.age.as_ref().map(|age| format!(" ({})", escaped(age))).unwrap_or_default();
        item += &format!("\n    {}{age}", sentence(&card));
    }
    item
}

impl Section {
    /// The title and as much as fits in `room`. `None` if that is not even the first line of an item.
    fn text(&self, room: usize) -> Option<String> {
        let more = |count: usize| format!("\n… and {}", Count(count, &format!("more {}", self.noun)));
        let room = room.checked_sub(more(self.items.len()).len())?;
        let mut text = self.title.clone();
        for (shown, item) in self.items.iter().enumerate() {
            let fits = |lines: &&str| text.len() + 1 + lines.len() <= room;
            let Some(lines) = Some(item.as_str()).filter(fits).or(item.lines().next().filter(fits)) else {
                return (shown > 0).then(|| text + &more(self.items.len() - shown));
            };
            text.push('\n');
            text.push_str(lines);
        }
        Some(text)
    }
}

fn sentence(card: &Card<'_>) -> String {
    escaped(format!("{} {}", card.address, card.headline).trim_start())
}

/// One short line, without the three characters that Slack reserves.
fn escaped(text: &str) -> String {
    let mut line = shortened(text, LINE_BYTES).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    if let Some(entity) = line.match_indices('&').map(|(at, _)| at).find(|&at| at > LINE_BYTES) {
        line.replace_range(entity.., "…");
    }
    line
}

fn section_block(text: &str) -> Value {
    json!({"type": "section", "text": plain_text(text)})
}

fn plain_text(text: &str) -> Value {
    json!({"type": "plain_text", "text": text, "emoji": false})
}
