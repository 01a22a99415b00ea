//! Changes, drift, losses and the other topics whose items are a sentence with a diff.

use std::io;

use tfwave_run::summary::{Diff, Line, Report, Sign};
use tfwave_run::wording::Count;

use super::page::{Ink, Page, Plain};
use super::roots::{self, LISTED};
use crate::cards::{Card, Topic};
use crate::parts::{self, Grouping, Part};

pub fn write_losses(page: &mut Page<'_>, report: &Report, losses: &[Card<'_>]) -> io::Result<()> {
    if !losses.is_empty() {
        page.heading(Topic::Loss.heading(report))?;
    }
    for card in losses {
        write_sentence(page, card)?;
        card.facts.iter().try_for_each(|(_, names)| page.indented_prose(6, names))?;
    }
    Ok(())
}

/// A topic with a heading for each set of roots.
pub fn write_under_roots(page: &mut Page<'_>, report: &Report, topic: Topic) -> io::Result<()> {
    for part in parts::on(report, topic, Grouping::for_verbose(page.style.verbose)) {
        write_heading(page, report, topic, &part)?;
        let mut follows_output = false;
        for card in &part.cards {
            // Outputs are a line or two each, and read best as one list.
            let is_plain_output = card.headline.is_empty() && card.facts.is_empty();
            if !(std::mem::replace(&mut follows_output, is_plain_output) && is_plain_output) {
                page.paragraph();
            }
            write_card(page, card)?;
        }
    }
    Ok(())
}

/// A topic with one heading, and the roots named under their items.
pub fn write_list(page: &mut Page<'_>, report: &Report, topic: Topic) -> io::Result<()> {
    let parts = parts::on(report, topic, Grouping::ByEdit);
    if !parts.is_empty() {
        page.heading(topic.heading(report))?;
    }
    // Reasons must not push the changes out of sight.
    let (shown, rest) =
        parts.split_at(if topic == Topic::Chosen { page.room_for(parts.len(), LISTED) } else { parts.len() });
    for part in shown {
        page.paragraph();
        part.cards.iter().try_for_each(|card| write_card(page, card))?;
        roots::write_field(page, &report.summaries, &part.roots)?;
    }
    if !rest.is_empty() {
        let more = format!("({})", Count(rest.iter().map(|part| part.cards.len()).sum(), "more reason"));
        page.paragraph();
        page.line(format_args!("{}", page.paint(Ink::Faint, &more)))?;
    }
    Ok(())
}

fn write_heading(page: &mut Page<'_>, report: &Report, topic: Topic, part: &Part<'_>) -> io::Result<()> {
    let summaries = &report.summaries;
    let mut title = topic.heading(report).to_owned();
    if !part.owners.is_empty() {
        title += &format!(" for {}", part.owners.join(", "));
    }
    match part.roots[..] {
        _ if summaries.len() == 1 => page.heading(&title),
        [root] if part.shared_items == 0 => page.heading(&format!("{title} in {}", summaries[root].name())),
        [root] => {
            page.heading(&format!("{title} in {}, besides {} shown above", summaries[root].name(), part.shared_items))
        }
        _ => {
            page.heading(&format!("{title} in each of {}", Count(part.roots.len(), "root")))?;
            let names = page.list(part.roots.iter().map(|&root| summaries[root].name()), LISTED);
            page.prose(&names)
        }
    }
}

fn write_card(page: &mut Page<'_>, card: &Card<'_>) -> io::Result<()> {
    // An output has no headline, since its diff names it.
    let margin = if card.headline.is_empty() { 2 } else { write_sentence(page, card).map(|()| 6)? };
    card.diff.iter().flat_map(|diff| diff.lines()).try_for_each(|line| write_line(page, margin, &line))?;
    for (label, fact) in &card.facts {
        if label.is_empty() {
            page.line(format_args!("    {}", page.paint(if card.is_harmful { Ink::Bad } else { Ink::Faint }, fact)))?;
        } else {
            page.field(label, fact)?;
        }
    }
    if card.is_abridged {
        page.note_abridged();
    }
    Ok(())
}

fn write_sentence(page: &mut Page<'_>, card: &Card<'_>) -> io::Result<()> {
    let ink = match card.symbol {
        "+" | "=" => Ink::Good,
        "-" | "-/+" | "+/-" | "x" => Ink::Bad,
        "~" | "!" | "?" => Ink::Warning,
        _ => Ink::Notice,
    };
    let symbol = format!("{:>3}", card.symbol);
    let symbol = page.paint(ink, &symbol);
    let address = page.paint(Ink::Strong, &card.address);
    let space = if card.address.is_empty() { "" } else { " " };
    page.line(format_args!("{symbol} {address}{space}{}{}", Plain(&card.headline), Plain(&card.first_reported())))
}

fn write_line(page: &mut Page<'_>, margin: usize, line: &Line<'_>) -> io::Result<()> {
    let ink = match line.sign {
        Sign::Same | Sign::Note => Ink::Plain,
        Sign::Add => Ink::Good,
        Sign::Remove => Ink::Bad,
        Sign::Change => Ink::Warning,
    };
    let sign = page.paint(ink, line.sign.symbol());
    let indent = " ".repeat(margin + 4 * line.depth);
    let text = page.paint(if line.sign == Sign::Note { Ink::Faint } else { Ink::Plain }, line.text);
    let forces = line.forces_replacement.then(|| format!(" {}", page.paint(Ink::Bad, "# forces replacement")));
    page.line(format_args!("{indent}{sign} {text}{}", forces.unwrap_or_default()))
}

/// A diff that only shows a value, so its lines need no signs.
pub fn write_value(page: &mut Page<'_>, value: &Diff) -> io::Result<()> {
    value.lines().try_for_each(|line| page.line(format_args!("{}{}", "  ".repeat(line.depth), Plain(line.text))))
}
