//! A plan's changes, each shown once under the roots that have it.

use std::io;

use tfwave_core::outcome::Action;
use tfwave_run::summary::{Diff, Entry, Line, Sign, Subject, Summary};

use super::page::{Ink, Page, Plain};
use super::roots;
use crate::sharing;

pub fn write(page: &mut Page<'_>, summaries: &[Summary], topic: &str) -> io::Result<()> {
    for section in sharing::sections(sharing::across(summaries, |summary| &summary.entries), |&entry| entry) {
        let shared = summaries[section.roots[0]].entries.len() - section.items.len();
        roots::write_heading(page, summaries, topic, &section.roots, shared)?;
        let mut previous = None;
        for entry in section.items {
            // Outputs are a line or two each, and read best as one list.
            if previous.replace(entry.subject) != Some(Subject::Output) || entry.subject != Subject::Output {
                page.paragraph();
            }
            write_entry(page, entry)?;
        }
    }
    Ok(())
}

fn write_entry(page: &mut Page<'_>, entry: &Entry) -> io::Result<()> {
    let ink = match entry.subject {
        Subject::Output => return entry.diff.lines().try_for_each(|line| write_line(page, 2, &line)),
        Subject::Resource(Action::Create) => Ink::Good,
        Subject::Drift | Subject::Check | Subject::Resource(Action::Update) => Ink::Warning,
        Subject::Resource(Action::Delete | Action::DeleteThenCreate | Action::CreateThenDelete) => Ink::Bad,
        Subject::Invocation | Subject::Resource(Action::Read | Action::Forget | Action::NoOp) => Ink::Notice,
    };
    let symbol = format!("{:>3}", entry.subject.symbol());
    let (symbol, address) = (page.paint(ink, &symbol), page.paint(Ink::Strong, &entry.address));
    page.line(format_args!("{symbol} {address} {}", Plain(&entry.headline)))?;
    entry.diff.lines().try_for_each(|line| write_line(page, 6, &line))
}

pub fn write_line(page: &mut Page<'_>, margin: usize, line: &Line<'_>) -> io::Result<()> {
    let ink = match line.sign {
        Sign::Same | Sign::Note => Ink::Plain,
        Sign::Add => Ink::Good,
        Sign::Remove => Ink::Bad,
        Sign::Change => Ink::Warning,
    };
    let sign = page.paint(ink, line.sign.symbol());
    let indent = " ".repeat(margin + 4 * line.depth);
    let text = page.paint(if line.sign == Sign::Note { Ink::Faint } else { Ink::Plain }, line.text);
    if line.forces_replacement {
        page.line(format_args!("{indent}{sign} {text} {}", page.paint(Ink::Bad, "# forces replacement")))
    } else {
        page.line(format_args!("{indent}{sign} {text}"))
    }
}

/// A diff that only shows a value, so its lines need no signs.
pub fn write_value(page: &mut Page<'_>, value: &Diff) -> io::Result<()> {
    value.lines().try_for_each(|line| page.line(format_args!("{}{}", "  ".repeat(line.depth), Plain(line.text))))
}
