//! HCL's native and JSON syntax.
//!
//! The parsers read bytes straight into a tree in the caller's arena, and stop at the first error.
//! They know nothing of Terraform's blocks: what a name means is for [`crate::lower`] to say.

mod body;
mod expression;
pub mod json;
mod scanner;
mod template;
mod tree;

pub use bumpalo::Bump;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{FileId, Span};
use tfwave_core::limits::{Limit, Limits};

use scanner::Parser;
pub use scanner::is_identifier;
pub use tree::*;

/// The size of the largest text, which keeps every offset and id within 32 bits.
const MAX_BYTES: usize = 1 << 30;

/// Something wrong at a place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceError {
    pub span: Span,
    pub code: Code,
    pub detail: String,
}

impl SourceError {
    #[cold]
    pub fn new(span: Span, code: Code, detail: impl Into<String>) -> Box<Self> {
        Box::new(Self { span, code, detail: detail.into() })
    }
}

pub type Parsed<T> = Result<T, Box<SourceError>>;

/// Text to parse, and where it lies.
#[derive(Clone, Copy, Debug)]
pub struct Source<'s> {
    pub text: &'s str,
    pub file: FileId,
    /// The offset of `text` in the file. Not zero for the contents of a JSON string.
    pub offset: u32,
    /// How deeply blocks, brackets and templates may nest. It bounds the stack of every pass over a tree.
    pub nesting: usize,
}

impl<'s> Source<'s> {
    pub fn file(file: FileId, text: &'s str, limits: &Limits) -> Self {
        Self { text, file, offset: 0, nesting: limits[Limit::Nesting] }
    }

    /// The decoded `text` of the JSON string at `span`. After an escape, places in it are a little to the left.
    pub(crate) fn json_string(text: &'s str, span: Span, limits: &Limits) -> Self {
        Self { offset: span.start + 1, ..Self::file(span.file, text, limits) }
    }
}

/// Parses a file in the native syntax.
pub fn parse_body<'s>(bump: &'s Bump, source: Source<'s>) -> Parsed<Body<'s>> {
    Parser::new(bump, source)?.file()
}

/// Parses text that is one expression.
pub(crate) fn parse_expression<'s>(bump: &'s Bump, source: Source<'s>) -> Parsed<Expr<'s>> {
    Parser::new(bump, source)?.whole_expression()
}

/// Parses text that is a template with no quotes around it.
pub(crate) fn parse_template<'s>(bump: &'s Bump, source: Source<'s>) -> Parsed<Expr<'s>> {
    Parser::new(bump, source)?.bare_template()
}
