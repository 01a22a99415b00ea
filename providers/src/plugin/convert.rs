//! Diagnostics, paths and objects, between the wire and the engine.

use bytes::Bytes;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Code;
use tfwave_core::provider::{Object, ProviderDiagnostic, ProviderError, Reply, Request};
use tfwave_core::value::{PathStep, Value};

use crate::wire::PluginError;
use crate::wire::decode::decode;
use crate::wire::encode::encode;
use crate::wire::messages::{AttributePath, Diagnostic, DynamicValue, Identity};

impl From<PluginError> for ProviderError<'_> {
    fn from(error: PluginError) -> Self {
        let errors = error.diagnostics.into_iter().filter(|diagnostic| !diagnostic.is_warning());
        ProviderError::Refused(errors.map(|said| ProviderDiagnostic { code: error.code, ..placeless(said) }).collect())
    }
}

pub fn placeless<'a>(Diagnostic { summary, detail, .. }: Diagnostic) -> ProviderDiagnostic<'a> {
    ProviderDiagnostic { code: Code::FromProvider, summary, detail, path: Vec::new() }
}

/// A path ends where it would enter a set, whose items have no names.
pub fn path<'a>(arena: &Arena<'a>, path: &AttributePath) -> Vec<PathStep<'a>> {
    let steps = path.steps.iter().map_while(|step| {
        let attribute = step.attribute.as_ref().map(|name| PathStep::Attribute(arena.normalized(name)));
        let key = step.key.as_ref().map(|key| PathStep::Key(arena.normalized(key)));
        attribute.or(key).or(step.index.map(PathStep::Index))
    });
    steps.collect()
}

/// Hands the warnings to the request, and refuses if there are errors.
pub fn heed<'a>(request: &mut Request<'_, 'a>, diagnostics: Vec<Diagnostic>) -> Reply<'a, ()> {
    let mut errors = Vec::new();
    for diagnostic in diagnostics {
        let path = diagnostic.attribute.as_ref().map(|attribute| path(request.arena, attribute)).unwrap_or_default();
        let kind = if diagnostic.is_warning() { &mut *request.warnings } else { &mut errors };
        kind.push(ProviderDiagnostic { path, ..placeless(diagnostic) });
    }
    if errors.is_empty() { Ok(()) } else { Err(ProviderError::Refused(errors)) }
}

pub fn send_value<'a>(request: &Request<'_, 'a>, value: Value<'a>) -> Result<Option<DynamicValue>, PluginError> {
    encode(request.arena, value, request.schema.block.ty).map(Some)
}

pub fn send_identity<'a>(
    request: &Request<'_, 'a>,
    identity: Option<Value<'a>>,
) -> Result<Option<Identity>, PluginError> {
    let Some((identity, schema)) = identity.filter(|value| !value.is_null()).zip(request.schema.identity) else {
        return Ok(None);
    };
    Ok(Some(Identity { data: Some(encode(request.arena, identity, schema.block.ty)?) }))
}

pub fn receive_value<'a>(request: &Request<'_, 'a>, value: Option<DynamicValue>) -> Result<Value<'a>, PluginError> {
    decode(request.arena, value.as_ref(), request.schema.block.ty)
}

pub fn receive_identity<'a>(
    request: &Request<'_, 'a>,
    identity: Option<Identity>,
) -> Result<Option<Value<'a>>, PluginError> {
    let Some((identity, schema)) = identity.zip(request.schema.identity) else { return Ok(None) };
    Ok(Some(decode(request.arena, identity.data.as_ref(), schema.block.ty)?).filter(|value| !value.is_null()))
}

pub fn receive_object<'a>(
    request: &Request<'_, 'a>,
    value: Option<DynamicValue>,
    identity: Option<Identity>,
    private: Bytes,
) -> Result<Object<'a>, PluginError> {
    let value = receive_value(request, value)?;
    let identity = receive_identity(request, identity)?;
    Ok(Object { value, identity, private: request.arena.slice(&private) })
}
