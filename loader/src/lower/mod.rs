//! Lowers Terraform's language to the IR: merges override files, resolves every name, and raises each error
//! that one module shows by itself. The syntax tree lives only while its module is lowered.

mod action;
mod body;
mod call;
mod constant;
mod document;
mod encryption;
mod expression;
mod function;
mod gather;
mod layout;
mod lifecycle;
mod lowerer;
mod merge;
mod provider;
mod provisioner;
mod refactoring;
mod reference;
mod report;
mod resource;
mod settings;
#[cfg(test)]
mod tests;
mod tofu;
mod types;
mod values;

use std::cell::RefCell;
use std::sync::LazyLock;

use bumpalo::Bump;
use memchr::memmem::Finder;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::id::{Id, Table};
use tfwave_core::ir::{Declarations, Dialect, FileId, Module, Snippet, SourceFile, Span};
use tfwave_core::limits::Limits;
use tfwave_core::value::Value;

use crate::syntax::{self, Body, Kind, Parsed, Source, SourceError, json};
pub(crate) use document::document;
pub use document::{Document, Grammar, Section};
pub(crate) use encryption::{encryption_in_file, encryption_in_variable};
use gather::Gathered;
pub(crate) use gather::is_override;
use lowerer::{Lowerer, Scope};
use report::{Report, diagnose};
pub use settings::required_versions;

/// A thread keeps its syntax arena between files, unless a huge one made it grow past this.
const LARGEST_KEPT_ARENA: usize = 8 << 20;

pub struct Lowered<'a> {
    pub module: &'a Module<'a>,
    pub warnings: Vec<Diagnostic>,
}

/// Like `module_in`, for Terraform.
pub fn module<'a>(
    arena: &Arena<'a>,
    files: &[SourceFile<'_>],
    fingerprint: u128,
) -> Result<Lowered<'a>, Vec<Diagnostic>> {
    module_in(Dialect::Terraform, arena, files, fingerprint)
}

/// Lowers the files of one folder, sorted by name. Diagnostics name files without a folder.
pub(crate) fn module_in<'a>(
    dialect: Dialect,
    arena: &Arena<'a>,
    files: &[SourceFile<'_>],
    fingerprint: u128,
) -> Result<Lowered<'a>, Vec<Diagnostic>> {
    with_syntax_arena(|bump| {
        let mut report = Report::default();
        let gathered = Gathered::from_files(bump, files, arena.limits(), &mut report);
        // Whatever is missing from a broken file would be reported as undeclared.
        if !report.errors.is_empty() {
            return Err(report.into_diagnostics(files));
        }
        let mut lowerer = Lowerer::new(arena, bump, &gathered, files.iter().map(|file| file.text.len()).sum());
        lowerer.dialect = dialect;
        lowerer.report = report;
        let declared = lowerer.declarations();
        if !lowerer.report.errors.is_empty() {
            return Err(lowerer.report.into_diagnostics(files));
        }
        let kept = files.iter().map(|file| SourceFile { name: arena.str(file.name), text: arena.str(file.text) });
        let module = Module::new(arena, fingerprint, Table::new(arena.collect(kept)), lowerer.code.finish(), declared);
        Ok(Lowered { module, warnings: lowerer.report.into_diagnostics(files) })
    })
}

/// A module with only the backend of `files`, whatever else is wrong in them. `None` if that cannot be told.
pub(crate) fn backend_alone<'a>(arena: &Arena<'a>, files: &[SourceFile<'_>]) -> Option<&'a Module<'a>> {
    with_syntax_arena(|bump| {
        let mut report = Report::default();
        let gathered = Gathered::from_files(bump, files, arena.limits(), &mut report);
        let mut lowerer = Lowerer::new(arena, bump, &gathered, 0);
        let backend = gathered.backend.and_then(|block| lowerer.named_body(block, Scope::CONSTANT.lazy()));
        let kept = files.iter().map(|file| SourceFile { name: arena.str(file.name), text: arena.str(file.text) });
        let declared = Declarations { backend, ..Declarations::default() };
        (backend.is_some() || report.errors.is_empty())
            .then(|| Module::new(arena, 0, Table::new(arena.collect(kept)), lowerer.code.finish(), declared))
    })
}

/// What discovery needs to know about a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// It has a `backend` or `cloud` block.
    pub has_backend: bool,
    pub has_provider: bool,
    /// The sources of its module calls, where they are literal.
    pub module_sources: Vec<String>,
}

/// Parses a file without lowering it. One that does not parse has an empty outline.
pub fn outline(file: &SourceFile<'_>, limits: &Limits) -> Outline {
    // Most files have none of these words, and need no parsing. JSON can spell a word with escapes.
    static WORDS: LazyLock<[Finder<'_>; 5]> =
        LazyLock::new(|| ["module", "provider", "backend", "cloud", "\\u"].map(Finder::new));
    if !WORDS.iter().any(|word| word.find(file.text.as_bytes()).is_some()) {
        return Outline::default();
    }
    with_syntax_arena(|bump| {
        let body = parse_file(bump, FileId::new(0), file, layout::FILE, limits).unwrap_or_default();
        let mut settings = body.blocks_named("terraform").flat_map(|block| block.body.blocks);
        let sources = body.blocks_named("module").filter_map(|block| match block.body.value("source")?.kind {
            Kind::String(source) | Kind::JsonString(source) => Some(source.to_owned()),
            _ => None,
        });
        Outline {
            has_backend: settings.any(|block| matches!(block.name.text, "backend" | "cloud")),
            has_provider: body.blocks_named("provider").next().is_some(),
            module_sources: sources.collect(),
        }
    })
}

/// Like `template_in`, for Terraform.
#[expect(clippy::result_large_err, reason = "a failure ends the work, and is passed on as it is")]
pub fn template<'a>(arena: &Arena<'a>, text: &str) -> Result<&'a Snippet<'a>, Diagnostic> {
    template_in(Dialect::Terraform, arena, text)
}

