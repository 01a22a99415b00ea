//! `csvdecode`. The reader is our own because Go's refuses stray quotes, which the `csv` crate lets through.

use std::borrow::Cow;

use super::{Answer, Call, Function, bad_argument, string};
use crate::diagnostic::EvalError;
use crate::mishap::Mishap;
use crate::value::{Type, Value};

pub(super) const FUNCTIONS: &[Function] =
    &[Function::new("csvdecode", &[string("str")], &Type::Any, csvdecode).not_null()];

fn csvdecode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let source = call.str(0);
    let text = source.strip_suffix('\r').unwrap_or(source).replace("\r\n", "\n");
    let mut reader = Reader { text: &text, rest: &text };

    let header = reader.record()?.ok_or_else(|| bad_argument(0, "It has no header line."))?;
    let mut columns: Vec<_> = header.iter().map(|name| arena.normalized(name)).zip(0..).collect();
    columns.sort_unstable();
    if let Some(pair) = columns.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(bad_argument(0, format!("Two columns are called {:?}.", pair[0].0)));
    }
    let keys = &*arena.collect(columns.iter().map(|column| column.0));

    let mut rows: Vec<Value<'a>> = Vec::new();
    while let Some(fields) = reader.record()? {
        if fields.len() != keys.len() {
            return Err(reader.error(&format!("the header has {} fields, and this has {}", keys.len(), fields.len())));
        }
        call.limits().check_items(rows.len() * (keys.len() + 1))?;
        rows.push(arena.object(keys, arena.collect(columns.iter().map(|&(_, at)| arena.string(&fields[at])))));
    }
    let row_type = arena.object_type(keys, arena.collect(keys.iter().map(|_| &Type::String)));
    Ok(arena.list(row_type, arena.slice(&rows)))
}

struct Reader<'t> {
    text: &'t str,
    rest: &'t str,
}

impl<'t> Reader<'t> {
    /// The fields of the next line that is not empty.
    fn record(&mut self) -> Result<Option<Vec<Cow<'t, str>>>, EvalError> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = vec![self.field()?];
        while let Some(rest) = self.rest.strip_prefix(',') {
            self.rest = rest;
            fields.push(self.field()?);
        }
        match self.rest.is_empty() || self.rest.starts_with('\n') {
            true => Ok(Some(fields)),
            false => Err(self.error("quotes must surround a whole field, and be doubled inside one")),
        }
    }

    fn field(&mut self) -> Result<Cow<'t, str>, EvalError> {
        if !self.rest.starts_with('"') {
            let field;
            (field, self.rest) = self.rest.split_at(self.rest.find([',', '\n', '"']).unwrap_or(self.rest.len()));
            return Ok(field.into());
        }
        let mut field = String::new();
        while let Some(rest) = self.rest.strip_prefix('"') {
            let (piece, rest) = rest.split_once('"').ok_or_else(|| self.error("a quote is never closed"))?;
            field.extend([piece, if rest.starts_with('"') { "\"" } else { "" }]);
            self.rest = rest;
        }
        Ok(field.into())
    }

    fn error(&self, reason: &str) -> EvalError {
        let at = self.text.len() - self.rest.len();
        let line = self.text[..at].matches('\n').count() + 1;
        bad_argument(0, Mishap::explain(format!("On line {line} of the CSV, {reason}."), self.text, at))
    }
}
