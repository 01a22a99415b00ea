//! `yamldecode` and `yamlencode`.
//!
//! Terraform's YAML is that of an early libyaml: version 1.1, with liberties that real files rely on, such as
//! flow collections that are not indented. The Rust parsers follow version 1.2 or a later libyaml, so this one is ours.

mod compose;
mod cursor;
mod emit;
mod resolve;
mod scalar;
mod token;

use super::{Answer, Call, Function, any, bad_argument, string};
use crate::diagnostic::EvalError;
use crate::mishap::Mishap;
use crate::value::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("yamldecode", &[string("src")], &Type::Any, yamldecode),
    Function::new("yamlencode", &[any("value").allow_null().allow_dynamic()], &Type::String, yamlencode),
];

fn yamldecode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let text = call.str(0);
    let explain = |error: &EvalError| bad_argument(0, Mishap::explain(error.detail().to_owned(), text, text.len()));
    let value = token::scan(text, call.limits()).and_then(|tokens| compose::document(call.arena, tokens));
    value.map_err(|error| error.or_reworded(explain))
}

fn yamlencode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let value = call.arguments[0];
    if value.holds_unknown() {
        return Ok(call.arena.unknown(&Type::String));
    }
    call.build(|out| emit::document(out, value))
}

fn error(line: usize, reason: &str) -> EvalError {
    bad_argument(0, format!("On line {line} of the YAML, {reason}."))
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// The escapes of a double-quoted string that are one letter long.
const ESCAPES: [(char, char); 15] = [
    ('0', '\0'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('t', '\t'),
    ('n', '\n'),
    ('v', '\x0b'),
    ('f', '\x0c'),
    ('r', '\r'),
    ('e', '\x1b'),
    ('"', '"'),
    ('\\', '\\'),
    ('N', '\u{85}'),
    ('_', '\u{a0}'),
    ('L', '\u{2028}'),
    ('P', '\u{2029}'),
];
