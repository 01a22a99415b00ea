//! Arguments that Terraform reads while loading: constants, keywords, lists and bare references.

use std::mem::{replace, swap};

use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::eval;
use tfwave_core::ir::{Builder, Span};
use tfwave_core::value::{Path, PathStep, Type, Value};

use super::lowerer::{Lowerer, Scope};
use crate::syntax::{self, Block, Expr, Kind, Name, Parsed, Source, SourceError, Step};

pub fn error_at(span: Span, error: &EvalError) -> Box<SourceError> {
    SourceError::new(span, error.code(), error.detail())
}

impl<'a, 's> Lowerer<'a, 's> {
    /// The value of an expression that may use no reference and no function. It leaves no ops behind.
    pub fn evaluate(&mut self, expr: &Expr<'s>) -> Parsed<Value<'a>> {
        if let Kind::String(text) = expr.kind {
            return Ok(self.arena.string(text));
        }
        let errors = self.report.errors.len();
        let bindings = std::mem::take(&mut self.bindings);
        swap(&mut self.code, &mut self.scratch);
        let lowered = self.within(Scope::CONSTANT, |this| this.expr(expr));
        swap(&mut self.code, &mut self.scratch);
        self.bindings = bindings;
        let mut refused = self.report.errors.split_off(errors);
        if let Some(value) = self.scratch.take_constant(lowered.result) {
            return refused.pop().map_or(Ok(value), |error| Err(Box::new(error)));
        }
        // A reference in a branch that is not taken is no error.
        let code = replace(&mut self.scratch, Builder::new(self.arena)).finish();
        let read = |_| Err(EvalError::new(Code::ReferenceNotAllowed, "Only a literal value can go here."));
        eval::evaluate(self.arena, &code, lowered, false, &read).map_err(|(error, span)| {
            let cause = refused.into_iter().find(|error| error.span == span);
            cause.map_or_else(|| error_at(span, &error), Box::new)
        })
    }

    pub fn constant(&mut self, expr: &Expr<'s>) -> Option<Value<'a>> {
        let value = self.evaluate(expr);
        self.report.ok(value)
    }

    fn primitive(&mut self, expr: &Expr<'s>, ty: &'a Type<'a>) -> Option<Value<'a>> {
        let value = self.constant(expr)?;
        let converted = self.arena.convert(value, ty).ok().filter(|value| !value.is_null());
        if converted.is_none() {
            self.report.error(expr.span, Code::WrongTypeOfValue, format!("This must be a {ty}."));
        }
        converted
    }

    pub fn text(&mut self, expr: &Expr<'s>) -> Option<&'a str> {
        self.primitive(expr, &Type::String)?.as_str()
    }

    pub fn text_argument(&mut self, block: &Block<'s>, name: &str) -> Option<&'a str> {
        self.text(block.body.value(name)?)
    }

    pub fn flag(&mut self, block: &Block<'s>, name: &str) -> Option<bool> {
        Some(matches!(self.primitive(block.body.value(name)?, &Type::Bool)?, Value::Bool(true)))
    }

    /// The items of an argument that must be written as a list.
    pub fn list_argument(&mut self, block: &Block<'s>, name: &str) -> &'s [Expr<'s>] {
        let Some(list) = block.body.value(name) else { return &[] };
        list.items().unwrap_or_else(|| {
            self.report.error(
                list.span,
                Code::ExpectedList,
                format!("`{name}` must be written out, between `[` and `]`."),
            );
            &[]
        })
    }

    /// Like [`Self::unwrap_json`], but also accepts the quotes that Terraform 0.11 required.
    pub fn unquote(&mut self, expr: &Expr<'s>) -> Parsed<Expr<'s>> {
        let Kind::String(text) = expr.kind else { return self.unwrap_json(expr) };
        let inner = syntax::parse_expression(self.bump, Source::json_string(text, expr.span, self.arena.limits()))?;
        self.report.warning(expr.span, Code::OutdatedQuotes, "Only Terraform 0.11 needed quotes here. Remove them.");
        Ok(inner)
    }

    /// One of two keywords: false for the first, which is the default, and true for the second.
    pub fn choice(&mut self, block: &Block<'s>, name: &str, [default, other]: [&str; 2]) -> bool {
        let Some(expr) = block.body.value(name) else { return false };
        let keyword = self.unquote(expr).ok().and_then(|expr| expr.keyword());
        if keyword != Some(default) && keyword != Some(other) {
            self.report.error(expr.span, Code::InvalidKeyword, format!("`{name}` must be `{default}` or `{other}`."));
        }
        keyword == Some(other)
    }

    /// A reference that is written out in full, perhaps in quotes.
    pub fn bare_reference(&mut self, expr: &Expr<'s>) -> Option<(Name<'s>, &'s [Step<'s>])> {
        let reference = self.unquote(expr).and_then(|expr| static_reference(&expr));
        let (root, steps) = self.report.ok(reference)?;
        let has_no_brackets = |step: &Step<'_>| step.literal_key().is_some_and(|key| key.span.end == step.end);
        if matches!(expr.kind, Kind::String(_) | Kind::JsonString(_)) && steps.iter().any(has_no_brackets) {
            self.report.error(expr.span, Code::OutdatedIndex, "Write an index in brackets: `[0]`, not `.0`.");
        }
        Some((root, steps))
    }

    /// `None` if a key is neither a string nor a whole number.
    pub fn path(&mut self, first: Option<&str>, steps: &[Step<'s>]) -> Option<Path<'a>> {
        let mut path = bumpalo::vec![in self.bump];
        path.extend(first.map(|name| PathStep::Attribute(self.code.text(name))));
        for step in steps {
            path.push(match step.attribute() {
                Some(name) => PathStep::Attribute(self.code.text(name)),
                None => match self.literal(step.literal_key()?) {
                    Value::Int(index) => PathStep::Index(index),
                    key => PathStep::Key(key.as_str()?),
                },
            });
        }
        Some(self.arena.slice(&path))
    }
}

pub fn static_reference<'s>(expr: &Expr<'s>) -> Parsed<(Name<'s>, &'s [Step<'s>])> {
    expr.rooted().filter(|(_, steps)| steps.iter().all(Step::is_static)).ok_or_else(|| {
        let detail = "This must be a bare reference: names joined by dots, with literal keys. It cannot be computed.";
        SourceError::new(expr.span, Code::ExpectedReference, detail)
    })
}
