//! `import` blocks: which instances they name, and how the provider finds each object.

use crate::address::{InstanceAddress, Key, ModuleStep};
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::{Lane, LaneContext};
use crate::eval::Items;
use crate::ir::{Dialect, Expr, Import, Locator};
use crate::provider::ImportKey;
use crate::results::{Detail, ImportRequest};
use crate::value::{Cause, Type, Value};

pub(super) fn requests<'a>(block: LaneContext<'_, 'a>, import: &'a Import<'a>) -> Detail<'a> {
    let request_for = |each| {
        let lanes = &[Lane { each, ..*block.own() }];
        request(Chunk { lanes, ..block.alone() }.lane(0), import)
    };
    let requests: Vec<_> = items(block, import).into_iter().filter_map(request_for).collect();
    Detail::Imports(block.arena().slice(&requests))
}

/// `each.key` and `each.value` for each import that the block asks for.
fn items<'a>(lane: LaneContext<'_, 'a>, import: &Import<'a>) -> Vec<[Value<'a>; 2]> {
    let Some(expr) = import.for_each else { return vec![[Value::NULL; 2]] };
    match known(lane, expr) {
        Some(collection) if collection.as_items().is_some() || collection.as_record().is_some() => {
            Items::entries(collection).collect()
        }
        Some(other) => {
            refuse(lane, expr, format!("for_each needs a collection, but this is {}.", other.kind_name()));
            Vec::new()
        }
        None if lane.mode().isolates_modules() => vec![[Value::DYNAMIC; 2]],
        None => Vec::new(),
    }
}

fn request<'a>(lane: LaneContext<'_, 'a>, import: &'a Import<'a>) -> Option<ImportRequest<'a>> {
    let arena = lane.arena();
    let key_of = |expr: Option<Expr>| match expr {
        Some(expr) => Key::of(known(lane, expr)?).or_else(|| {
            refuse(lane, expr, "An instance key must be a string or a whole number.".to_owned());
            None
        }),
        None => Some(Key::None),
    };
    let steps = import.to_module.iter().map(|&(name, key)| Some(ModuleStep { name, key: key_of(key)? }));
    let module = arena.slice(&steps.collect::<Option<Vec<_>>>()?);
    let to = InstanceAddress { module, resource: &import.to_resource, key: key_of(import.to_key)? };
    let (Locator::Id(expr) | Locator::Identity(expr)) = import.locator;
    let given = lane.evaluate(expr);
    // Terraform lets an id be sensitive, though its plan then holds that id.
    let may_be_sensitive = lane.module().declared.dialect == Dialect::Terraform;
    let plain = if may_be_sensitive && !given.marks().is_ephemeral() { given.bare() } else { given };
    let key = match (require_known(lane, expr, plain, |value| !value.holds_unknown()), import.locator) {
        // With no plan to make, all that matters is that the instance is imported.
        (None, _) if !lane.mode().makes_plan() => ImportKey::Id(""),
        (None, _) => return None,
        (Some(identity), Locator::Identity(_)) => ImportKey::Identity(arena.unmark_deep(identity)),
        (Some(id), Locator::Id(_)) => match arena.convert(id, &Type::String) {
            Ok(Value::Str(id)) if !id.is_empty() => ImportKey::Id(id),
            _ => {
                refuse(lane, expr, "An import's id must be a string that is not empty.".to_owned());
                return None;
            }
        },
    };
    Some(ImportRequest { to, key, given, span: import.to_span })
}

/// The unmarked value of `expr`, which an import needs while planning.
fn known<'a>(lane: LaneContext<'_, 'a>, expr: Expr) -> Option<Value<'a>> {
    require_known(lane, expr, lane.evaluate(expr), Value::is_known)
}

fn require_known<'a>(
    lane: LaneContext<'_, 'a>,
    expr: Expr,
    value: Value<'a>,
    is_known: impl Fn(Value<'a>) -> bool,
) -> Option<Value<'a>> {
    if !lane.is_live() {
        return None;
    }
    if !value.marks().is_empty() {
        refuse(lane, expr, "This shows in the plan, so it cannot be sensitive or ephemeral.".to_owned());
    } else if is_known(value) {
        return Some(value);
    } else if lane.mode().makes_plan() && lane.graph().cause_of(value) == Cause::Apply {
        // Only a plan reads the state, which may well hold what is unknown without it.
        refuse(lane, expr, "This is unknown until apply, but an import happens while planning.".to_owned());
    }
    None
}

fn refuse(lane: LaneContext<'_, '_>, expr: Expr, detail: String) {
    lane.fail_at(expr, &EvalError::new(Code::InvalidImport, detail));
}
