//! A sweep's numbers, and the sentences that sum it up, for every format.

use std::cmp::Reverse;

use tfwave_run::summary::{Report, Summary, Tally, Totals};
use tfwave_run::wording::{Count, Grouped};
use tfwave_run::{Kind, Shard, Status};

/// A tally's title in a table, and the words after its number in a sentence: a noun to put in the plural, and the rest.
fn words(tally: Tally) -> (&'static str, &'static str, &'static str) {
    match tally {
        Tally::Instances => ("Instances", "instance", ""),
        Tally::Drift => ("Drifted", "object", " drifted"),
        Tally::New => ("New", "", " new"),
        Tally::Resolved => ("Resolved", "", " resolved"),
        Tally::Unchecked => ("Unchecked", "", " not checked again"),
        Tally::Ignored => ("Ignored", "difference", " ignored"),
        Tally::Add => ("Add", "", " to add"),
        Tally::Change => ("Change", "", " to change"),
        Tally::Replace => ("Replace", "", " to replace"),
        Tally::Destroy => ("Destroy", "", " to destroy"),
        Tally::Import => ("Import", "", " to import"),
        Tally::Move => ("Move", "", " to move"),
        Tally::Forget => ("Forget", "", " to forget"),
        Tally::Read => ("Read", "", " to read"),
        Tally::Invoke => ("Invoke", "action", " to invoke"),
        Tally::Outputs => ("Outputs", "output", " to set or remove"),
        Tally::FailedChecks => ("Failing", "check", " failing"),
        Tally::Deferred => ("Deferred", "block", " deferred"),
    }
}

pub fn title(tally: Tally) -> &'static str {
    words(tally).0
}

pub fn phrase(tally: Tally, count: usize) -> String {
    match words(tally) {
        (_, "", rest) => format!("{}{rest}", Grouped(count)),
        (_, noun, rest) => format!("{}{rest}", Count(count, noun)),
    }
}

pub fn status_phrase(status: Status, count: usize) -> String {
    let words = match status {
        Status::Error => "failed",
        Status::Changes => "with changes",
        _ => status.name(),
    };
    format!("{} {words}", Grouped(count))
}

pub fn sum<'s>(summaries: impl IntoIterator<Item = &'s Summary>) -> Totals {
    summaries.into_iter().map(|summary| summary.totals).sum()
}

/// Whether there is nothing to tell of a root but that it is well.
pub fn is_quiet(summary: &Summary) -> bool {
    matches!(summary.status, Status::Clean | Status::Complete)
}

/// The tallies that every report of its kind has, and any other that is not all zero.
pub(super) fn columns(report: &Report) -> Vec<Tally> {
    let usual: &[Tally] = match report.kind {
        Kind::Expand => &[Tally::Instances],
        Kind::Plan | Kind::Destroy => &[Tally::Add, Tally::Change, Tally::Destroy],
        Kind::Drift if report.baseline.is_some() => &[Tally::Drift, Tally::New, Tally::Resolved],
        Kind::Drift | Kind::RefreshOnly => &[Tally::Drift],
    };
    let totals = sum(&report.summaries);
    Tally::ALL.into_iter().filter(|&tally| usual.contains(&tally) || totals.get(tally) > 0).collect()
}

/// By status. Within one, new drift leads, then the roots that would lose objects.
pub fn worst_first<'s>(summaries: impl IntoIterator<Item = &'s Summary>) -> Vec<&'s Summary> {
    let mut sorted = Vec::from_iter(summaries);
    sorted.sort_by_cached_key(|summary| {
        let count = |tally| summary.totals.get(tally);
        let lost = count(Tally::Destroy).saturating_add(count(Tally::Replace));
        let everything = Tally::ALL.into_iter().map(count).fold(0, usize::saturating_add);
        (summary.status, Reverse((count(Tally::New), lost, count(Tally::Deferred), everything)))
    });
    sorted
}

/// The roots of each status, worst first.
pub fn by_status(report: &Report) -> Vec<Vec<&Summary>> {
    worst_first(&report.summaries).chunk_by(|a, b| a.status == b.status).map(<[_]>::to_vec).collect()
}

pub(super) fn headline(report: &Report) -> String {
    let title = match report.kind {
        Kind::Expand => "Expansion",
        Kind::Plan => "Plan",
        Kind::Destroy => "Destroy plan",
        Kind::RefreshOnly => "Refresh-only plan",
        Kind::Drift => "Drift sweep",
    };
    format!("{title}{}", scope(report))
}

/// What must be said wherever the report could pass for all of a sweep.
pub(super) fn scope(report: &Report) -> String {
    match report.shard {
        _ if !report.gaps.is_empty() => " (incomplete)".to_owned(),
        _ if report.filtered_out > 0 => format!(" ({} filtered out)", Count(report.filtered_out, "other root")),
        Shard::WHOLE => String::new(),
        shard => format!(" (shard {shard})"),
    }
}

/// Such as "8 roots: 3 drifted, 5 clean".
pub(super) fn verdict(report: &Report) -> String {
    let statuses: Vec<_> = by_status(report).iter().map(|group| status_phrase(group[0].status, group.len())).collect();
    let roots = Count(report.summaries.len(), "root");
    if statuses.is_empty() { roots.to_string() } else { format!("{roots}: {}", statuses.join(", ")) }
}

/// The totals as labelled sentences. Those that count nothing but failed roots are left out.
pub(super) fn sentences(report: &Report) -> Vec<(&'static str, String)> {
    let failed = report.summaries.iter().filter(|summary| summary.status == Status::Error).count();
    let totals = sum(&report.summaries);
    let columns = columns(report);
    let list = |belongs: fn(Tally) -> bool| {
        let tallies = columns.iter().filter(|&&tally| belongs(tally) && failed < report.summaries.len());
        tallies.map(|&tally| phrase(tally, totals.get(tally))).collect::<Vec<_>>().join(", ")
    };
    let sentences = match report.kind {
        Kind::Expand => vec![("Found", list(|_| true))],
        Kind::Drift => {
            let unchecked = [(failed, "root"), (totals.get(Tally::Unchecked), "earlier finding")];
            let unchecked =
                unchecked.into_iter().filter(|it| it.0 > 0).map(|(count, noun)| Count(count, noun).to_string());
            vec![
                ("Drift", list(|tally| tally < Tally::Add && tally != Tally::Unchecked)),
                ("Unapplied", list(|tally| tally >= Tally::Add)),
                ("Not checked", unchecked.collect::<Vec<_>>().join(", ")),
            ]
        }
        _ if (1..report.summaries.len()).contains(&failed) => {
            vec![("Plan", list(|_| true) + ", in the roots that did not fail")]
        }
        _ => vec![("Plan", list(|_| true))],
    };
    sentences.into_iter().filter(|(_, words)| !words.is_empty()).map(|(label, words)| (label, words + ".")).collect()
}
