//! Everything that is told of a root, in one shape, for the formats that lay it out in boxes.

use std::borrow::Cow;

use serde::Serialize;
use tfwave_core::diagnostic::{Diagnostic, Place};
use tfwave_core::outcome::Deferred;
use tfwave_loader::{Affected, Route};
use tfwave_run::Kind;
use tfwave_run::summary::{Diff, Earlier, Entry, Finding, NextApply, PolicyLevel, PolicyResult, Report, Summary};

use super::edits::address::starred;
use super::{deferral, long_lines};

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// It sums up other topics, so a root has no card on it.
    Loss,
    Error,
    Denied,
    NoState,
    Chosen,
    NewDrift,
    Drift,
    Deferred,
    Change,
    Unchecked,
    Resolved,
    PolicyWarning,
    Warning,
    Instance,
}

/// It does not name its root, so roots can share one. Its text is still the user's own.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Card<'s> {
    pub topic: Topic,
    pub symbol: &'static str,
    /// With `headline`, it makes a sentence.
    pub address: Cow<'s, str>,
    pub headline: Cow<'s, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Cow<'s, Diff>>,
    /// Each hop's address, place and remark.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<[String; 3]>,
    /// Labelled remarks. The one with no label is prose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(&'static str, String)>,
    /// How many items it stands for, over all its roots.
    #[serde(skip)]
    pub count: usize,
    /// Whether those items have values that it does not show.
    #[serde(skip)]
    pub is_abridged: bool,
    /// Whether its remark warns of the loss of an object.
    #[serde(skip)]
    pub is_harmful: bool,
}

impl Topic {
    pub const ALL: [Self; 14] = {
        use Topic::*;
        [
            Loss,
            Error,
            Denied,
            NoState,
            Chosen,
            NewDrift,
            Drift,
            Deferred,
            Change,
            Unchecked,
            Resolved,
            PolicyWarning,
            Warning,
            Instance,
        ]
    };

    pub fn of_finding(report: &Report, finding: &Finding) -> Self {
        if report.baseline.is_some() && finding.since.is_none() { Topic::NewDrift } else { Topic::Drift }
    }

    pub fn heading(self, report: &Report) -> &'static str {
        match self {
            Topic::Loss if report.kind == Kind::Drift => "Destroyed or replaced by the next apply",
            Topic::Loss => "Destroyed or replaced",
            Topic::Error => "Errors",
            Topic::Denied => "Denied by policy",
            Topic::Chosen => "Why these roots were chosen",
            Topic::PolicyWarning => "Policy warnings",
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
    Topic::ALL.into_iter().flat_map(|topic| on(report, summary, topic)).collect()
}

pub fn on<'s>(report: &Report, summary: &'s Summary, topic: Topic) -> Vec<Card<'s>> {
    let drift = summary.drift.iter();
    match topic {
        Topic::Loss => Vec::new(),
        Topic::Error | Topic::Warning => {
            let belongs = |each: &&Diagnostic| {
                each.is_error() == (topic == Topic::Error) && !deferral::is_deferral(summary, each)
            };
            summary.diagnostics.iter().filter(belongs).map(Card::of_diagnostic).collect()
        }
        Topic::Denied | Topic::PolicyWarning => {
            summary.policy.iter().map(Card::of_policy).filter(|card| card.topic == topic).collect()
        }
        Topic::NoState => Vec::from_iter(summary.missing_state().map(|at| Card::new(topic, "?", at, "holds no state"))),
        Topic::Chosen => {
            let mut reasons: Vec<_> = summary.affected.iter().map(reason).collect();
            reasons.sort_unstable();
            reasons.dedup();
            reasons.into_iter().map(|reason| Card::new(topic, "·", "", reason)).collect()
        }
        Topic::NewDrift | Topic::Drift => {
            let findings = summary.findings().iter().filter(|finding| Topic::of_finding(report, finding) == topic);
            findings.map(|finding| Card::of_finding(report, finding)).collect()
        }
        Topic::Deferred => summary.deferred.iter().map(Card::of_deferred).collect(),
        Topic::Change => summary.entries.iter().map(Card::of_entry).collect(),
        Topic::Unchecked => drift.flat_map(|it| &it.unchecked).map(|it| Card::of_earlier(topic, "?", it)).collect(),
        Topic::Resolved => drift.flat_map(|it| &it.resolved).map(|it| Card::of_earlier(topic, "=", it)).collect(),
        Topic::Instance => summary.instances.iter().map(|address| Card::new(topic, "+", &**address, "")).collect(),
    }
}

