//! What went wrong, and where.

mod code;

use std::borrow::Cow;

use serde::de::{IntoDeserializer, value};
use serde::{Deserialize, Serialize};

pub use code::Code;

use crate::ir::{SourceFile, Span};

/// Why an operation on values failed. Whoever knows the place turns it into a [`Diagnostic`].
///
/// Boxed, so that a `Result<Value, EvalError>` is no larger than a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvalError(Box<EvalErrorParts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct EvalErrorParts {
    code: Code,
    detail: Cow<'static, str>,
    operand: Option<usize>,
    is_limit: bool,
}

impl EvalError {
    /// `detail` is a full sentence, and never quotes a sensitive value.
    #[cold]
    pub fn new(code: Code, detail: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(EvalErrorParts { code, detail: detail.into(), operand: None, is_limit: false }))
    }

    pub(crate) fn of_limit(code: Code, detail: String) -> Self {
        let mut error = Self::new(code, detail);
        error.0.is_limit = true;
        error
    }

    /// Whether one of tfwave's limits was passed. Such an error quotes no value, and is passed on as it is.
    pub(crate) fn is_limit(&self) -> bool {
        self.0.is_limit
    }

    /// What `reword` makes of this error, unless it is a limit's.
    pub(crate) fn or_reworded(self, reword: impl FnOnce(&Self) -> Self) -> Self {
        if self.is_limit() { self } else { reword(&self) }
    }

    /// Blames one operand or argument, so that the diagnostic points at it alone.
    pub fn at_operand(mut self, index: usize) -> Self {
        self.0.operand = Some(index);
        self
    }

    pub fn summary(&self) -> &'static str {
        self.0.code.summary()
    }

    pub fn code(&self) -> Code {
        self.0.code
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
#[serde(from = "SavedDiagnostic")]
pub struct Diagnostic {
    pub severity: Severity,
    pub place: Option<Place>,
    pub summary: String,
    pub detail: String,
    /// The instance that was being planned, if any.
    pub address: Option<String>,
    pub code: Code,
}

/// A diagnostic in a saved sweep. The first release saved no codes, and a later one may have more of them.
#[derive(Deserialize)]
struct SavedDiagnostic {
    severity: Severity,
    place: Option<Place>,
    summary: String,
    detail: String,
    address: Option<String>,
    code: Option<String>,
}

impl From<SavedDiagnostic> for Diagnostic {
    fn from(SavedDiagnostic { severity, place, summary, detail, address, code }: SavedDiagnostic) -> Self {
        let parse = |name: String| Code::deserialize(name.into_deserializer()).map_err(|_: value::Error| ()).ok();
        let code = code.and_then(parse).unwrap_or_else(|| Code::of_saved_summary(&summary));
        Self { severity, place, summary, detail, address, code }
    }
}

impl Diagnostic {
    pub fn error(code: Code, detail: impl Into<String>) -> Self {
        let summary = code.summary().to_owned();
        Self { severity: Severity::Error, place: None, summary, detail: detail.into(), address: None, code }
    }

    pub fn warning(code: Code, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, detail) }
    }

    /// Replaces the code's own summary with a more exact one.
    pub fn with_summary(self, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..self }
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
    /// The whole line on which the range starts. Empty for text that may hold secrets, such as a variables file,
    /// and for a very long line.
    pub line_text: String,
}

/// Lines and columns count from 1, and bytes from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub byte: u32,
}

/// Each place copies its line, and minified JSON can put thousands of places on one.
const LONGEST_QUOTED_LINE: usize = 32 * 1024;
const BYTES_BETWEEN_MILESTONES: usize = 8 * 1024;

impl Position {
    const START: Self = Self { line: 1, column: 1, byte: 0 };

    /// Evenly spaced positions in `text`, from which any other is quick to find.
    pub(crate) fn milestones(text: &str) -> impl ExactSizeIterator<Item = Self> {
        let mut last = Self::START;
        (BYTES_BETWEEN_MILESTONES..text.len()).step_by(BYTES_BETWEEN_MILESTONES).map(move |byte| {
            last = last.advance(text, text.floor_char_boundary(byte) as u32);
            last
        })
    }

    fn advance(self, text: &str, byte: u32) -> Self {
        let passed = &text[self.byte as usize..text.floor_char_boundary(byte as usize)];
        let line = self.line + memchr::memchr_iter(b'\n', passed.as_bytes()).count() as u32;
        let (column, rest) = passed.rsplit_once('\n').map_or((self.column, passed), |(_, last_line)| (1, last_line));
        Self { line, column: column + rest.chars().count() as u32, byte }
    }
}

impl Place {
    /// Resolves `span` in `file`, which lies in `folder` as seen from the root (`.` for the root itself).
    pub fn new(folder: &str, file: &SourceFile<'_>, span: Span) -> Self {
        Self::by_milestones(folder, file, &[], span)
    }

    pub(crate) fn by_milestones(folder: &str, file: &SourceFile<'_>, milestones: &[Position], span: Span) -> Self {
        let [start, end] = [span.start, span.end].map(|byte| {
            let passed = &milestones[..milestones.partition_point(|milestone| milestone.byte <= byte)];
            passed.last().unwrap_or(&Position::START).advance(file.text, byte)
        });
        Self {
            filename: if folder == "." { file.name.to_owned() } else { format!("{folder}/{}", file.name) },
            start,
            end,
            line_text: quotable_line(file.text, span.start as usize).unwrap_or_default().to_owned(),
        }
    }
}

fn quotable_line(text: &str, byte: usize) -> Option<&str> {
    let (before, after) = text.split_at(text.floor_char_boundary(byte));
    // A line that runs past either window is too long.
    let near_before = &before[before.floor_char_boundary(before.len().saturating_sub(LONGEST_QUOTED_LINE))..];
    let near_after = &after[..after.ceil_char_boundary(LONGEST_QUOTED_LINE)];
    let [left, right] = [near_before.rsplit('\n').next()?, near_after.split('\n').next()?].map(str::len);
    (left + right < LONGEST_QUOTED_LINE).then(|| text[before.len() - left..].lines().next())?
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::id::Id;
    use crate::ir::FileId;

    #[test]
    fn a_place_has_the_line_and_column_that_counting_gives() {
        let mut rng = Rng::with_seed(1);
        let mut line = |length| (0..length).map(|_| ["a", "é", "🌊"][rng.usize(..3)]).collect::<String>();
        let lines = [0, 5, 9_000, 0, 40, 14_000, 30_000, 1, 70].map(&mut line);
        let file = SourceFile { name: "main.tf", text: &lines.join("\r\n") };
        let milestones: Vec<_> = Position::milestones(file.text).collect();
        let mut line_start = 0;
        for (line, text) in (1..).zip(&lines) {
            let quoted = if text.len() + 1 < LONGEST_QUOTED_LINE { text } else { "" };
            for (column, (offset, _)) in (1..).zip(text.char_indices()).step_by(37) {
                let byte = (line_start + offset) as u32;
                let span = Span { file: FileId::new(0), start: byte, end: byte };
                let place = Place::by_milestones(".", &file, &milestones, span);
                assert_eq!((place.start, place.line_text.as_str()), (Position { line, column, byte }, quoted));
                assert_eq!(place, Place::new(".", &file, span));
            }
            line_start += text.len() + 2;
        }
    }
}
