//! A diagnostic whose place is not resolved yet, since most of a failing block's thousand instances are never shown.

use std::borrow::Cow;

use crate::address::InstanceAddress;
use crate::diagnostic::{Code, Diagnostic, EvalError, Severity};
use crate::graph::{Graph, SiteId};
use crate::ir::Span;
use crate::job::Locate;
use crate::provider::ProviderDiagnostic;

#[derive(Clone, Copy, Debug)]
pub(crate) enum At<'a> {
    Span(SiteId, Span),
    /// In a variables file.
    Given(&'a dyn Locate),
    Nowhere,
}

#[derive(Clone, Debug)]
pub(crate) struct RawDiagnostic<'a> {
    pub severity: Severity,
    pub at: At<'a>,
    pub code: Code,
    pub summary: Cow<'static, str>,
    pub detail: String,
    pub address: Option<InstanceAddress<'a>>,
}

impl<'a> RawDiagnostic<'a> {
    pub fn error(at: At<'a>, code: Code, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            at,
            code,
            summary: code.summary().into(),
            detail: detail.into(),
            address: None,
        }
    }

    pub fn warning(at: At<'a>, code: Code, detail: impl Into<String>) -> Self {
        Self::error(at, code, detail).with_severity(Severity::Warning)
    }

    pub fn of_error(at: At<'a>, error: &EvalError) -> Self {
        Self::error(at, error.code(), error.detail())
    }

    pub fn of_provider(at: At<'a>, said: ProviderDiagnostic<'_>) -> Self {
        Self { summary: said.summary.into(), ..Self::error(at, said.code, said.detail) }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn about(self, address: InstanceAddress<'a>) -> Self {
        Self { address: Some(address), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn resolve(self, graph: &Graph<'a>) -> Diagnostic {
        let place = match self.at {
            At::Span(site, span) => Some(graph.sites[site].tree.place(span)),
            At::Given(given) => Some(given.place()),
            At::Nowhere => None,
        };
        let address = self.address.map(|address| address.to_string());
        let summary = self.summary.into_owned();
        Diagnostic { severity: self.severity, place, summary, detail: self.detail, address, code: self.code }
    }
}