/// Lowers the text of `templatefile` or `templatestring`.
#[expect(clippy::result_large_err, reason = "a failure ends the work, and is passed on as it is")]
pub(crate) fn template_in<'a>(dialect: Dialect, arena: &Arena<'a>, text: &str) -> Result<&'a Snippet<'a>, Diagnostic> {
    let lower = |bump: &Bump| {
        let template = syntax::parse_template(bump, Source::file(FileId::new(0), text, arena.limits()))?;
        let nothing = Gathered::default();
        let mut lowerer = Lowerer { dialect, ..Lowerer::new(arena, bump, &nothing, text.len()) };
        let expr = lowerer.within(Scope::TEMPLATE, |lowerer| lowerer.expr(&template));
        if let Some(error) = lowerer.report.errors.into_iter().next() {
            return Err(Box::new(error));
        }
        let inputs = Table::new(arena.slice(&lowerer.inputs.names));
        Ok(arena.alloc(Snippet { text: arena.str(text), code: lowerer.code.finish(), expr, inputs }))
    };
    with_syntax_arena(lower).map_err(|error| diagnose_secret(&SourceFile { name: "template", text }, *error))
}

/// The values in a `.tfvars`, `.tfvars.json` or backend file, sorted by name, each with the span of its expression.
pub fn assignments<'a>(
    arena: &Arena<'a>,
    file: &SourceFile<'_>,
) -> Result<Vec<(&'a str, Value<'a>, Span)>, Vec<Diagnostic>> {
    with_syntax_arena(|bump| {
        let body = parse_values(bump, file, arena.limits()).map_err(|error| vec![diagnose_secret(file, *error)])?;
        let nothing = Gathered::default();
        let mut lowerer = Lowerer::new(arena, bump, &nothing, 0);
        for block in body.blocks {
            match (block.name.text, block.labels) {
                ("variable", [name]) => {
                    let detail = format!("Declare it in a `.tf` file. Here, write `{} = <value>`.", name.text);
                    lowerer.report.error(block.header, Code::VariableDeclaredInValuesFile, detail);
                }
                _ => lowerer.report.block_for_argument(block),
            }
        }
        let values = body.attributes.iter().filter_map(|syntax::Attribute { name, value }| {
            Some((arena.str(name.text), lowerer.constant(value)?, value.span))
        });
        let values = values.collect();
        if lowerer.report.errors.is_empty() {
            return Ok(values);
        }
        Err(lowerer.report.into_diagnostics(&[*file]).into_iter().map(without_source_line).collect())
    })
}

/// The value of an expression that refers to nothing, such as that of a `--var`.
#[expect(clippy::result_large_err, reason = "a failure ends the work, and is passed on as it is")]
pub fn constant<'a>(arena: &Arena<'a>, text: &str) -> Result<Value<'a>, Diagnostic> {
    let evaluate = |bump: &Bump| {
        let expr = syntax::parse_expression(bump, Source::file(FileId::new(0), text, arena.limits()))?;
        Lowerer::new(arena, bump, &Gathered::default(), 0).evaluate(&expr)
    };
    with_syntax_arena(evaluate).map_err(|error| Diagnostic::error(error.code, error.detail))
}

fn parse_file<'s>(
    bump: &'s Bump,
    id: FileId,
    file: &SourceFile<'s>,
    blocks: &[&json::Layout],
    limits: &Limits,
) -> Parsed<Body<'s>> {
    let source = Source::file(id, file.text, limits);
    if file.name.ends_with(".json") {
        json::body(bump, &json::parse(bump, source)?, blocks)
    } else {
        syntax::parse_body(bump, source)
    }
}

/// Unlike a configuration file in JSON, a file of values cannot be a list of objects.
fn parse_values<'s>(bump: &'s Bump, file: &SourceFile<'s>, limits: &Limits) -> Parsed<Body<'s>> {
    let source = Source::file(FileId::new(0), file.text, limits);
    if !file.name.ends_with(".json") {
        return syntax::parse_body(bump, source);
    }
    let root = json::parse(bump, source)?;
    if root.items().is_some() {
        return Err(SourceError::new(
            root.span,
            Code::ExpectedObject,
            "A file of values holds one object, not a list.",
        ));
    }
    json::body(bump, &root, &[])
}

fn diagnose_secret(file: &SourceFile<'_>, error: SourceError) -> Diagnostic {
    without_source_line(diagnose(file, error))
}

/// For text that may hold secrets.
fn without_source_line(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.place.iter_mut().for_each(|place| place.line_text.clear());
    diagnostic
}

fn with_syntax_arena<T>(work: impl FnOnce(&Bump) -> T) -> T {
    thread_local!(static ARENA: RefCell<Bump> = RefCell::default());
    let mut bump = ARENA.take();
    let result = work(&bump);
    if bump.allocated_bytes() <= LARGEST_KEPT_ARENA {
        bump.reset();
        ARENA.set(bump);
    }
    result
}
