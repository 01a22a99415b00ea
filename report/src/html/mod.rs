//! A sweep as one page that needs no server and no network.
//!
//! Users' text is only ever in the page's data, and its script only ever sets that as text. The page's content
//! security policy allows that one script and nothing else.

mod diff;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
pub use diff::write_diff;
use serde::Serialize;
use serde_json::ser::Formatter;
use sha2::{Digest, Sha256};
use tfwave_run::Status;
use tfwave_run::summary::{Report, Summary, Tally};

use super::cards::{self, Card, Topic};
use super::parts::{self, Grouping};
use super::{losses, overview, owners};

const BODY: &str = include_str!("body.html");
const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("cards.js"),
    include_str!("map.js"),
    include_str!("list.js"),
    include_str!("digest.js"),
    include_str!("page.js")
);

/// About how many bytes of changes the roots share, so that the page of a huge plan still opens at once.
const ROOM: usize = 16 << 20;

/// About what a card, and each line of its diff, adds to its text.
const CARD_COST: usize = 70;
const LINE_COST: usize = 16;

#[derive(Serialize)]
struct Sweep<'r> {
    title: String,
    verdict: String,
    sentences: Vec<(&'static str, String)>,
    gaps: &'r [String],
    started: &'r str,
    seconds: Option<u64>,
    baseline: Option<&'r str>,
    headings: BTreeMap<Topic, &'static str>,
    losses: Vec<Card<'r>>,
    failures: Vec<Part<'r>>,
    /// What several roots have.
    shared: Vec<Part<'r>>,
    /// Each owner, with the number of its roots and of those that need attention.
    owners: Vec<(&'r str, usize, usize)>,
    /// The entry of `owners` for the roots that have none.
    nobody: &'static str,
    /// Those that need attention first.
    roots: Vec<Root<'r>>,
}

#[derive(Serialize)]
struct Part<'r> {
    topic: Topic,
    owners: &'r [String],
    /// The `position` of each.
    roots: Vec<usize>,
    cards: Vec<Card<'r>>,
}

#[derive(Serialize)]
struct Root<'r> {
    name: String,
    /// In root order.
    position: usize,
    owners: &'r [String],
    status: Status,
    milliseconds: u64,
    totals: Vec<(Tally, String)>,
    cards: Vec<Card<'r>>,
    /// What did not fit: the diffs of so many cards, and so many cards altogether.
    left_out: [usize; 2],
}

/// Unless `is_whole`, a root with very many changes shows only some. Drift, errors and deferrals are never cut.
pub fn write(out: &mut dyn Write, report: &Report, is_whole: bool) -> io::Result<()> {
    let busy = report.summaries.iter().filter(|summary| !summary.entries.is_empty() || !summary.instances.is_empty());
    let room = if is_whole { usize::MAX } else { ROOM / busy.count().max(1) };
    let parts_on = |topics: &[Topic]| {
        let of_topic = |&topic: &Topic| {
            let parts = parts::on(report, topic, Grouping::ByEdit).into_iter();
            parts.map(move |parts::Part { owners, roots, cards, .. }| Part { topic, owners, roots, cards })
        };
        topics.iter().flat_map(of_topic).collect::<Vec<_>>()
    };
    let mut shared = parts_on(&[Topic::NewDrift, Topic::Drift, Topic::Change, Topic::PolicyWarning]);
    shared.retain(|part| part.roots.len() > 1);
    let owners = owners::all(&report.summaries);
    let sweep = Sweep {
        losses: losses::cards(report),
        failures: parts_on(&[Topic::Error, Topic::Denied]),
        shared,
        nobody: owners::NOBODY,
        owners: owners.iter().map(|it| (it.owner, it.roots.len(), it.needing_attention().len())).collect(),
        title: overview::headline(report),
        verdict: overview::verdict(report),
        sentences: overview::sentences(report),
        gaps: &report.gaps,
        started: &report.started,
        seconds: report.seconds,
        baseline: report.baseline.as_deref(),
        headings: Topic::ALL.into_iter().map(|topic| (topic, topic.heading(report))).collect(),
        roots: overview::by_status(report)
            .into_iter()
            .flatten()
            .map(|summary| Root::new(report, summary, room))
            .collect(),
    };
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    let script = hash(SCRIPT);
    let style = hash(STYLE);
    let Sweep { title, verdict, .. } = &sweep;
    let out = &mut BufWriter::with_capacity(64 << 10, out);
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'">
<title>{title} · {verdict}</title>
<style>{STYLE}</style>
<noscript><p>{title} · {verdict}. The details need JavaScript.</p></noscript>
{BODY}<script id="sweep" type="application/json">"#
    )?;
    sweep.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, InScript))?;
    writeln!(out, "</script>\n<script>{SCRIPT}</script>\n</html>")?;
    out.flush()
}

impl<'r> Root<'r> {
    fn new(report: &Report, summary: &'r Summary, room: usize) -> Self {
        let mut cards = cards::of(report, summary);
        let is_optional = |card: &Card<'_>| matches!(card.topic, Topic::Change | Topic::Instance);
        // That a change is listed matters more than its diff, so headlines are paid for first.
        let all = cards.len();
        let mut room = room;
        let mut fits = |cost: usize| room.checked_sub(cost).map(|left| room = left).is_some();
        cards.retain(|card| !is_optional(card) || fits(CARD_COST + card.address.len() + card.headline.len()));
        let mut diffs_left_out = 0;
        for card in cards.iter_mut().filter(|card| is_optional(card)) {
            let too_large = card.diff.take_if(|diff| !fits(diff.size() + LINE_COST * diff.lines().count()));
            diffs_left_out += usize::from(too_large.is_some());
        }
        let counts = BTreeMap::from(summary.totals).into_iter();
        let comes_before = |other: &Summary| (&other.root, &other.workspace) < (&summary.root, &summary.workspace);
        Self {
            name: summary.name(),
            position: report.summaries.partition_point(comes_before),
            owners: &summary.owners,
            status: summary.status,
            milliseconds: summary.milliseconds,
            totals: counts.map(|(tally, count)| (tally, overview::phrase(tally, count))).collect(),
            left_out: [diffs_left_out, all - cards.len()],
            cards,
        }
    }
}

/// Writes JSON with no `<`, the one character that could end or derail a `script` element.
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        let mut parts = fragment.split('<');
        out.write_all(parts.next().unwrap_or_default().as_bytes())?;
        parts.try_for_each(|part| write!(out, "\\u003c{part}"))
    }
}
