//! A root's planned outputs, kept past its cohort for the roots downstream.

use std::sync::Arc;

use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::outcome::Explanation;
use crate::value::{Outside, Refinement, Type, Unknown, Value, json};

/// The outputs that a root's state would hold once its plan is applied.
#[derive(Debug)]
pub struct Exports(Detached);

/// A value that borrows from no arena. Types and known values are kept as JSON, as a state keeps them.
#[derive(Debug)]
enum Detached {
    Known {
        ty: String,
        json: String,
    },
    Unknown {
        ty: String,
        not_null: bool,
        prefix: Option<String>,
        length: Option<(u32, u32)>,
        why: Arc<Explanation>,
    },
    /// A collection that holds an unknown. Only a map or object has keys.
    Partly {
        ty: String,
        keys: Vec<String>,
        children: Vec<Detached>,
    },
}

impl Exports {
    /// `outputs` is an object with no marks. `explain` is asked about each unknown in it.
    pub(crate) fn new<'a>(
        arena: &Arena<'a>,
        outputs: Value<'a>,
        explain: &mut dyn FnMut(Value<'a>) -> Arc<Explanation>,
    ) -> Self {
        Self(Detached::new(arena, outputs, explain))
    }

    /// The outputs as an object. `folder` leads from the reader's folder to that of the root that has them.
    pub fn outputs<'a>(&'a self, arena: &Arena<'a>, folder: &'a str) -> Result<Value<'a>, EvalError> {
        self.0.attach(arena, folder)
    }
}

impl Detached {
    fn new<'a>(arena: &Arena<'a>, value: Value<'a>, explain: &mut dyn FnMut(Value<'a>) -> Arc<Explanation>) -> Self {
        let type_of_value = arena.type_of(value);
        let ty = written(|out| json::write_type(out, type_of_value));
        match value {
            _ if !value.holds_unknown() => {
                Self::Known { ty, json: written(|out| json::write_typed(out, arena, value, type_of_value)) }
            }
            Value::Unknown(unknown) => {
                let (prefix, length) = match unknown.refinement {
                    Refinement::Prefix(prefix) => (Some((*prefix).to_owned()), None),
                    Refinement::Length { min, max } => (None, Some((min, max))),
                    _ => (None, None),
                };
                Self::Unknown { ty, not_null: unknown.not_null, prefix, length, why: explain(value) }
            }
            _ => Self::Partly {
                ty,
                keys: value.as_record().iter().flat_map(|record| record.keys).map(|&key| key.to_owned()).collect(),
                children: value.children().iter().map(|&child| Self::new(arena, child, explain)).collect(),
            },
        }
    }

    fn attach<'a>(&'a self, arena: &Arena<'a>, folder: &'a str) -> Result<Value<'a>, EvalError> {
        match self {
            Self::Known { ty, json } => json::decode(arena, json, json::decode_type(arena, ty)?),
            Self::Unknown { ty, not_null, prefix, length, why } => {
                let refinement = match (prefix, *length) {
                    (Some(prefix), _) => Refinement::Prefix(arena.alloc(prefix.as_str())),
                    (_, Some((min, max))) => Refinement::Length { min, max },
                    _ => Refinement::None,
                };
                let unknown = Unknown { not_null: *not_null, refinement, ..Unknown::of(json::decode_type(arena, ty)?) };
                Ok(arena.from_outside(Value::Unknown(arena.alloc(unknown)), Outside::Upstream { why, folder }))
            }
            Self::Partly { ty, keys, children } => {
                let children: Vec<_> =
                    children.iter().map(|child| child.attach(arena, folder)).collect::<Result<_, _>>()?;
                let keys = arena.collect(keys.iter().map(String::as_str));
                let children = arena.slice(&children);
                Ok(match json::decode_type(arena, ty)? {
                    Type::List(element) => arena.list(element, children),
                    Type::Set(element) => arena.set(element, children),
                    Type::Map(element) => arena.map(element, keys, children),
                    Type::Object(_) => arena.object(keys, children),
                    _ => arena.tuple(children),
                })
            }
        }
    }
}

fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}
