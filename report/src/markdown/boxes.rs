//! A box that folds, with the cards that some roots share.

use std::fmt::Write;

use tfwave_run::summary::{Report, Sign};
use tfwave_run::wording::{Count, Grouped};

use super::code;
use crate::cards::{Card, Topic};
use crate::sharing::Section;

const NAMED_ROOTS: usize = 5;

/// When the whole report does not fit, an item keeps this many lines, of this many bytes.
const SHORT_LINES: usize = 16;
const SHORT_LINE: usize = 200;

/// Drift and errors are shown unfolded while a topic has no more boxes than this.
const UNFOLDED: usize = 5;

/// The tags around a box, and its line on the items that it leaves out.
const FRAME: usize = 100;

pub struct Boxed {
    title: String,
    is_urgent: bool,
    fence: String,
    /// Each card's lines, for a `diff` block.
    items: Vec<String>,
    roots: usize,
}

impl Boxed {
    pub fn new(report: &Report, topic: Topic, Section { roots, items }: Section<&Card<'_>>) -> Self {
        let named = roots.iter().take(NAMED_ROOTS).map(|&root| code::element(&report.summaries[root].name()));
        let mut title = named.collect::<Vec<_>>().join(", ");
        if roots.len() > NAMED_ROOTS {
            _ = write!(title, " and {}", Count(roots.len() - NAMED_ROOTS, "more root"));
        }
        _ = write!(title, " ({}{})", Grouped(items.len()), if roots.len() > 1 { " in each" } else { "" });
        let items: Vec<String> = items.into_iter().map(lines).collect();
        Self { title, is_urgent: topic <= Topic::Drift, fence: fence(&items), items, roots: roots.len() }
    }

    pub fn size(&self) -> usize {
        self.frame() + self.items.iter().map(|item| item.len() + 1).sum::<usize>()
    }

    /// With its first item alone.
    pub fn least_size(&self) -> usize {
        self.frame() + self.items.first().map_or(0, |item| item.len() + 1)
    }

    fn frame(&self) -> usize {
        FRAME + self.title.len() + 2 * self.fence.len()
    }

    /// Cuts long items short, and says how many there were.
    pub fn shorten(&mut self) -> usize {
        let mut shortened = 0;
        for item in &mut self.items {
            let mut short: String =
                item.lines().take(SHORT_LINES).map(|it| code::line(it, SHORT_LINE) + "\n").collect();
            if let rest @ 1.. = item.lines().skip(SHORT_LINES).count() {
                _ = writeln!(short, "#   … {}", Count(rest, "more line"));
            }
            shortened += usize::from(short != *item);
            *item = short;
        }
        self.fence = fence(&self.items);
        shortened
    }

    /// Writes as many items as fit in `room`, and gives the number of the others, counted in each root.
    pub fn write(&self, text: &mut String, room: usize, siblings: usize) -> usize {
        let ends = self.items.iter().scan(self.frame(), |end, item| {
            *end += item.len() + 1;
            Some(*end)
        });
        let (shown, rest) = self.items.split_at(ends.take_while(|&end| end <= room).count());
        if !shown.is_empty() {
            let Self { title, fence, .. } = self;
            let open = if self.is_urgent && siblings <= UNFOLDED { " open" } else { "" };
            _ = write!(text, "\n<details{open}><summary>{title}</summary>\n\n{fence}diff\n{}", shown.join("\n"));
            if !rest.is_empty() {
                _ = writeln!(text, "\n# … {}", Count(rest.len(), "more item"));
            }
            _ = writeln!(text, "{fence}\n\n</details>");
        }
        rest.len() * self.roots
    }
}

fn fence(items: &[String]) -> String {
    items.iter().map(|item| code::fence(item)).max().unwrap_or_default()
}

/// The first column gives a line its colour: green for `+`, red for `-`, orange for `!` and grey for `#`.
fn lines(card: &Card<'_>) -> String {
    let mut text = String::new();
    let mut line = |sign: char, line: &str| _ = writeln!(text, "{sign} {}", code::line(line.trim_end(), usize::MAX));
    let sign = match card.symbol {
        "+" | "=" => '+',
        "-" | "x" => '-',
        _ => '!',
    };
    let age = card.age.iter().filter(|_| card.topic != Topic::NewDrift).map(|age| format!(", reported {age}"));
    line(sign, format!("{} {}{}", card.address, card.headline, age.collect::<String>()).trim_start());
    for each in card.diff.iter().flat_map(|diff| diff.lines()) {
        let sign = match each.sign {
            Sign::Same | Sign::Note => ' ',
            Sign::Add => '+',
            Sign::Remove => '-',
            Sign::Change => '!',
        };
        let forces = if each.forces_replacement { " # forces replacement" } else { "" };
        line(sign, &format!("{}{}{forces}", "  ".repeat(each.depth + 1), each.text));
    }
    for (label, fact) in &card.facts {
        match *label {
            "" => fact.lines().for_each(|prose| line('#', &format!("  {prose}"))),
            _ => line('#', &format!("  {label}: {fact}")),
        }
    }
    for [address, place, remark] in &card.chain {
        line('#', &format!("  passes: {address} ({place}) {remark}"));
    }
    text
}
