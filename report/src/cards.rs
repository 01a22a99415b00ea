//! Everything that is told of a root, in one shape, for the formats that lay it out in boxes.

use std::borrow::Cow;

use serde::Serialize;
use tfwave_core::diagnostic::{Diagnostic, Place};
use tfwave_core::outcome::Deferred;
use tfwave_run::Kind;
use tfwave_run::summary::{Diff, Earlier, Entry, Finding, Report, Summary};

use super::text;

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Error,
    NoState,
    NewDrift,
    Drift,
    Deferred,
    Change,
    Unchecked,
    Resolved,
    Warning,
    Instance,
}

/// It does not name its root, so roots can share one. Its text is still the user's own.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Card<'s> {
    pub topic: Topic,
    pub symbol: &'static str,
    /// With `headline`, it makes a sentence.
    pub address: &'s str,
    pub headline: Cow<'s, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<&'s Diff>,
    /// Each hop's address, place and remark.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<[String; 3]>,
    /// Labelled remarks. The one with no label is prose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(&'static str, String)>,
}

impl Topic {
    pub const ALL: [Self; 10] = {
        use Topic::*;
        [Error, NoState, NewDrift, Drift, Deferred, Change, Unchecked, Resolved, Warning, Instance]
    };

    pub fn heading(self, report: &Report) -> &'static str {
        match self {
            Topic::Error => "Errors",
            Topic::NoState => "No state",
            Topic::NewDrift => "New drift",
            Topic::Drift if report.baseline.is_some() => "Continuing drift",
            Topic::Drift => "Drift",
            Topic::Deferred => "Deferred",
            Topic::Change if report.kind == Kind::Drift => "Unapplied changes",
            Topic::Change => "Changes",
            Topic::Unchecked => "Not checked again",
            Topic::Resolved => "Resolved",
            Topic::Warning => "Warnings",
            Topic::Instance => "Instances",
        }
    }
}

/// A root's cards, in the order of their topics.
pub fn of<'s>(report: &Report, summary: &'s Summary) -> Vec<Card<'s>> {
    let diagnostics = summary.diagnostics.iter().filter(|each| !text::is_deferral(summary, each));
    let mut cards: Vec<_> = diagnostics.map(Card::of_diagnostic).collect();
    cards.extend(summary.missing_state().map(|location| Card::new(Topic::NoState, "?", location, "holds no state")));
    if let Some(drift) = &summary.drift {
        cards.extend(drift.findings.iter().map(|finding| Card::of_finding(finding, report.baseline.is_some())));
        cards.extend(drift.unchecked.iter().map(|earlier| Card::of_earlier(Topic::Unchecked, "?", earlier)));
        cards.extend(drift.resolved.iter().map(|earlier| Card::of_earlier(Topic::Resolved, "=", earlier)));
    }
    cards.extend(summary.deferred.iter().map(Card::of_deferred));
    cards.extend(summary.entries.iter().map(Card::of_entry));
    cards.extend(summary.instances.iter().map(|address| Card::new(Topic::Instance, "+", address, "")));
    cards.sort_by_key(|card| card.topic);
    cards
}

impl<'s> Card<'s> {
    fn new(topic: Topic, symbol: &'static str, address: &'s str, headline: impl Into<Cow<'s, str>>) -> Self {
        let (chain, facts) = (Vec::new(), Vec::new());
        Self { topic, symbol, address, headline: headline.into(), age: None, diff: None, chain, facts }
    }

    /// Adds a remark, unless it is empty.
    fn with(mut self, label: &'static str, text: impl Into<String>) -> Self {
        self.facts.extend(Some((label, text.into())).filter(|(_, text)| !text.is_empty()));
        self
    }

    fn at(self, place: Option<&Place>) -> Self {
        let Some(place) = place else { return self };
        self.with("at", file_and_line(place)).with("source", place.line_text.trim())
    }

    fn of_diagnostic(diagnostic: &'s Diagnostic) -> Self {
        let (topic, symbol) = if diagnostic.is_error() { (Topic::Error, "x") } else { (Topic::Warning, "!") };
        Self::new(topic, symbol, "", &diagnostic.summary)
            .with("", &diagnostic.detail)
            .with("with", diagnostic.address.clone().unwrap_or_default())
            .at(diagnostic.place.as_ref())
    }

    fn of_finding(finding: &'s Finding, has_baseline: bool) -> Self {
        let topic = if has_baseline && finding.since.is_none() { Topic::NewDrift } else { Topic::Drift };
        let card = Self::new(topic, "!", &finding.address, finding.headline()).with("", finding.outlook());
        Self { age: has_baseline.then(|| finding.age()), diff: filled(&finding.diff), ..card }
    }

    fn of_earlier(topic: Topic, symbol: &'static str, earlier: &'s Earlier) -> Self {
        Self::new(topic, symbol, &earlier.address, earlier.headline())
    }

    fn of_deferred(block: &'s Deferred) -> Self {
        if let Some(blocker) = &block.waits_for {
            return Self::new(Topic::Deferred, "?", &block.address, format!("waits for {blocker}"));
        }
        let why = &block.why;
        let chain = why.chain.iter().map(|hop| [hop.address.clone(), file_and_line(&hop.place), text::hop_remark(hop)]);
        Self { chain: chain.collect(), ..Self::new(Topic::Deferred, "?", "", text::deferred_title(block)) }
            .at(Some(&block.place))
            .with("born in", why.origins.join(", "))
            .with("apply first", text::targets(why))
            .with("or rewrite", why.rewrite.as_ref().map_or("", |rewrite| &rewrite.advice))
    }

    fn of_entry(entry: &'s Entry) -> Self {
        let card = Self::new(Topic::Change, entry.subject.symbol(), &entry.address, &entry.headline);
        Self { diff: filled(&entry.diff), ..card }
    }
}

fn filled(diff: &Diff) -> Option<&Diff> {
    diff.lines().next().map(|_| diff)
}

fn file_and_line(place: &Place) -> String {
    format!("{}:{}", place.filename, place.start.line)
}
