//! The tables of roots and of owners, and the roots that have no state.

use std::fmt::Write;

use tfwave_run::Status;
use tfwave_run::summary::{Report, Summary, Totals};
use tfwave_run::wording::{Count, Grouped, some_of};

use super::code;
use crate::overview::{self, sum};
use crate::owners;

const ROWS_OF_A_STATUS: usize = 10;

/// How many owners have a row, and how many roots each row names.
const OWNERS: usize = 30;
const ROOTS_OF_AN_OWNER: usize = 3;

pub fn all(report: &Report) -> String {
    let mut text = String::new();
    if !report.summaries.iter().all(overview::is_quiet) {
        write_table(&mut text, report);
    }
    write_owners(&mut text, report);
    write_missing_states(&mut text, report);
    text
}

fn write_owners(text: &mut String, report: &Report) {
    let all = owners::all(&report.summaries);
    let mut rows: Vec<_> = all.iter().map(|owned| (owned, owned.needing_attention())).collect();
    rows.retain(|(_, roots)| !roots.is_empty());
    if !rows.is_empty() {
        text.push_str("\n| Owner | Roots | Need attention |\n|---|--:|---|\n");
    }
    for (owned, roots) in rows.iter().take(OWNERS) {
        let names = roots.iter().map(|root| format!("{}&nbsp;{}", dot(root.status), code::cell(&root.name())));
        let names = some_of(names, ROOTS_OF_AN_OWNER);
        _ = writeln!(text, "| {} | {} | {names} |", code::cell(owned.owner), Grouped(owned.roots.len()));
    }
    if rows.len() > OWNERS {
        _ = writeln!(text, "| *{}* | | |", Count(rows.len() - OWNERS, "more owner"));
    }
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
