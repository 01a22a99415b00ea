//! What went wrong, and where.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::ir::{SourceFile, Span};

/// Why an operation on values failed. Whoever knows the place turns it into a [`Diagnostic`].
///
/// Boxed, so that a `Result<Value, Fault>` is no larger than a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<FaultParts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct FaultParts {
    summary: &'static str,
    detail: Cow<'static, str>,
    operand: Option<usize>,
    is_limit: bool,
}

impl Fault {
    /// `detail` is a full sentence, and never quotes a sensitive value.
    #[cold]
    pub fn new(summary: &'static str, detail: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(FaultParts { summary, detail: detail.into(), operand: None, is_limit: false }))
    }

    pub(crate) fn of_limit(summary: &'static str, detail: String) -> Self {
        let mut fault = Self::new(summary, detail);
        fault.0.is_limit = true;
        fault
    }

    /// Whether one of tfwave's limits was passed. Such a fault quotes no value, and is passed on as it is.
    pub(crate) fn is_limit(&self) -> bool {
        self.0.is_limit
    }

    /// What `reword` makes of this fault, unless it is a limit's.
    pub(crate) fn or_reworded(self, reword: impl FnOnce(&Self) -> Self) -> Self {
        if self.is_limit() { self } else { reword(&self) }
    }

    /// Blames one operand or argument, so that the diagnostic points at it alone.
    pub fn at_operand(mut self, index: usize) -> Self {
        self.0.operand = Some(index);
        self
    }

    pub fn summary(&self) -> &'static str {
        self.0.summary
    }

    pub fn detail(&self) -> &str {
        &self.0.detail
    }

    /// Whether the detail is a literal, which cannot quote a value.
    pub(crate) fn has_fixed_detail(&self) -> bool {
        matches!(self.0.detail, Cow::Borrowed(_))
    }

    pub fn operand(&self) -> Option<usize> {
        self.0.operand
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// A message for the user. It owns its text, so it outlives the cohort that raised it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub place: Option<Place>,
    pub summary: String,
    pub detail: String,
    /// The instance that was being planned, if any.
    pub address: Option<String>,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Error, place: None, summary: summary.into(), detail: detail.into(), address: None }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(summary, detail) }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A range of source text, resolved for people to read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// Relative to the root.
    pub filename: String,
    pub start: Position,
    pub end: Position,
    /// The whole line on which the range starts. Empty for text that may hold secrets, such as a variables file.
    pub line_text: String,
}

/// Lines and columns count from 1, and bytes from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub byte: u32,
}

impl Place {
    /// Resolves `span` in `file`, which lies in `folder` as seen from the root (`.` for the root itself).
    pub fn new(folder: &str, file: &SourceFile<'_>, span: Span) -> Self {
        let locate = |byte: u32| {
            let before = &file.text[..file.text.floor_char_boundary(byte as usize)];
            let line_start = memchr::memrchr(b'\n', before.as_bytes()).map_or(0, |newline| newline + 1);
            let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() as u32 + 1;
            (line_start, Position { line, column: before[line_start..].chars().count() as u32 + 1, byte })
        };
        let (line_start, start) = locate(span.start);
        Self {
            filename: if folder == "." { file.name.to_owned() } else { format!("{folder}/{}", file.name) },
            start,
            end: locate(span.end).1,
            line_text: file.text[line_start..].lines().next().unwrap_or_default().to_owned(),
        }
    }
}
