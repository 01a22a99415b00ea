//! What a branch changes in the roots' configurations, cut to fit one comment.

use std::fmt::Write as _;
use std::io::{self, Write};

use tfwave_run::wording::{Count, some_of};
use tfwave_run::{Diff, RootDiff};

use super::code;
use crate::diff::{self, Item};

/// GitHub allows 65,536 characters. The rest is kept for the headings and the notes.
const ROOM: usize = 62_000;

const NAMES: usize = 10;
const LINES: usize = 20;
const LONGEST_LINE: usize = 400;

/// If it `is_whole`, nothing is left out, and it may be too long for a comment.
pub fn write_diff(out: &mut dyn Write, diff: &Diff, is_whole: bool) -> io::Result<()> {
    let most = |usual: usize| if is_whole { usize::MAX } else { usual };
    let mut text =
        format!("## tfwave diff\n\nCompared with {}. {}.", code::element(&diff.reference), diff::tally(diff));
    if let Some(totals) = diff::totals(diff) {
        _ = write!(text, " In all, {totals}.");
    }
    text.push('\n');

    let errors = diff::errors(diff);
    let errors = errors.iter().map(|equal| {
        let (root, error) = equal[0];
        let place = error.place.as_ref().map(|it| format!("{}/{}:{}", root.root.name(), it.filename, it.start.line));
        let lines: Vec<_> = place.into_iter().chain(error.detail.lines().map(str::to_owned)).collect();
        let roots: Vec<_> = equal.iter().map(|&(root, _)| root).collect();
        details(&code::element(&error.summary), &lines, &[("In", names(&roots))], &most)
    });
    let mut sections = Vec::from_iter(Some(("Errors", errors.collect::<Vec<_>>())).filter(|it| !it.1.is_empty()));
    let boxed = |item: &Item<'_>| {
        let subject =
            if item.predicate.is_empty() { long_element(&item.subject) } else { code::element(&item.subject) };
        let lists = [("In", names(&item.roots)), ("Also as", item.other_addresses.clone())];
        details(format!("{subject} {}", item.predicate).trim_end(), &item.lines, &lists, &most)
    };
    sections.extend(diff::sections(diff, is_whole).iter().map(|it| (it.title, it.items.iter().map(boxed).collect())));

    // What a section leaves unused goes to those after it.
    let end = most(ROOM);
    for (done, (title, boxes)) in sections.iter().enumerate() {
        _ = writeln!(text, "\n### {title}");
        let needed_after: usize = sections[done + 1..].iter().flat_map(|it| &it.1).map(String::len).sum();
        let room = end.saturating_sub(text.len());
        let mut room = room.saturating_sub(needed_after).max(room / (sections.len() - done));
        let fitting = boxes.iter().take_while(|each| room.checked_sub(each.len()).map(|left| room = left).is_some());
        let shown = fitting.map(|each| text.push_str(each)).count();
        if shown < boxes.len() {
            _ = writeln!(
                text,
                "\n{} left out to fit a comment. `--verbose` has them all.",
                Count(boxes.len() - shown, "more item")
            );
        }
    }
    out.write_all(text.as_bytes())
}

fn long_element(text: &str) -> String {
    format!("<code>{}</code>", code::html(&code::line(text, LONGEST_LINE)))
}

fn names(roots: &[&RootDiff]) -> Vec<String> {
    roots.iter().map(|root| root.root.to_string()).collect()
}

/// A box that opens on `lines` as code, and on some labelled `lists` of names.
fn details(summary: &str, lines: &[String], lists: &[(&str, Vec<String>)], most: &dyn Fn(usize) -> usize) -> String {
    let mut text = format!("\n<details><summary>{summary}</summary>\n\n");
    if !lines.is_empty() {
        let mut body: String =
            lines.iter().take(most(LINES)).map(|it| code::line(it, most(LONGEST_LINE)) + "\n").collect();
        if lines.len() > most(LINES) {
            _ = writeln!(body, "and {} more", lines.len() - LINES);
        }
        let fence = code::fence(&body);
        _ = writeln!(text, "{fence}text\n{body}{fence}\n");
    }
    for (label, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
        _ = writeln!(text, "<p>{label} {}.</p>", some_of(names.iter().map(|name| code::element(name)), most(NAMES)));
    }
    text + "</details>\n"
}
