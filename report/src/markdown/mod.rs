//! A sweep as GitHub's Markdown, cut to fit one comment.
//!
//! Users' text appears only as code, where it cannot be markup, a link or a mention.

mod boxes;
mod code;

use std::fmt::Write as _;
use std::io::{self, Write};

use tfwave_run::Status;
use tfwave_run::summary::{Report, Summary, Totals};
use tfwave_run::wording::{Count, Grouped};

use super::cards::{self, Card, Topic};
use super::overview::{self, sum};
use super::sharing;
use boxes::Boxed;

/// GitHub counts characters, and there are never more of those than bytes.
const LIMIT: usize = 65_536;

/// Kept for the headings, and for the note on what was left out.
const RESERVE: usize = 1_500;

/// Below this a box would say too little, so fewer boxes are shown instead.
const SMALLEST_BOX: usize = 1_500;

const ROWS_OF_A_STATUS: usize = 10;

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut text = opening(report);
    let cards: Vec<Vec<Card<'_>>> = report.summaries.iter().map(|summary| cards::of(report, summary)).collect();
    let boxes_on = |topic: Topic| {
        let all = cards.iter().enumerate().flat_map(|(root, cards)| cards.iter().map(move |card| (root, card)));
        let sections = sharing::sections(all.filter(|(_, card)| card.topic == topic), |&card| card);
        sections.into_iter().map(|section| Boxed::new(report, topic, section)).collect::<Vec<_>>()
    };
    // The opening lists the roots with no state, which would each need a box.
    let topics = Topic::ALL.into_iter().filter(|&topic| topic != Topic::NoState);
    let mut topics: Vec<_> = topics.map(|topic| (topic, boxes_on(topic))).collect();

    let size = |boxes: &[Boxed]| boxes.iter().map(Boxed::size).sum::<usize>();
    let room = LIMIT.saturating_sub(text.len() + RESERVE);
    let mut left_out = Vec::new();
    if topics.iter().map(|(_, boxes)| size(boxes)).sum::<usize>() > room {
        let shortened: usize = topics.iter_mut().flat_map(|(_, boxes)| boxes).map(Boxed::shorten).sum();
        left_out.extend((shortened > 0).then(|| format!("parts of {}", Count(shortened, "long item"))));
    }
    let topic_room = fair_share(room, topics.iter().map(|(_, boxes)| size(boxes)));
    for (topic, boxes) in topics.iter().filter(|(_, boxes)| !boxes.is_empty()) {
        _ = writeln!(text, "\n### {}", topic.heading(report));
        let end = text.len() + topic_room;
        let box_room = fair_share(topic_room, boxes.iter().map(Boxed::size)).max(SMALLEST_BOX);
        let mut hidden = 0;
        for each in boxes {
            let room = box_room.max(each.least_size()).min(end - text.len());
            hidden += each.write(&mut text, room, boxes.len());
        }
        left_out.extend((hidden > 0).then(|| format!("{} under {}", Count(hidden, "item"), topic.heading(report))));
    }
    if !left_out.is_empty() {
        let left_out = left_out.join("; ");
        _ = writeln!(text, "\n> [!NOTE]\n> Left out to fit a comment: {left_out}. `--format text` has them all.");
    }
    out.write_all(text.as_bytes())
}

/// The most that each may take, so that all fit in `room` and only the largest are cut.
fn fair_share(mut room: usize, sizes: impl Iterator<Item = usize>) -> usize {
    let mut sizes: Vec<usize> = sizes.collect();
    sizes.sort_unstable();
    for (served, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - served);
        if size > share {
            return share;
        }
        room -= size;
    }
    sizes.last().copied().unwrap_or_default()
}

fn opening(report: &Report) -> String {
    let mut text = format!("## {}\n\n", overview::headline(report));
    if !report.gaps.is_empty() {
        text.push_str("> [!CAUTION]\n> This is not the whole sweep.\n\n");
        let lines: String = report.gaps.iter().map(|gap| code::line(gap, 1_000) + "\n").collect();
        let fence = code::fence(&lines);
        _ = writeln!(text, "{fence}\n{lines}{fence}\n");
    }
    _ = writeln!(text, "**{}.**\n", overview::verdict(report));
    for (label, sentence) in overview::sentences(report) {
        _ = writeln!(text, "- {label}: {sentence}");
    }
    if !report.summaries.iter().all(overview::is_quiet) {
        write_table(&mut text, report);
    }
    write_missing_states(&mut text, report);
    text
}

fn write_missing_states(text: &mut String, report: &Report) {
    let missing: Vec<_> = report.summaries.iter().filter_map(|it| Some((it, it.missing_state()?))).collect();
    let (shown, rest) = missing.split_at(missing.len().min(ROWS_OF_A_STATUS));
    if !shown.is_empty() {
        text.push('\n');
    }
    for (summary, location) in shown {
        _ = writeln!(text, "- No state for {} at {}", code::cell(&summary.name()), code::cell(location));
    }
    if !rest.is_empty() {
        _ = writeln!(text, "- No state for {}", Count(rest.len(), "more root"));
    }
}

fn write_table(text: &mut String, report: &Report) {
    let columns = overview::columns(report);
    let titles: String = columns.iter().map(|&tally| format!(" {} |", overview::title(tally))).collect();
    _ = writeln!(text, "\n| Root | Status |{titles}\n|---|---|{}", "--:|".repeat(columns.len()));
    let mut row = |name: &str, status: Status, totals: Totals| {
        let number = |&tally| match totals.get(tally) {
            0 if status == Status::Error => " ? |".to_owned(),
            0 => " |".to_owned(),
            count => format!(" {} |", Grouped(count)),
        };
        let numbers: String = columns.iter().map(number).collect();
        _ = writeln!(text, "| {name} | {}&nbsp;{} |{numbers}", dot(status), status.name());
    };
    for group in overview::by_status(report) {
        let shown = if overview::is_quiet(group[0]) && group.len() > 1 { 0 } else { ROWS_OF_A_STATUS };
        let (listed, rest): (&[&Summary], _) = group.split_at(shown.min(group.len()));
        listed.iter().for_each(|summary| row(&code::cell(&summary.name()), summary.status, summary.totals));
        if let Some(first) = rest.first() {
            let name = Count(rest.len(), if listed.is_empty() { "root" } else { "more root" });
            row(&format!("*{name}*"), first.status, sum(rest.iter().copied()));
        }
    }
}

fn dot(status: Status) -> char {
    match status {
        Status::Error | Status::Denied => '🔴',
        Status::Deferred | Status::Partial => '🟣',
        Status::Drifted => '🟠',
        Status::Changes => '🔵',
        Status::Complete | Status::Clean => '🟢',
    }
}
