//! Paths into a block, checked against its schema with no value at hand.

use crate::provider::{BlockSchema, FieldKind, Nesting};
use crate::value::{PathStep, Type};

/// The error says which step the schema does not have.
pub(crate) fn check_traversal(block: &BlockSchema<'_>, path: &[PathStep<'_>]) -> Result<(), String> {
    let Some((step, rest)) = path.split_first() else { return Ok(()) };
    let PathStep::Attribute(name) = step else {
        return Err(format!("This is one object, so it has no {step}. Name an attribute instead."));
    };
    let field = block.field(name).ok_or_else(|| format!("This object has no attribute or block named {name:?}."))?;
    let FieldKind::Block(nested) = field.kind else { return check_type(field.ty, rest) };
    match (nested.nesting, rest) {
        (_, []) => Ok(()),
        (Nesting::Single | Nesting::Group, _) => check_traversal(nested.block, rest),
        (Nesting::Set, _) => Err(format!("The {name} blocks are a set, which has no order. Use `for` or one() on it.")),
        (Nesting::List, [PathStep::Attribute(_), ..]) => {
            Err(format!("The {name} blocks are a list. Pick one, as in {name}[0]."))
        }
        (Nesting::List | Nesting::Map, [_, rest @ ..]) => check_traversal(nested.block, rest),
    }
}

fn check_type(ty: &Type<'_>, path: &[PathStep<'_>]) -> Result<(), String> {
    let Some((step, rest)) = path.split_first() else { return Ok(()) };
    let inner = match (ty, step) {
        (Type::Any | Type::Tuple(_), _) => return Ok(()),
        (Type::Object(object), _) => step.name().and_then(|name| object.get(name)),
        (Type::List(element), PathStep::Index(_) | PathStep::Key(_)) | (Type::Map(element), _) => Some(*element),
        _ => None,
    };
    check_type(inner.ok_or_else(|| format!("This is {}, which has no {step}.", ty.kind_name()))?, rest)
}

/// Whether `path` leads to or through a write-only attribute.
pub(super) fn is_write_only(block: &BlockSchema<'_>, path: &[PathStep<'_>]) -> bool {
    let mut steps = path.iter().filter(|step| block.has_write_only && matches!(step, PathStep::Attribute(_)));
    let mut block = Some(block);
    steps.any(|step| {
        let field = block.zip(step.name()).and_then(|(block, name)| block.field(name));
        block = field.and_then(|field| field.nested()).map(|nested| nested.block);
        field.is_some_and(|field| field.flags.write_only)
    })
}
