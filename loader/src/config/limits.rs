//! The `[limits]` table.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use tfwave_core::limits::{DEFINITIONS, Definition, Limits};
use toml::{Spanned, Value};

use super::Mistake;

pub(super) type Table = BTreeMap<String, Spanned<Value>>;

pub(super) fn parse(table: &Table) -> Result<Limits, Mistake> {
    table.iter().try_fold(Limits::default(), |limits, (name, value)| {
        let mistake = |message| (message, value.span().start);
        let Some(definition) = DEFINITIONS.iter().find(|definition| definition.name == name) else {
            let names = DEFINITIONS.map(|definition| definition.name).join(", ");
            return Err(mistake(format!("there is no limit called `{name}`. The limits are {names}")));
        };
        Ok(limits.with(definition.limit, amount(definition, value.get_ref()).map_err(mistake)?))
    })
}

fn amount(
    definition @ &Definition { name, ceiling, is_bytes, .. }: &Definition,
    value: &Value,
) -> Result<usize, String> {
    let amount = match value {
        Value::Integer(count) => usize::try_from(*count).ok(),
        Value::String(size) if is_bytes => size.parse().ok().and_then(|ByteSize(bytes)| usize::try_from(bytes).ok()),
        _ => None,
    };
    match amount {
        None | Some(0) if is_bytes => Err(format!("limits.{name} must be a size above zero, such as \"256 MiB\"")),
        None | Some(0) => Err(format!("limits.{name} must be a whole number above zero")),
        Some(amount) if amount > ceiling => Err(format!("limits.{name} can be at most {}", definition.show(ceiling))),
        Some(amount) => Ok(amount),
    }
}
