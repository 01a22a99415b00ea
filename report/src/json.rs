//! The JSON line of each root.

mod diff;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IntoInnerError, Write};

use serde::{Serialize, Serializer};
use tfwave_core::address::InstanceAddress;
use tfwave_core::diagnostic::{Code, Diagnostic, Place, Position, Severity};
use tfwave_core::job::Goal;
use tfwave_core::outcome::{Action, Deferred, ExplainedValue, Explanation, Hop};
use tfwave_core::value::Value;
use tfwave_loader::{Affected, Root};
use tfwave_run::apply::{Applied, Done, Words};
use tfwave_run::summary::{Attribute, Finding, NextApply, Redacted, Report, StateNote, Summary};
use tfwave_run::{Delivery, FinishedRoot, Listed, Merged, Part, Prepared, RootKey, Status};
use tfwave_run::{Link, LinkKind};

pub use diff::write_diff;

pub(crate) const FORMAT_VERSION: &str = "1.0";

/// The lines of `tfwave roots`.
pub fn write_roots(out: &mut dyn Write, roots: &[Listed<'_>]) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    for Listed { root, is_guessed, links, diagnostics } in roots {
        start_line(out, &root.name, &root.workspace)?;
        field(out, "reason", root.reason.key())?;
        field(out, "guessed", is_guessed)?;
        field(out, "owners", &root.owners)?;
        field(out, "links", Each(links.iter().map(LinkJson::new)))?;
        write_affected(out, &root.affected)?;
        field(out, "diagnostics", Each(diagnostics.iter().map(DiagnosticJson::new)))?;
        out.write_all(b"}\n")?;
    }
    out.flush()
}

#[derive(Serialize)]
struct LinkJson<'a> {
    root: &'a str,
    workspace: &'a str,
    kind: LinkKind,
    through: &'a str,
    certain: bool,
}

impl<'a> LinkJson<'a> {
    fn new((link, upstream): &(&'a Link, &'a Root)) -> Self {
        Self {
            root: &upstream.name,
            workspace: &upstream.workspace,
            kind: link.kind,
            through: &link.through,
            certain: link.is_certain,
        }
    }
}

/// Only a root that `--affected` or `--changed` chose has the field.
fn write_affected(out: &mut dyn Write, reasons: &[Affected]) -> io::Result<()> {
    if reasons.is_empty() { Ok(()) } else { field(out, "affected", reasons) }
}

fn write_pending(out: &mut dyn Write, addresses: &[String]) -> io::Result<()> {
    if addresses.is_empty() { Ok(()) } else { field(out, "already_pending", addresses) }
}

/// The lines of `tfwave init`.
pub fn write_prepared(out: &mut dyn Write, roots: &[Prepared<'_>]) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    for Prepared { root, providers, errors } in roots {
        start_line(out, &root.name, &root.workspace)?;
        field(out, "status", if errors.is_empty() { "ready" } else { "error" })?;
        field(out, "diagnostics", Each(errors.iter().map(DiagnosticJson::new)))?;
        let providers =
            providers.iter().map(|each| ProviderJson { source: &each.source, version: each.version.to_string() });
        field(out, "providers", Each(providers))?;
        out.write_all(b"}\n")?;
    }
    out.flush()
}

#[derive(Serialize)]
struct ProviderJson<'a> {
    source: &'a str,
    version: String,
}

/// The lines of `tfwave apply`.
pub fn write_applied(out: &mut dyn Write, roots: &BTreeMap<RootKey, Applied>) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    for (key, Applied { status, diagnostics, done, deferred, .. }) in roots {
        start_line(out, key.name(), key.workspace())?;
        field(out, "status", status.name())?;
        field(out, "diagnostics", Each(diagnostics.iter().map(DiagnosticJson::new)))?;
        field(out, "deferred", Each(deferred.iter().map(DeferredJson::new)))?;
        field(out, "done", Each(done.iter().map(DoneJson::new)))?;
        out.write_all(b"}\n")?;
    }
    out.flush()
}

#[derive(Serialize)]
struct DoneJson<'a> {
    address: &'a str,
    action: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<&'a str>,
}

impl<'a> DoneJson<'a> {
    fn new(done: &'a Done) -> Self {
        Self { address: &done.address, action: Words::of(done.verb).name, deposed: done.deposed.as_deref() }
    }
}

/// The line of a root that has just finished.
pub fn write_delivery(Delivery { finished, summary, lines }: Delivery<'_, '_>) -> io::Result<()> {
    match summary {
        Some(summary) => write_summary(lines, &summary, finished.plan_document()),
        None => write_result(lines, finished),
    }
}

