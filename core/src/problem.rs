//! A diagnostic whose place is not resolved yet, since most of a failing block's thousand instances are never shown.

use std::borrow::Cow;

use crate::address::InstanceAddress;
use crate::diagnostic::{Diagnostic, Fault, Severity};
use crate::graph::{Graph, SiteId};
use crate::ir::Span;
use crate::job::Locate;

#[derive(Clone, Copy, Debug)]
pub(crate) enum At<'a> {
    Span(SiteId, Span),
    /// In a variables file.
    Given(&'a dyn Locate),
    Nowhere,
}

#[derive(Clone, Debug)]
pub(crate) struct Problem<'a> {
    pub severity: Severity,
    pub at: At<'a>,
    pub summary: Cow<'static, str>,
    pub detail: String,
    pub address: Option<InstanceAddress<'a>>,
}

impl<'a> Problem<'a> {
    pub fn error(at: At<'a>, summary: impl Into<Cow<'static, str>>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Error, at, summary: summary.into(), detail: detail.into(), address: None }
    }

    pub fn warning(at: At<'a>, summary: impl Into<Cow<'static, str>>, detail: impl Into<String>) -> Self {
        Self::error(at, summary, detail).with_severity(Severity::Warning)
    }

    pub fn of_fault(at: At<'a>, fault: &Fault) -> Self {
        Self::error(at, fault.summary(), fault.detail())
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
        Diagnostic { severity: self.severity, place, summary: self.summary.into_owned(), detail: self.detail, address }
    }
}
