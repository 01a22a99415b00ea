//! What a branch changes in the roots' configurations.

use std::io;

use tfwave_run::wording::Count;
use tfwave_run::{Diff, RootDiff};

use super::diagnostics::write_in_root;
use super::page::{Ink, Page, Plain};
use crate::diff::{self, Item};

/// About how many lines a section takes before its items are cut short, and then left out.
const ROOMY_LINES: usize = 14;
const MOST_LINES: usize = 24;

const ATTRIBUTES: usize = 4;
const ERRORS: usize = 5;

pub fn write_diff(page: &mut Page<'_>, diff: &Diff) -> io::Result<()> {
    for section in diff::sections(diff, page.style.verbose) {
        page.heading(section.title)?;
        let mut lines = 0;
        let mut items = section.items.iter();
        while let Some(item) = items.next() {
            lines += write_item(page, item, lines < ROOMY_LINES || page.style.verbose)?;
            if lines >= MOST_LINES && page.room_for(items.len(), 0) == 0 && items.len() > 0 {
                page.line(format_args!(
                    "  {}",
                    page.paint(Ink::Faint, &format!("({})", Count(items.len(), "more item")))
                ))?;
                break;
            }
        }
    }
    let errors = diff::errors(diff);
    if !errors.is_empty() {
        page.heading("Errors")?;
        let (shown, rest) = errors.split_at(page.room_for(errors.len(), ERRORS));
        for equal in shown {
            let (root, error) = equal[0];
            write_in_root(page, root.root.name(), error)?;
            let roots = names(page, &equal.iter().map(|&(root, _)| root).collect::<Vec<_>>());
            page.field_lines("in", vec![roots])?;
        }
        if !rest.is_empty() {
            page.paragraph();
            page.line(format_args!("{}", page.paint(Ink::Faint, &format!("({})", Count(rest.len(), "more error")))))?;
        }
    }
    page.paragraph();
    let totals = diff::totals(diff).map(|totals| format!(" In all, {totals}.")).unwrap_or_default();
    let verdict = format!("Compared with {}. {}.{totals}", diff.reference, diff::tally(diff));
    page.line(format_args!("{}", page.paint(Ink::Strong, &verdict)))?;
    if page.is_abridged() {
        page.line(format_args!("{}", page.paint(Ink::Faint, "Some of this is cut short. --verbose shows it all.")))?;
    }
    Ok(())
}

/// Returns how many lines it took. One that is not `in_full` takes one or two.
fn write_item(page: &mut Page<'_>, item: &Item<'_>, in_full: bool) -> io::Result<usize> {
    let ink = match item.symbol {
        "-" => Ink::Bad,
        "+" => Ink::Good,
        ">" => Ink::Notice,
        _ => Ink::Warning,
    };
    let headline = format!("{} {}", page.paint(Ink::Strong, &item.subject), item.predicate);
    page.line(format_args!("  {} {}", page.paint(ink, item.symbol), headline.trim_end()))?;

    let shown = page.room_for(item.lines.len(), if in_full { ATTRIBUTES } else { 0 });
    let mut details: Vec<_> = item.lines[..shown].iter().map(|line| Plain(line).to_string()).collect();
    let mut notes = Vec::new();
    if in_full && shown < item.lines.len() {
        notes.push(format!("and {} more", item.lines.len() - shown));
    }
    if page.room_for(item.other_addresses.len(), 0) > 0 && in_full {
        notes.push(format!("also as {}", page.list(item.other_addresses.iter(), 1)));
    }
    if !item.roots.is_empty() && (in_full || item.roots.len() == 1) {
        let others = item.other_addresses.len();
        let aliases =
            if others > 1 && !page.style.verbose { format!(", under {} names", others + 1) } else { String::new() };
        notes.push(format!("in {}{aliases}", names(page, &item.roots)));
    }
    details.extend(notes.iter().map(|note| page.paint(Ink::Faint, note).to_string()));
    details.iter().try_for_each(|detail| page.line(format_args!("      {detail}")))?;
    Ok(1 + details.len())
}

/// As many of the names of `roots` as fit a line.
fn names(page: &mut Page<'_>, roots: &[&RootDiff]) -> String {
    const ROOM: usize = 70;
    let names: Vec<_> = roots.iter().map(|root| root.root.to_string()).collect();
    let mut length = 0;
    let fitting = names.iter().take_while(|name| {
        length += name.len() + 2;
        length <= ROOM
    });
    page.list(names.iter(), fitting.count().max(1))
}