/// The lines of a saved sweep, whose plans are copied from its files.
pub fn write_saved(out: &mut dyn Write, report: &Report, saved: &Merged) -> io::Result<()> {
    let out = &mut BufWriter::with_capacity(256 << 10, out);
    for summary in &report.summaries {
        let plan = if summary.status == Status::Error { None } else { saved.part(summary, Part::Plan)? };
        let copy = plan.map(|mut plan| move |out: &mut dyn Write| io::copy(&mut plan, out).map(drop));
        write_summary(out, summary, copy)?;
    }
    out.flush()
}

/// The line of `expand`, `plan` or `explain`.
fn write_result(out: &mut dyn Write, result: &FinishedRoot<'_, '_>) -> io::Result<()> {
    let FinishedRoot { root, status, outcome, options, .. } = *result;
    start_line(out, &root.name, &root.workspace)?;
    write_verdict(out, status, &outcome.diagnostics, &outcome.deferred)?;
    field(out, "owners", &root.owners)?;
    write_affected(out, &root.affected)?;
    write_pending(out, &result.already_pending())?;
    if let Some(state) = result.state {
        field(out, "state", StateNote::of(state))?;
    }
    if options.explain.is_some() {
        let values = outcome.explained.iter().flat_map(|explained| &explained.values);
        field(out, "explained", Each(values.map(ExplainedJson::new)))?;
    } else if options.goal == Goal::Expand {
        field(out, "instances", Each(outcome.instances.iter().map(InstanceAddress::text)))?;
    } else if let Some(write_plan) = result.plan_document() {
        out.write_all(br#","plan":"#)?;
        write_plan(out)?;
    }
    out.write_all(b"}\n")
}

/// The line of `drift`, of a saved root, or of one that policies were run on.
fn write_summary(
    out: &mut dyn Write,
    summary: &Summary,
    plan: Option<impl FnOnce(&mut dyn Write) -> io::Result<()>>,
) -> io::Result<()> {
    start_line(out, &summary.root, &summary.workspace)?;
    write_verdict(out, summary.status, &summary.diagnostics, &summary.deferred)?;
    field(out, "owners", &summary.owners)?;
    write_affected(out, &summary.affected)?;
    write_pending(out, &summary.already_pending)?;
    if let Some(state) = &summary.state {
        field(out, "state", state)?;
    }
    if !summary.policy.is_empty() {
        field(out, "policy", &summary.policy)?;
    }
    if let Some(drift) = &summary.drift {
        field(out, "drift", Each(drift.findings.iter().map(FindingJson::new)))?;
        field(out, "ignored", drift.ignored)?;
        field(out, "resolved", &drift.resolved)?;
        field(out, "unchecked", &drift.unchecked)?;
    }
    if let Some(write_plan) = plan.filter(|_| summary.status != Status::Error) {
        out.write_all(br#","plan":"#)?;
        write_plan(out)?;
    }
    out.write_all(b"}\n")
}

#[derive(Serialize)]
struct FindingJson<'a> {
    address: &'a str,
    action: Action,
    paths: Vec<&'a str>,
    new: bool,
    since: Option<&'a str>,
    next_apply: NextApply,
    attributes: &'a [Attribute],
}

impl<'a> FindingJson<'a> {
    fn new(finding: &'a Finding) -> Self {
        let Finding { address, action, attributes, next_apply, since, .. } = finding;
        let paths = finding.paths().collect();
        let since = since.as_deref();
        Self { address, action: *action, paths, new: since.is_none(), since, next_apply: *next_apply, attributes }
    }
}

fn start_line(out: &mut dyn Write, root: &str, workspace: &str) -> io::Result<()> {
    write!(out, r#"{{"format_version":"{FORMAT_VERSION}""#)?;
    field(out, "root", root)?;
    field(out, "workspace", workspace)
}

fn write_verdict(
    out: &mut dyn Write,
    status: Status,
    diagnostics: &[Diagnostic],
    deferred: &[Deferred],
) -> io::Result<()> {
    field(out, "status", status.name())?;
    field(out, "diagnostics", Each(diagnostics.iter().map(DiagnosticJson::new)))?;
    field(out, "deferred", Each(deferred.iter().map(DeferredJson::new)))
}

fn field(out: &mut dyn Write, name: &str, value: impl Serialize) -> io::Result<()> {
    // The serialiser writes a token at a time.
    let mut out = BufWriter::with_capacity(1 << 10, out);
    [",\"", name, "\":"].iter().try_for_each(|part| out.write_all(part.as_bytes()))?;
    serde_json::to_writer(&mut out, &value)?;
    out.into_inner().map(drop).map_err(IntoInnerError::into_error)
}

/// An array that is written as it is made.
struct Each<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
struct DiagnosticJson<'a> {
    severity: &'static str,
    code: Code,
    summary: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<RangeJson<'a>>,
}

impl<'a> DiagnosticJson<'a> {
    fn new(diagnostic: &'a Diagnostic) -> Self {
        Self {
            severity: match diagnostic.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
            },
            code: diagnostic.code,
            summary: &diagnostic.summary,
            detail: &diagnostic.detail,
            address: diagnostic.address.as_deref(),
            range: diagnostic.place.as_ref().map(RangeJson::new),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct RangeJson<'a> {
    filename: &'a str,
    #[serde(with = "PositionJson")]
    start: Position,
    #[serde(with = "PositionJson")]
    end: Position,
}

#[derive(Serialize)]
#[serde(remote = "Position")]
struct PositionJson {
    line: u32,
    column: u32,
    byte: u32,
}

impl<'a> RangeJson<'a> {
    pub fn new(place: &'a Place) -> Self {
        Self { filename: &place.filename, start: place.start, end: place.end }
    }
}

#[derive(Serialize)]
struct DeferredJson<'a> {
    address: &'a str,
    argument: Option<&'a str>,
    #[serde(flatten)]
    why: ExplanationJson<'a>,
    range: RangeJson<'a>,
    waits_for: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a str>,
}

impl<'a> DeferredJson<'a> {
    fn new(deferred: &'a Deferred) -> Self {
        Self {
            address: &deferred.address,
            argument: deferred.argument.as_deref(),
            why: ExplanationJson::new(&deferred.why),
            range: RangeJson::new(&deferred.place),
            waits_for: deferred.waits_for.as_deref(),
            detail: deferred.detail.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct ExplanationJson<'a> {
    cause: &'static str,
    origins: &'a [String],
    chain: Vec<HopJson<'a>>,
    unblock: &'a [String],
    rewrite: Option<RewriteJson<'a>>,
}

#[derive(Serialize)]
struct RewriteJson<'a> {
    kind: &'a str,
    advice: &'a str,
}

impl<'a> ExplanationJson<'a> {
    fn new(why: &'a Explanation) -> Self {
        Self {
            cause: why.cause.name(),
            origins: &why.origins,
            chain: why.chain.iter().map(HopJson::new).collect(),
            unblock: &why.unblock,
            rewrite: why.rewrite.as_ref().map(|rewrite| RewriteJson { kind: &rewrite.kind, advice: &rewrite.advice }),
        }
    }
}

#[derive(Serialize)]
struct HopJson<'a> {
    address: &'a str,
    range: RangeJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loses: Option<&'a str>,
}

impl<'a> HopJson<'a> {
    fn new(hop: &'a Hop) -> Self {
        let range = RangeJson::new(&hop.place);
        Self { address: &hop.address, range, through: hop.through.as_deref(), loses: hop.loses.as_deref() }
    }
}

#[derive(Serialize)]
struct ExplainedJson<'a> {
    address: &'a str,
    value: Redacted<'a>,
    unknown: Mask<'a>,
    sensitive: Mask<'a>,
    #[serde(flatten)]
    why: Option<ExplanationJson<'a>>,
}

impl<'a> ExplainedJson<'a> {
    fn new(explained: &'a ExplainedValue<'a>) -> Self {
        let value = explained.value;
        Self {
            address: &explained.address,
            value: Redacted(value),
            unknown: Mask::unknown(value),
            sensitive: Mask::sensitive(value),
            why: explained.why.as_ref().map(ExplanationJson::new),
        }
    }
}

/// A value's shape, with true for each part that passes `test` and false for each other leaf.
pub(crate) struct Mask<'a> {
    value: Value<'a>,
    test: fn(Value<'a>) -> bool,
}

impl<'a> Mask<'a> {
    pub fn unknown(value: Value<'a>) -> Self {
        Self { value, test: |value| !value.is_known() }
    }

    pub fn sensitive(value: Value<'a>) -> Self {
        Self { value, test: |value| !value.marks().is_empty() }
    }
}

impl Serialize for Mask<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Mask { value, test: self.test };
        if let Some(items) = self.value.as_items() {
            serializer.collect_seq(items.iter().copied().map(inner))
        } else if let Some(record) = self.value.as_record() {
            serializer.collect_map(record.entries().map(|(key, value)| (key, inner(value))))
        } else {
            serializer.serialize_bool((self.test)(self.value))
        }
    }
}
