//! Asks a provider for an object that exists already.

use super::Remote;
use crate::diagnostic::Code;
use crate::provider::{ImportKey, Object, ProviderDiagnostic, ProviderError, Reply};
use crate::value::{ObjectType, Type, Value};

#[derive(Clone, Copy)]
pub(crate) struct Imported<'a> {
    /// An identity is the object's own, with what the import left out.
    pub key: ImportKey<'a>,
    pub object: Object<'a>,
}

impl<'a> Remote<'_, 'a> {
    /// `given` is `key` with its marks. What is sensitive in it stays out of the provider's errors.
    pub fn import(&mut self, key: ImportKey<'a>, given: Value<'a>) -> Reply<'a, Imported<'a>> {
        let redact = |said: ProviderDiagnostic<'a>| ProviderDiagnostic {
            summary: given.redact(said.summary),
            detail: given.redact(said.detail),
            ..said
        };
        self.find(key).map_err(|error| match error {
            ProviderError::Refused(diagnostics) => {
                ProviderError::Refused(diagnostics.into_iter().map(redact).collect())
            }
            ProviderError::Pending => ProviderError::Pending,
        })
    }

    fn find(&mut self, key: ImportKey<'a>) -> Reply<'a, Imported<'a>> {
        let key = match key {
            ImportKey::Id(_) => key,
            ImportKey::Identity(identity) => ImportKey::Identity(self.whole_identity(identity)?),
        };
        let imported = self.provider.import(&mut self.request, key)?;
        let object = if imported.value.is_null() { imported } else { self.refresh(imported)? };
        if object.value.is_null() {
            let detail = format!("The provider found no object to import as {}.", self.request.address);
            return Err(ProviderError::new(Code::NothingToImport, detail));
        }
        let key = match (key, object.identity) {
            (ImportKey::Identity(_), Some(identity)) => ImportKey::Identity(identity),
            _ => key,
        };
        Ok(Imported { key, object: Object { value: self.marked(Value::NULL, object.value), ..object } })
    }

    /// `identity` in the type of its schema, with a null for each optional attribute that it leaves out.
    fn whole_identity(&self, identity: Value<'a>) -> Reply<'a, Value<'a>> {
        let arena = self.request.arena;
        let type_name = self.request.address.resource.type_name;
        let refuse = |detail: String| ProviderError::new(Code::InvalidImportIdentity, detail);
        let Some(schema) = self.request.schema.identity else {
            return Err(refuse(format!("{type_name} cannot be imported by identity. Set `id`.")));
        };
        if identity.is_null() {
            return Err(refuse("An identity cannot be null.".to_owned()));
        }
        let fields = schema.block.fields.iter();
        let constraint = arena.alloc(Type::Object(ObjectType {
            keys: arena.collect(fields.clone().map(|field| field.name)),
            types: arena.collect(fields.clone().map(|field| field.ty)),
            optional: arena.collect(fields.map(|field| (!field.flags.required).then_some(Value::NULL))),
        }));
        arena.convert(identity, constraint).map_err(|error| refuse(format!("For {type_name}: {}", error.detail())))
    }
}
