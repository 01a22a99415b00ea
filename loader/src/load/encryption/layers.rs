//! One block of the encryption settings, as the root's files and then `TF_ENCRYPTION` each write it.

use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_core::eval::hosted;
use tfwave_core::host::{Files, Syntax};
use tfwave_core::ir::{Expr, Op, Span};
use tfwave_core::value::Value;

use crate::disk::private_place;
use crate::load::constants::Scope;
use crate::lower::{Document, Section};

pub type Checked<T> = Result<T, Box<Diagnostic>>;

/// A block as one source writes it.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub document: &'a Document<'a>,
    pub section: &'a Section<'a>,
}

impl<'a> Layer<'a> {
    /// It shows no source line, which could hold a passphrase.
    pub fn error(self, detail: impl Into<String>) -> Box<Diagnostic> {
        self.error_at(self.section.span, Code::InvalidEncryptionSettings, detail)
    }

    fn error_at(self, span: Span, code: Code, detail: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(code, detail).at(private_place(&self.document.file, span)).into()
    }

    pub fn blocks(self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.section.blocks_named(name).map(move |section| Self { section, ..self })
    }

    /// The nested block of that name and labels.
    pub fn block(self, name: &str, labels: &[&str]) -> Checked<Option<Self>> {
        let mut found = self.blocks(name).filter(|block| block.section.labels == labels);
        let first = found.next();
        found.next().map_or(Ok(first), |again| Err(again.error(format!("This `{name}` block is declared twice."))))
    }

    /// Refuses any other argument or block. Each of `blocks` is a name with its number of labels.
    pub fn allow_only(self, arguments: &[&str], blocks: &[(&str, usize)]) -> Checked<()> {
        if let Some(other) = self.section.attributes.iter().find(|it| !arguments.contains(&it.name)) {
            return Err(self.error(format!("There is no argument `{}` here.", other.name)));
        }
        match self.section.blocks.iter().find(|it| !blocks.contains(&(it.name, it.labels.len()))) {
            Some(section) => {
                let detail = format!("There is no block `{}` with {} labels here.", section.name, section.labels.len());
                Err(Self { section, ..self }.error(detail))
            }
            None => Ok(()),
        }
    }

    pub fn argument(self, scope: &Scope<'_, 'a>, name: &str) -> Checked<Option<Value<'a>>> {
        self.section.attribute(name).map(|attribute| self.evaluate(scope, attribute.value)).transpose()
    }

    /// The arguments and nested blocks, by name.
    pub fn entries(self, scope: &Scope<'_, 'a>) -> Checked<Vec<(&'a str, Value<'a>)>> {
        let arguments = self.section.attributes.iter().map(|it| Ok((it.name, self.evaluate(scope, it.value)?)));
        let blocks = self.section.blocks.iter().map(|section| {
            Ok((section.name, scope.arena().object_from(&mut Self { section, ..self }.entries(scope)?)))
        });
        arguments.chain(blocks).collect()
    }

    fn evaluate(self, scope: &Scope<'_, 'a>, expr: Expr) -> Checked<Value<'a>> {
        let code = &self.document.code;
        let disk = scope.disk().ok_or_else(|| self.error("Only OpenTofu encrypts state."))?;
        let names = Names { document: self.document, scope, disk };
        // Read ahead, or `try` would take a variable that has no value for an error and go on to its fallback.
        for &op in code.ops_of(expr).iter().filter(|op| op.is_read()) {
            hosted::Host::read(&names, op)
                .map_err(|error| self.error_at(code.span(expr), error.code(), error.detail()))?;
        }
        match hosted::evaluate_for(&names, scope.arena(), code, expr, &[]) {
            Ok(value) if !value.holds_unknown() => Ok(scope.arena().unmark_deep(value)),
            Ok(_) => Err(self.error_at(code.span(expr), Code::ValueIsNotConstant, "This is needed before planning.")),
            Err((error, span)) => {
                Err(self.error_at(span, error.code(), "The details are left out, since they could quote a secret."))
            }
        }
    }
}

/// What the names in a document stand for.
struct Names<'n, 's, 'a> {
    document: &'a Document<'a>,
    scope: &'n Scope<'s, 'a>,
    disk: (&'a dyn Files, &'a dyn Syntax),
}

impl<'a> hosted::Host<'a> for Names<'_, '_, 'a> {
    fn read(&self, op: Op) -> Result<Value<'a>, EvalError> {
        let Op::Variable(id) = op else { return Ok(Value::DYNAMIC) };
        let reference = self.document.references[id];
        match reference.split('.').collect::<Vec<_>>()[..] {
            // OpenTofu accepts the address as a string too, so that is all that a reference needs to be.
            ["key_provider" | "method", _, _] => Ok(self.scope.arena().string(reference)),
            ref names => self.scope.named(names),
        }
    }

    fn disk(&self) -> (&'a dyn Files, &'a dyn Syntax) {
        self.disk
    }
}
