//! What `apply` did.

use std::collections::BTreeMap;
use std::io;

use tfwave_core::apply::Verb;
use tfwave_run::RootKey;
use tfwave_run::apply::{Applied, ApplyStatus, Words};
use tfwave_run::wording::{Count, Grouped};

use super::diagnostics::write_in_root;
use super::page::{Ink, Page, Painted};
use super::table::{Align, Table};

const VERBS: [Verb; 7] = [Verb::Create, Verb::Update, Verb::Delete, Verb::Import, Verb::Move, Verb::Forget, Verb::Read];

/// Past this many roots, those that had nothing to do get no row.
const ALL_ROWS: usize = 40;

pub fn write_applied(page: &mut Page<'_>, roots: &BTreeMap<RootKey, Applied>) -> io::Result<()> {
    for (key, applied) in roots {
        for diagnostic in &applied.diagnostics {
            write_in_root(page, key.name(), diagnostic)?;
            if let Some(address) = &diagnostic.address {
                page.field("with", address)?;
            }
            if roots.len() > 1 {
                page.field("root", &key.to_string())?;
            }
        }
    }
    page.paragraph();
    write_table(page, roots)?;
    page.paragraph();
    write_conclusion(page, roots)
}

fn write_table(page: &mut Page<'_>, roots: &BTreeMap<RootKey, Applied>) -> io::Result<()> {
    let count = |applied: &Applied, verb: Verb| applied.done.iter().filter(|done| done.verb == verb).count();
    let verbs: Vec<_> = VERBS.into_iter().filter(|&verb| roots.values().any(|root| count(root, verb) > 0)).collect();
    let titles: Vec<_> = verbs.iter().map(|&verb| capitalized(Words::of(verb).done)).collect();
    let numbers = titles.iter().map(|title| (title.as_str(), Align::Right));
    let mut table = Table::new([("Root", Align::Left), ("Result", Align::Left)].into_iter().chain(numbers));
    let lists_all = page.room_for(roots.len(), ALL_ROWS) == roots.len();
    for (key, applied) in roots.iter().filter(|(_, it)| lists_all || it.status != ApplyStatus::Clean) {
        let numbers = verbs.iter().map(|&verb| match count(applied, verb) {
            0 => Painted(Ink::Faint, "-".to_owned()),
            count => Painted(Ink::Plain, Grouped(count).to_string()),
        });
        let status = Painted(ink(applied.status), applied.status.name().to_owned());
        table.row([Painted(Ink::Plain, key.to_string()), status].into_iter().chain(numbers));
    }
    table.write(page)
}

fn write_conclusion(page: &mut Page<'_>, roots: &BTreeMap<RootKey, Applied>) -> io::Result<()> {
    let mut counts = BTreeMap::new();
    for root in roots.values() {
        let status = if root.status == ApplyStatus::Outdated { ApplyStatus::Skipped } else { root.status };
        *counts.entry(status).or_insert(0) += 1;
    }
    let phrases = counts.iter().map(|(&status, &count)| {
        let name = if status == ApplyStatus::Error { "failed" } else { status.name() };
        page.paint(ink(status), &format!("{} {name}", Grouped(count))).to_string()
    });
    let all = Count(roots.len(), "root").to_string();
    let phrases = phrases.collect::<Vec<_>>().join(", ");
    page.line(format_args!("{}{}{phrases}.", page.paint(Ink::Strong, &all), if roots.is_empty() { "" } else { ": " }))?;
    if counts.contains_key(&ApplyStatus::Deferred) {
        page.line(format_args!("A deferred root is not finished. Plan it again, or apply with --converge."))?;
    }
    Ok(())
}

fn ink(status: ApplyStatus) -> Ink {
    match status {
        ApplyStatus::Error => Ink::Bad,
        ApplyStatus::Skipped | ApplyStatus::Outdated | ApplyStatus::Deferred => Ink::Warning,
        ApplyStatus::Applied | ApplyStatus::Clean => Ink::Good,
    }
}

fn capitalized(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}
