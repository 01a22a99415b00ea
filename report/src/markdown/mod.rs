//! A sweep as GitHub's Markdown, cut to fit one comment.
//!
//! Users' text appears only as code, where it cannot be markup, a link or a mention.

mod boxes;
mod code;
mod diff;
mod lists;
mod tables;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

pub use diff::write_diff;
use tfwave_run::summary::Report;
use tfwave_run::wording::Count;

use super::cards::Topic;
use super::parts::{self, Grouping};
use super::{losses, overview};
use boxes::Boxed;

/// GitHub allows 65,536 characters, and there are never more of those than bytes. The rest is for a workflow's marker.
const LIMIT: usize = 65_000;

/// Kept for the headings, and for the note on what was left out.
const RESERVE: usize = 1_500;

/// Below this a box would say too little, so fewer boxes are shown instead.
const SMALLEST_BOX: usize = 1_500;

const FAILURES: &[Topic] = &[Topic::Error, Topic::Denied];
const RESULTS: &[Topic] = &[
    Topic::NewDrift,
    Topic::Drift,
    Topic::Deferred,
    Topic::Change,
    Topic::Unchecked,
    Topic::Resolved,
    Topic::Instance,
];

/// Hands out the room in a comment. Whatever asks first is the last to be left out.
struct Comment<'r> {
    report: &'r Report,
    room: usize,
    /// They are printed in this order. The tables take the place of `NoState`, which they cover.
    sections: BTreeMap<Topic, String>,
    left_out: Vec<String>,
}

/// With `is_verbose`, each root's changes stand together.
pub fn write(out: &mut dyn Write, report: &Report, is_verbose: bool) -> io::Result<()> {
    let mut text = opening(report);
    let room = LIMIT.saturating_sub(text.len() + RESERVE);
    let mut comment = Comment { report, room, sections: BTreeMap::new(), left_out: Vec::new() };
    let boxes_on = |topics: &[Topic]| -> Vec<(Topic, Vec<Boxed>)> {
        let boxes = |&topic: &Topic| {
            let parts = parts::on(report, topic, Grouping::for_verbose(is_verbose));
            (topic, parts.iter().map(|part| Boxed::new(report, topic, part)).collect())
        };
        topics.iter().map(boxes).collect()
    };

    comment.add_list(Topic::Loss, lists::losses(&losses::cards(report), comment.room));
    let results = boxes_on(RESULTS);
    let tables = tables::all(report);
    // A flood of failures leaves up to half of the room to the rest.
    let kept = (size_of(&results) + tables.len()).min(comment.room / 2);
    comment.add_boxes(boxes_on(FAILURES), comment.room - kept);
    if tables.len() <= comment.room {
        let heading = if comment.sections.is_empty() || tables.is_empty() { "" } else { "\n### Roots\n" };
        comment.add(Topic::NoState, heading, &tables);
    } else {
        comment.left_out.push("the table of roots".to_owned());
    }
    let reasons = parts::on(report, Topic::Chosen, Grouping::ByEdit);
    let spare = comment.room.saturating_sub(size_of(&results)).max(comment.room / 10);
    comment.add_list(Topic::Chosen, lists::reasons(report, &reasons, spare));
    comment.add_boxes(results, comment.room);
    for topic in [Topic::PolicyWarning, Topic::Warning] {
        let room = if comment.left_out.is_empty() { comment.room } else { 0 };
        comment.add_boxes(boxes_on(&[topic]), room);
    }

    text.extend(comment.sections.into_values());
    if !comment.left_out.is_empty() {
        let left_out = comment.left_out.join("; ");
        _ = writeln!(
            text,
            "\n> [!NOTE]\n> Left out to fit a comment: {left_out}. `--format text --verbose` has them all."
        );
    }
    out.write_all(text.as_bytes())
}

impl Comment<'_> {
    fn add(&mut self, topic: Topic, heading: &str, text: &str) {
        self.room = self.room.saturating_sub(text.len());
        self.sections.insert(topic, [heading, text].concat());
    }

    fn add_under_heading(&mut self, topic: Topic, text: &str, hidden: usize) {
        let heading = topic.heading(self.report);
        if !text.is_empty() {
            self.add(topic, &format!("\n### {heading}\n"), text);
        }
        self.left_out.extend((hidden > 0).then(|| format!("{} under {heading}", Count(hidden, "item"))));
    }

    fn add_list(&mut self, topic: Topic, list: lists::List) {
        self.add_under_heading(topic, &list.text, list.hidden);
    }

    /// Shares `room` among the topics, and each topic's share among its boxes.
    fn add_boxes(&mut self, mut topics: Vec<(Topic, Vec<Boxed>)>, room: usize) {
        if room > 0 && size_of(&topics) > room {
            let shortened: usize = topics.iter_mut().flat_map(|(_, boxes)| boxes).map(Boxed::shorten).sum();
            self.left_out.extend((shortened > 0).then(|| format!("parts of {}", Count(shortened, "long item"))));
        }
        let topic_room = fair_share(room, topics.iter().map(|(_, boxes)| boxes.iter().map(Boxed::size).sum()));
        for (topic, boxes) in &topics {
            let box_room = fair_share(topic_room, boxes.iter().map(Boxed::size)).max(SMALLEST_BOX);
            let mut text = String::new();
            let mut hidden = 0;
            for each in boxes {
                let room = box_room.max(each.least_size()).min(topic_room.saturating_sub(text.len()));
                hidden += each.write(&mut text, room, boxes.len());
            }
            self.add_under_heading(*topic, &text, hidden);
        }
    }
}

fn size_of(topics: &[(Topic, Vec<Boxed>)]) -> usize {
    topics.iter().flat_map(|(_, boxes)| boxes).map(Boxed::size).sum()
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
    text
}
