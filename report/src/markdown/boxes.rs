//! A box that folds, with the cards that some roots share.

use std::fmt::Write;

use tfwave_run::summary::{Report, Sign};
use tfwave_run::wording::{Count, Grouped};

use super::code;
use crate::cards::{Card, Topic};
use crate::parts::Part;

/// How many roots the title names. With more, a folded list names up to `LISTED_ROOTS`.
const NAMED_ROOTS: usize = 3;
const LISTED_ROOTS: usize = 200;

/// When the whole report does not fit, an item keeps this many lines, of this many bytes.
const SHORT_LINES: usize = 16;
const SHORT_LINE: usize = 200;

/// Failures, drift and shared changes are shown unfolded while a topic has no more boxes than this.
const UNFOLDED: usize = 5;

/// The tags around a box, and its line on the items that it leaves out.
const FRAME: usize = 100;

pub struct Boxed {
    title: String,
    is_urgent: bool,
    fence: String,
    /// Each card's lines, for a `diff` block.
    items: Vec<String>,
    /// How many items of the roots each card stands for.
    counts: Vec<usize>,
    /// The folded list of roots, if the title does not name them all.
    footer: String,
}

impl Boxed {
    pub fn new(report: &Report, topic: Topic, Part { owners, roots, cards, shared_items }: &Part<'_>) -> Self {
        let owners: String = owners.iter().take(NAMED_ROOTS).map(|owner| code::element(owner) + " · ").collect();
        let counts: Vec<usize> = cards.iter().map(|card| card.count).collect();
        let total = Grouped(counts.iter().sum());
        let total = match (roots.len(), shared_items) {
            (1, 0) => total.to_string(),
            (1, _) => format!("{total}, besides {} above", Grouped(*shared_items)),
            _ => format!("{total} in all"),
        };
        let mut footer = String::new();
        if roots.len() > NAMED_ROOTS {
            let names = code::roots(report, roots, LISTED_ROOTS);
            footer = format!("<details><summary>{}</summary>{names}</details>\n", Count(roots.len(), "root"));
        }
        let items: Vec<String> = cards.iter().map(lines).collect();
        Self {
            title: format!("{owners}{} ({total})", code::roots(report, roots, NAMED_ROOTS)),
            is_urgent: topic <= Topic::Drift || topic == Topic::Change && roots.len() > 1,
            fence: fence(&items),
            items,
            counts,
            footer,
        }
    }

    pub fn size(&self) -> usize {
        self.frame() + self.items.iter().map(|item| item.len() + 1).sum::<usize>()
    }

    /// With its first item alone.
    pub fn least_size(&self) -> usize {
        self.frame() + self.items.first().map_or(0, |item| item.len() + 1)
    }

    fn frame(&self) -> usize {
        FRAME + self.title.len() + self.footer.len() + 2 * self.fence.len()
    }

    /// Cuts long items short, and says how many there were.
    pub fn shorten(&mut self) -> usize {
        let mut shortened = 0;
        self.footer.clear();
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
            let Self { title, fence, footer, .. } = self;
            let open = if self.is_urgent && siblings <= UNFOLDED { " open" } else { "" };
            _ = write!(text, "\n<details{open}><summary>{title}</summary>\n\n{fence}diff\n{}", shown.join("\n"));
            if !rest.is_empty() {
                _ = writeln!(text, "\n# … {}", Count(rest.len(), "more item"));
            }
            _ = writeln!(text, "{fence}\n\n{footer}</details>");
        }
        self.counts[shown.len()..].iter().sum()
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
        "-" | "-/+" | "+/-" | "x" => '-',
        _ => '!',
    };
    line(sign, format!("{} {}{}", card.address, card.headline, card.first_reported()).trim_start());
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
