//! The errors and warnings of one module, and the checks of form that every block shares.

use tfwave_core::diagnostic::{Code, Diagnostic, Place, Severity};
use tfwave_core::id::Id;
use tfwave_core::ir::{SourceFile, Span};

use crate::syntax::{Attribute, Block, Expr, Name, Parsed, SourceError, is_identifier};

/// Placing a message reads its file, and nobody reads more messages than this.
const MOST_SHOWN: usize = 100;

#[derive(Default)]
pub struct Report {
    pub errors: Vec<SourceError>,
    warnings: Vec<SourceError>,
}

pub fn diagnose(file: &SourceFile<'_>, error: SourceError) -> Diagnostic {
    Diagnostic::error(error.code, error.detail).at(Place::new(".", file, error.span))
}

impl Report {
    #[cold]
    pub fn error(&mut self, span: Span, code: Code, detail: impl Into<String>) {
        self.errors.push(SourceError { span, code, detail: detail.into() });
    }

    #[cold]
    pub fn warning(&mut self, span: Span, code: Code, detail: impl Into<String>) {
        self.warnings.push(SourceError { span, code, detail: detail.into() });
    }

    /// Records a failure as an error.
    pub fn ok<T>(&mut self, result: Parsed<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(*error)).ok()
    }

    /// The errors and then the warnings, each in source order.
    pub fn into_diagnostics(self, files: &[SourceFile<'_>]) -> Vec<Diagnostic> {
        let place = |mut errors: Vec<SourceError>, severity| {
            errors.sort_by_key(|error| error.span);
            errors.dedup();
            let shown = errors.into_iter().take(MOST_SHOWN);
            shown.map(move |error| Diagnostic { severity, ..diagnose(&files[error.span.file.index()], error) })
        };
        place(self.errors, Severity::Error).chain(place(self.warnings, Severity::Warning)).collect()
    }

    /// Refuses whatever else `block` holds.
    pub fn allow_only(&mut self, block: &Block<'_>, arguments: &[&str], blocks: &[&str]) {
        for attribute in block.body.attributes.iter().filter(|attribute| !arguments.contains(&attribute.name.text)) {
            self.unknown_argument(block, attribute, arguments, blocks);
        }
        for nested in block.body.blocks.iter().filter(|nested| !blocks.contains(&nested.name.text)) {
            if arguments.contains(&nested.name.text) {
                self.block_for_argument(nested);
            } else {
                let outer = block.name.text;
                let Name { text, span } = nested.name;
                let hint = suggestion(text, blocks.iter().copied());
                self.error(
                    span,
                    Code::UnsupportedBlock,
                    format!("This `{outer}` block cannot hold a `{text}` block.{hint}"),
                );
            }
        }
    }

    fn unknown_argument(&mut self, block: &Block<'_>, attribute: &Attribute<'_>, arguments: &[&str], blocks: &[&str]) {
        let Name { text, span } = attribute.name;
        let detail = if blocks.contains(&text) {
            format!("`{text}` is a block. Write it with no `=`.")
        } else {
            let hint = suggestion(text, arguments.iter().copied());
            format!("This `{}` block has no argument `{text}`.{hint}", block.name.text)
        };
        self.error(span, Code::UnsupportedArgument, detail);
    }

    /// Terraform 0.11 let a map be written as a block.
    pub fn block_for_argument(&mut self, block: &Block<'_>) {
        let Name { text, span } = block.name;
        let detail = format!("Only an argument can go here. To set a map, write `{text} = {{ ... }}`, with `=`.");
        self.error(span, Code::UnsupportedBlock, detail);
    }

    pub fn required<'s>(&mut self, block: &Block<'s>, argument: &str) -> Option<&'s Expr<'s>> {
        self.ok(required(block, argument))
    }

    pub fn has_labels(&mut self, block: &Block<'_>, count: usize) -> bool {
        self.ok(check_labels(block, count)).is_some()
    }

    /// The blocks called `name` in `outer`, which take no labels.
    pub fn unlabelled<'s>(
        &mut self,
        outer: &Block<'s>,
        name: &'static str,
    ) -> impl Iterator<Item = &'s Block<'s>> + use<'s> {
        for block in outer.body.blocks_named(name) {
            self.has_labels(block, 0);
        }
        outer.body.blocks_named(name)
    }

    /// The block called `name` in `outer`, of which there may be only one.
    pub fn single<'s>(&mut self, outer: &Block<'s>, name: &'static str) -> Option<&'s Block<'s>> {
        let mut blocks = self.unlabelled(outer, name);
        let first = blocks.next();
        for extra in blocks {
            let detail = format!("This `{}` block can hold only one `{name}` block.", outer.name.text);
            self.error(extra.header, Code::DuplicateBlock, detail);
        }
        first
    }

    pub fn check_name(&mut self, name: Name<'_>) {
        if !is_identifier(name.text) {
            let detail = "A name starts with a letter or `_`, and holds only letters, digits, `_` and `-`.";
            self.error(name.span, Code::InvalidName, detail);
        }
    }
}

pub fn required<'s>(block: &Block<'s>, argument: &str) -> Parsed<&'s Expr<'s>> {
    block.body.value(argument).ok_or_else(|| {
        SourceError::new(
            block.header,
            Code::MissingArgument,
            format!("This `{}` block needs `{argument}`.", block.name.text),
        )
    })
}

pub fn check_labels(block: &Block<'_>, count: usize) -> Parsed<()> {
    if block.labels.len() == count {
        return Ok(());
    }
    let wanted = ["no label", "one label, its name", "two labels, its type and its name"][count];
    let span = block.labels.get(count).map_or(block.header, |extra| extra.span);
    Err(SourceError::new(span, Code::WrongNumberOfLabels, format!("This `{}` block takes {wanted}.", block.name.text)))
}

/// A sentence that offers the name nearest to `given`, if one is near.
pub fn suggestion<'n>(given: &str, names: impl Iterator<Item = &'n str>) -> String {
    // Bounded, so that a module full of mistakes is still refused in linear time.
    let candidates = names.take(500).filter(|name| name.len() < 100 && name.len().abs_diff(given.len()) <= 2);
    match candidates.map(|name| (strsim::osa_distance(given, name), name)).min() {
        Some((distance, name)) if distance <= 2 && distance * 2 < given.len() => format!(" Did you mean `{name}`?"),
        _ => String::new(),
    }
}
