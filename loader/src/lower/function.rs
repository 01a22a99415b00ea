//! Function calls.

use tfwave_core::diagnostic::Code;
use tfwave_core::functions;
use tfwave_core::ir::{Op, OpId, Span};
use tfwave_core::value::Value;

use super::lowerer::{Lowerer, Names};
use crate::syntax::{Call, Expr, Kind, SourceError};

impl<'s> Lowerer<'_, 's> {
    pub fn function_call(&mut self, call: &Call<'s>, span: Span) -> OpId {
        if self.scope.names == Names::Forbidden {
            return self.refuse(*SourceError::new(
                span,
                Code::FunctionCallNotAllowed,
                "Only a literal value can go here.",
            ));
        }
        let name = call.name.text.strip_prefix("core::").unwrap_or(call.name.text);
        let spread = call.spread;
        let arguments = match (name, call.arguments) {
            ("convert", [value, ty, rest @ ..]) if rest.len() == usize::from(spread) && !self.is_tofu() => {
                let operands = [self.op(value), self.type_argument(ty)];
                &*self.bump.alloc_slice_copy(&[&operands[..], self.ops(rest)].concat())
            }
            (_, arguments) => self.ops(arguments),
        };
        match self.call_op(name, call, arguments) {
            Ok(op) => self.code.push(op, span),
            Err((code, detail)) => self.invalid(span, code, &detail),
        }
    }

    fn call_op(&mut self, name: &str, call: &Call<'s>, operands: &[OpId]) -> Result<Op, (Code, String)> {
        let spread = call.spread;
        let wrong = |detail: &str| Err((Code::InvalidFunctionCall, detail.to_owned()));
        match (name, operands) {
            ("try" | "can", _) if spread => {
                let arguments = self.code.operands(operands.iter().copied());
                return Ok(Op::SpreadAttempts { is_can: name == "can", arguments });
            }
            ("convert", [_] | [_, _]) if spread => return wrong("A type is not a value, so `...` cannot supply it."),
            ("try", []) => return wrong("`try` takes at least one argument."),
            ("try", _) => return Ok(Op::Try(self.code.operands(operands.iter().copied()))),
            ("can", &[attempt]) => return Ok(Op::Can(attempt)),
            ("can", _) => return wrong("`can` takes exactly one argument."),
            ("templatestring", _)
                if !self.is_tofu() && call.arguments.first().is_some_and(|template| !is_reference(template)) =>
            {
                return wrong("`templatestring` takes a reference to a template that is held somewhere else.");
            }
            _ => {}
        }
        let arguments = self.code.operands(operands.iter().copied());
        if let Names::Hosted { redefined } = self.scope.names
            && (redefined.contains(&name) || functions::find(name).is_none())
        {
            return Ok(Op::HostCall { name: self.code.name(name), spread, arguments });
        }
        if let Some((provider, function)) = name.strip_prefix("provider::").and_then(|rest| rest.split_once("::")) {
            if self.scope.names == Names::Inputs {
                // One template can serve many modules, so its provider's local name is looked up at each call.
                return Ok(Op::ProviderCall { name: self.code.pair([provider, function]), spread, arguments });
            }
            let source = self.required_source(provider).ok_or_else(|| {
                (
                    Code::UnknownProviderFunction,
                    format!("To call its functions, list `{provider}` in `required_providers`."),
                )
            })?;
            return Ok(Op::ProviderCall { name: self.code.pair([source, function]), spread, arguments });
        }
        let function = functions::find_in(self.dialect, name)
            .ok_or_else(|| (Code::UnknownFunction, format!("No function is called `{name}`.")))?;
        Ok(Op::Call { function, spread, arguments })
    }

    /// A type travels as a null of that type.
    fn type_argument(&mut self, ty: &Expr<'s>) -> OpId {
        match self.type_of(ty) {
            Ok(lowered) => self.code.constant(Value::Null(lowered), ty.span),
            Err(error) => self.invalid(error.span, error.code, &error.detail),
        }
    }
}

fn is_reference(expr: &Expr<'_>) -> bool {
    match expr.kind {
        Kind::Name(_) => true,
        Kind::Traversal(traversal) => is_reference(&traversal.of),
        _ => false,
    }
}
