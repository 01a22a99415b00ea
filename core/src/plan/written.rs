//! A body's values as they are written, which are the same whether or not its schema is at hand.

use super::body::{Decoder, Generated};
use crate::arena::Arena;
use crate::eval::{Batch, Column, Slot};
use crate::ir::{Block, Body, Bytecode};
use crate::provider::BlockSchema;
use crate::value::{Marks, Value};

/// How the names of arguments end that providers commonly call sensitive.
const SECRET_ENDINGS: [&str; 10] = [
    "access_key",
    "api_key",
    "connection_string",
    "passphrase",
    "password",
    "private_key",
    "private_key_pem",
    "secret",
    "secret_key",
    "token",
];

/// The arguments that hold the content of a resource which is itself a secret.
const CONTENTS: [&str; 9] = [
    "binary_data",
    "data",
    "data_json",
    "encrypted_value",
    "plaintext_value",
    "secret_binary",
    "secret_data",
    "secret_string",
    "value",
];

impl<'s, 'a> Decoder<'_, 's, 'a> {
    /// An object of the arguments, with a tuple for each type of block. Planning reports errors, so here what fails is
    /// unknown.
    pub fn as_written(&self, body: &Body<'a>, batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        if batch.is_empty() {
            return Column::same(Value::DYNAMIC);
        }
        let arguments: Vec<_> =
            body.attributes.iter().map(|it| (it.name, self.evaluator.evaluate(it.value, batch))).collect();
        let generate =
            |block: &Block<'a>| (block.name, self.generate(block, batch, |batch| self.as_written(&block.body, batch)));
        let mut blocks: Vec<_> = body.blocks.iter().map(generate).collect();
        blocks.sort_by_key(|(name, _)| *name);
        let mut entries = Vec::new();
        Column::from_fn(self.scratch, batch.len(), |lane| {
            entries.clear();
            for (name, column) in &arguments {
                entries
                    .push((*name, if column.error_id(lane).is_some() { Value::DYNAMIC } else { column.value(lane) }));
            }
            entries.extend(blocks.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, self.all_blocks(same, lane))));
            Slot::of(self.arena.object_from(&mut entries))
        })
    }

    /// A block with a label is an object with that one key.
    fn all_blocks(&self, same_type: &[(&str, Generated<'s, 'a>)], lane: usize) -> Value<'a> {
        let mut found = Vec::new();
        for (_, block) in same_type {
            let gathered = self.gather(block, lane, &mut |label, object, marks| {
                let labelled = if label.is_empty() { object } else { self.arena.object_from(&mut [(label, object)]) };
                found.push(self.arena.mark(labelled, marks));
            });
            if !matches!(gathered, Ok(None)) {
                return Value::DYNAMIC;
            }
        }
        self.arena.tuple(self.arena.slice(&found))
    }
}

/// What is known of a body without evaluating it: its arguments that are constants.
pub(crate) fn constants_of<'a>(arena: &Arena<'a>, code: &Bytecode<'a>, body: &Body<'a>) -> Value<'a> {
    let arguments = body.attributes.iter().map(|it| (it.name, code.constant(it.value).unwrap_or(Value::DYNAMIC)));
    let blocks = body.blocks.iter().map(|block| (block.name, Value::DYNAMIC));
    arena.object_from(&mut arguments.chain(blocks).collect::<Vec<_>>())
}

/// Marks the arguments that the provider calls sensitive or, with no schema to ask, those whose names suggest it.
pub(crate) fn mark_secrets<'a>(
    arena: &Arena<'a>,
    type_name: &str,
    schema: Option<&BlockSchema<'a>>,
    values: Value<'a>,
) -> Value<'a> {
    if let Some(schema) = schema {
        return mark_by_schema(arena, schema, values);
    }
    let is_secret_itself = type_name.contains("_secret") || type_name == "aws_ssm_parameter";
    map_entries(arena, values, |name, value| match is_secret_itself && CONTENTS.contains(&name) {
        true => hidden(arena, value),
        false => mark_by_name(arena, name, value),
    })
}

/// `value` is a block, or any collection of blocks.
fn mark_by_schema<'a>(arena: &Arena<'a>, schema: &BlockSchema<'a>, value: Value<'a>) -> Value<'a> {
    match value {
        _ if !schema.has_sensitive && !schema.has_write_only => value,
        Value::List(_) | Value::Tuple(_) | Value::Set(_) => {
            map_items(arena, value, |item| mark_by_schema(arena, schema, item))
        }
        _ => map_entries(arena, value, |name, value| match schema.field(name) {
            Some(field) if field.flags.sensitive || field.flags.write_only => hidden(arena, value),
            Some(field) => field.nested().map_or(value, |nested| mark_by_schema(arena, nested.block, value)),
            // The name is a key or a label.
            None => mark_by_schema(arena, schema, value),
        }),
    }
}

fn mark_by_name<'a>(arena: &Arena<'a>, name: &str, value: Value<'a>) -> Value<'a> {
    let name = name.strip_suffix("_wo").unwrap_or(name);
    let ends_with =
        |ending: &str| name.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('_'));
    match value {
        Value::Str(_) | Value::Int(_) if SECRET_ENDINGS.into_iter().any(ends_with) => hidden(arena, value),
        Value::List(_) | Value::Tuple(_) | Value::Set(_) => {
            map_items(arena, value, |item| mark_by_name(arena, name, item))
        }
        _ => map_entries(arena, value, |name, value| mark_by_name(arena, name, value)),
    }
}

/// That an argument is null gives nothing away.
fn hidden<'a>(arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
    arena.mark(value, Marks::SENSITIVE.when(!value.is_null()))
}

/// A tuple, since a set's members cannot have marks of their own.
fn map_items<'a>(arena: &Arena<'a>, items: Value<'a>, map: impl Fn(Value<'a>) -> Value<'a>) -> Value<'a> {
    arena.tuple(arena.collect(items.children().iter().map(|&item| map(item))))
}

/// Anything but an unmarked map or object stays as it is.
fn map_entries<'a>(arena: &Arena<'a>, value: Value<'a>, map: impl Fn(&str, Value<'a>) -> Value<'a>) -> Value<'a> {
    let (Value::Map(record) | Value::Object(record)) = value else { return value };
    arena.object(record.keys, arena.collect(record.entries().map(|(name, value)| map(name, value))))
}
