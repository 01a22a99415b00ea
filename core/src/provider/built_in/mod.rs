//! The provider that is part of Terraform itself. It runs in process, so no call is ever pending.

mod data;
mod functions;
mod remote_state;

pub(crate) use remote_state::{read_again, read_planned};

use super::{
    Applied, BlockSchema, Commit, Connection, Field, FieldFlags, FieldKind, FunctionSchema, ImportKey, InProcess,
    Object, Planned, Provider, ProviderDiagnostic, ProviderError, Reply, Request, ResourceSchema,
};
use crate::address::{Mode, ResourceName};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::host::{RemoteStates, Syntax};
use crate::state::{StoredAttributes, StoredObject};
use crate::value::{ObjectType, PathStep, Type, Value, json};

/// `terraform_data`, `terraform_remote_state` and the `provider::terraform::` functions, for one root.
#[derive(Clone, Copy)]
pub struct BuiltIn<'a> {
    remote_states: &'a dyn RemoteStates,
    syntax: &'a dyn Syntax,
}

impl<'a> BuiltIn<'a> {
    pub fn new(remote_states: &'a dyn RemoteStates, syntax: &'a dyn Syntax) -> Self {
        Self { remote_states, syntax }
    }
}

/// The type of a managed resource's objects, if it is known with no provider to ask.
pub fn built_in_type(type_name: &str) -> Option<&'static Type<'static>> {
    (type_name == "terraform_data").then_some(data::SCHEMA.block.ty)
}

impl Provider for BuiltIn<'_> {
    fn config_schema(&self) -> Reply<'_, &BlockSchema<'_>> {
        static EMPTY: BlockSchema<'static> = block(&[], &object_type(&[], &[]));
        Ok(&EMPTY)
    }

    fn meta_schema(&self) -> Reply<'_, Option<&BlockSchema<'_>>> {
        Ok(None)
    }

    fn resource_schema(&self, mode: Mode, type_name: &str) -> Reply<'_, Option<&ResourceSchema<'_>>> {
        Ok(match (mode, type_name) {
            (Mode::Managed, "terraform_data") => Some(&data::SCHEMA),
            (Mode::Data, "terraform_remote_state") => Some(&remote_state::SCHEMA),
            _ => None,
        })
    }

    fn function_schema(&self, name: &str) -> Reply<'_, Option<&FunctionSchema<'_>>> {
        Ok(functions::schema(name))
    }

    fn call_function<'a>(&'a self, arena: &Arena<'a>, name: &str, arguments: &[Value<'a>]) -> Reply<'a, Value<'a>> {
        functions::call(arena, self.syntax, name, arguments).map_err(|error| refuse(None, &error))
    }

    fn configure<'a>(&'a self, _: Value<'a>, _: &mut Vec<ProviderDiagnostic<'a>>) -> Reply<'a, Connection> {
        Ok(Connection::default())
    }

    fn validate<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, ()> {
        match request.address.resource.mode {
            Mode::Managed => data::validate(config),
            _ => remote_state::validate(config),
        }
    }

    fn upgrade<'a>(&'a self, request: &mut Request<'_, 'a>, stored: &StoredObject<'a>) -> Reply<'a, Object<'a>> {
        if let Some(value) = stored.decoded.filter(|_| stored.schema_version == 0) {
            return Ok(object(value));
        }
        let ty = request.schema.block.ty;
        match decode(request.arena, stored, ty) {
            // What a data source last read is only a record, so one in an old form is forgotten.
            Err(_) if stored.address.resource.mode == Mode::Data => Ok(object(Value::Null(ty))),
            decoded => decoded.map(object),
        }
    }

    fn move_state<'a>(&'a self, request: &mut Request<'_, 'a>, stored: &StoredObject<'a>) -> Reply<'a, Object<'a>> {
        data::move_state(request.arena, stored).map(object)
    }

    fn refresh<'a>(&'a self, _: &mut Request<'_, 'a>, object: Object<'a>) -> Reply<'a, Object<'a>> {
        Ok(object)
    }

    fn plan<'a>(
        &'a self,
        request: &mut Request<'_, 'a>,
        prior: Object<'a>,
        _: Value<'a>,
        proposed: Value<'a>,
    ) -> Reply<'a, Planned<'a>> {
        let (value, requires_replace) = data::plan(request.arena, prior.value, proposed);
        Ok(Planned { object: object(value), requires_replace, legacy_type_system: false })
    }

    fn in_process(&self, resource: &ResourceName<'_>) -> Option<&InProcess> {
        (resource.mode == Mode::Managed).then_some(&InProcess { plan_creation: data::plan_creation })
    }

    fn apply<'a>(&'a self, request: &mut Request<'_, 'a>, commit: Commit<'a>) -> Reply<'a, Applied<'a>> {
        let object = object(data::apply(request.arena, commit.planned.value, commit.chance));
        Ok(Applied { object, errors: Vec::new(), legacy_type_system: false })
    }

    fn import<'a>(&'a self, request: &mut Request<'_, 'a>, key: ImportKey<'a>) -> Reply<'a, Object<'a>> {
        data::import(request.arena, key).map(object)
    }

    fn read<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, Value<'a>> {
        if remote_state::is_postponed(request, self.remote_states, config) {
            return Err(ProviderError::Pending);
        }
        remote_state::read(request.arena, self.remote_states, request.address, config)
    }
}

fn object(value: Value<'_>) -> Object<'_> {
    Object { value, identity: None, private: &[] }
}

/// Decodes a stored object of the type `ty`, without the attributes that the type does not have.
fn decode<'a>(arena: &Arena<'a>, stored: &StoredObject<'a>, ty: &'a Type<'a>) -> Reply<'a, Value<'a>> {
    let unreadable = |reason: &str| {
        ProviderError::new(Code::UnreadableObjectInState, format!("{} cannot be read: {reason}", stored.address))
    };
    if stored.schema_version > 0 {
        return Err(unreadable("it was stored by a newer version of its provider."));
    }
    let StoredAttributes::Json(text) = stored.attributes else {
        return Err(unreadable("it is stored as a flat map, which the built-in provider never writes."));
    };
    json::decode_stored(arena, text, ty).map_err(|_| unreadable("its attributes do not fit the resource type."))
}

/// Turns `error` into a refusal about `attribute`, or about the whole block.
#[cold]
fn refuse(attribute: Option<&'static str>, error: &EvalError) -> ProviderError<'static> {
    ProviderError::Refused(vec![ProviderDiagnostic {
        path: attribute.map(PathStep::Attribute).into_iter().collect(),
        ..ProviderDiagnostic::new(error.code(), error.detail())
    }])
}

const UNSET: FieldFlags =
    FieldFlags { required: false, optional: false, computed: false, sensitive: false, write_only: false };
const REQUIRED: FieldFlags = FieldFlags { required: true, ..UNSET };
const OPTIONAL: FieldFlags = FieldFlags { optional: true, ..UNSET };
const COMPUTED: FieldFlags = FieldFlags { computed: true, ..UNSET };

const fn attribute(name: &'static str, ty: &'static Type<'static>, flags: FieldFlags) -> Field<'static> {
    Field { name, ty, kind: FieldKind::Attribute, flags }
}

const fn object_type(keys: &'static [&'static str], types: &'static [&'static Type<'static>]) -> Type<'static> {
    Type::Object(ObjectType { keys, types, optional: &[] })
}

const fn block(fields: &'static [Field<'static>], ty: &'static Type<'static>) -> BlockSchema<'static> {
    BlockSchema { fields, ty, has_sensitive: false, has_write_only: false }
}

#[cfg(test)]
mod tests;