/// A changed instance stands for its whole block, so that roots with the same edit have the same reason.
fn reason(affected: &Affected) -> String {
    let reason = affected.to_string();
    if affected.route == Route::Change { starred(&reason) } else { reason }
}

impl<'s> Card<'s> {
    pub fn new(
        topic: Topic,
        symbol: &'static str,
        address: impl Into<Cow<'s, str>>,
        headline: impl Into<Cow<'s, str>>,
    ) -> Self {
        Self {
            topic,
            symbol,
            address: address.into(),
            headline: headline.into(),
            age: None,
            diff: None,
            chain: Vec::new(),
            facts: Vec::new(),
            count: 1,
            is_abridged: false,
            is_harmful: false,
        }
    }

    /// The clause that ends the sentence of continuing drift.
    pub fn first_reported(&self) -> String {
        let age = self.age.as_ref().filter(|_| self.topic != Topic::NewDrift);
        age.map(|age| format!(", reported {age}")).unwrap_or_default()
    }

    /// Adds a remark, unless it is empty.
    pub fn with(mut self, label: &'static str, text: impl Into<String>) -> Self {
        self.facts.extend(Some((label, text.into())).filter(|(_, text)| !text.is_empty()));
        self
    }

    fn at(self, place: Option<&Place>) -> Self {
        let Some(place) = place else { return self };
        self.with("at", file_and_line(place)).with("source", place.line_text.trim())
    }

    fn of_diagnostic(diagnostic: &'s Diagnostic) -> Self {
        let (topic, symbol) = if diagnostic.is_error() { (Topic::Error, "x") } else { (Topic::Warning, "!") };
        Self::new(topic, symbol, "", &*diagnostic.summary)
            .with("", &diagnostic.detail)
            .with("with", diagnostic.address.clone().unwrap_or_default())
            .at(diagnostic.place.as_ref())
    }

    fn of_policy(result: &'s PolicyResult) -> Self {
        let card = match result.level {
            PolicyLevel::Deny => Self::new(Topic::Denied, "x", "", &*result.message),
            PolicyLevel::Warn => Self::new(Topic::PolicyWarning, "!", "", &*result.message),
        };
        // A rule that is only called `deny` or `warn` has no name worth telling.
        card.with("rule", if result.rule.contains('_') { &result.rule } else { "" })
    }

    pub fn of_finding(report: &Report, finding: &'s Finding) -> Self {
        let card = Self::new(Topic::of_finding(report, finding), "!", &*finding.address, finding.headline());
        Self {
            age: report.baseline.as_ref().map(|_| finding.age()),
            diff: filled(&finding.diff),
            is_harmful: matches!(finding.next_apply, NextApply::Replace | NextApply::Destroy),
            ..card.with("", finding.outlook())
        }
    }

    fn of_earlier(topic: Topic, symbol: &'static str, earlier: &'s Earlier) -> Self {
        Self::new(topic, symbol, &*earlier.address, earlier.headline())
    }

    fn of_deferred(block: &'s Deferred) -> Self {
        if let Some(blocker) = &block.waits_for {
            return Self::new(Topic::Deferred, "?", &*block.address, format!("waits for {blocker}"));
        }
        let why = &block.why;
        let chain =
            why.chain.iter().map(|hop| [hop.address.clone(), file_and_line(&hop.place), deferral::hop_remark(hop)]);
        Self { chain: chain.collect(), ..Self::new(Topic::Deferred, "?", "", deferral::title(block)) }
            .at(Some(&block.place))
            .with("born in", why.origins.join(", "))
            .with("apply first", deferral::targets(why))
            .with("or rewrite", why.rewrite.as_ref().map_or("", |rewrite| &rewrite.advice))
    }

    pub fn of_entry(entry: &'s Entry) -> Self {
        let card = Self::new(Topic::Change, entry.subject.symbol(), &*entry.address, &*entry.headline);
        Self { diff: filled(&entry.diff), ..card }
    }
}

fn filled(diff: &Diff) -> Option<Cow<'_, Diff>> {
    diff.lines().next().map(|_| long_lines::marked(Cow::Borrowed(diff)))
}

fn file_and_line(place: &Place) -> String {
    format!("{}:{}", place.filename, place.start.line)
}
