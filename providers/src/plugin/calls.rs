//! Each of the engine's questions, as a request and its reply.

use bytes::Bytes;
use prost::Message;
use tfwave_core::address::Mode;
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::Code;
use tfwave_core::provider::{
    Applied, BlockSchema, Commit, Connection, FunctionSchema, ImportKey, Object, Planned, Provider, ProviderDiagnostic,
    ProviderError, Reply, Request, ResourceSchema,
};
use tfwave_core::state::StoredObject;
use tfwave_core::value::{Value, json};

use super::convert::{
    heed, path, placeless, receive_identity, receive_object, receive_value, send_identity, send_value,
};
use super::{Place, Plugin, instance_key};
use crate::made::NamedPaths;
use crate::pool::RootSettings;
use crate::stored::{raw_json, raw_state};
use crate::wire::decode::decode;
use crate::wire::encode::encode;
use crate::wire::messages::{self as wire, CAPABILITIES, DynamicValue};
use crate::wire::{Method, PluginError};

impl Provider for Plugin<'_, '_> {
    fn config_schema(&self) -> Reply<'_, &BlockSchema<'_>> {
        Ok(self.schemas.config()?)
    }

    fn meta_schema(&self) -> Reply<'_, Option<&BlockSchema<'_>>> {
        Ok(self.schemas.meta()?)
    }

    fn resource_schema(&self, mode: Mode, type_name: &str) -> Reply<'_, Option<&ResourceSchema<'_>>> {
        Ok(self.schemas.resource(mode, type_name)?)
    }

    fn function_schema(&self, name: &str) -> Reply<'_, Option<&FunctionSchema<'_>>> {
        Ok(self.schemas.function(name)?)
    }

    fn call_function<'a>(&'a self, arena: &Arena<'a>, name: &str, arguments: &[Value<'a>]) -> Reply<'a, Value<'a>> {
        let missing =
            || ProviderError::new(Code::UnknownProviderFunction, format!("The provider has no function {name}."));
        let function = self.schemas.function(name)?.ok_or_else(missing)?;
        let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let arguments = arguments.iter().zip(parameters).map(|(&value, parameter)| encode(arena, value, parameter.ty));
        let message = wire::FunctionRequest { name: name.into(), arguments: arguments.collect::<Result<_, _>>()? };
        let reply: wire::FunctionReply =
            self.call_pure(Connection::default(), Place::Anywhere, false, Method::CALL_FUNCTION, message)?;
        match reply.error {
            Some(error) => Err(ProviderError::new(Code::ProviderFunctionFailed, error.text)),
            None => Ok(decode(arena, reply.result.as_ref(), function.returns)?),
        }
    }

    fn configure<'a>(&'a self, config: Value<'a>, warnings: &mut Vec<ProviderDiagnostic<'a>>) -> Reply<'a, Connection> {
        let encoded = encode(&Arenas::default().lend(), config, self.schemas.config()?.ty)?;
        let slot = self.slot_for(config, encoded.clone());
        let reply: wire::Diagnostics = self.ask(slot.key(), false, |caller| {
            self.prepare(&slot, &encoded.msgpack)?;
            let slot = slot.clone();
            Ok(async move { slot.configure(&caller).await })
        })?;
        warnings.extend(reply.diagnostics.into_iter().map(placeless));
        Ok(self.connect(slot, config, encoded))
    }

    fn validate<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, ()> {
        let method = match request.address.resource.mode {
            Mode::Action => Method::VALIDATE_ACTION,
            Mode::Managed => Method::VALIDATE_RESOURCE,
            Mode::Data => Method::VALIDATE_DATA,
            Mode::Ephemeral => Method::VALIDATE_EPHEMERAL,
        };
        let message = config_request(request, config)?;
        let reply: wire::Diagnostics =
            self.call_pure(request.connection, self.place(request, &[config]), request.prefetch, method, message)?;
        heed(request, reply.diagnostics)
    }

    fn upgrade<'a>(&'a self, request: &mut Request<'_, 'a>, stored: &StoredObject<'a>) -> Reply<'a, Object<'a>> {
        let version = stored.schema_version;
        let schema = request.schema;
        refuse_newer("object", version, schema.version)?;
        let raw = raw_state(stored.attributes, (version == schema.version).then_some(schema.block.ty));
        let message = wire::UpgradeRequest { type_name: type_name(request), version, stored: Some(raw) };
        let reply: wire::StateReply = self.call(request, &[], Method::UPGRADE, message)?;
        let identity = self.upgrade_identity(request, stored)?;
        heed(request, reply.diagnostics)?;
        Ok(Object { value: receive_value(request, reply.state)?, identity, private: stored.private })
    }

    fn move_state<'a>(&'a self, request: &mut Request<'_, 'a>, stored: &StoredObject<'a>) -> Reply<'a, Object<'a>> {
        if !self.schemas.catalog.capabilities().move_resource_state {
            let detail = format!("{} cannot move an object from one resource type to another.", self.package.source);
            return Err(ProviderError::new(Code::ProviderCannotMove, detail));
        }
        let message = wire::MoveRequest {
            source_provider: stored.provider.source.into(),
            source_type_name: stored.address.resource.type_name.into(),
            source_version: stored.schema_version,
            source_state: Some(raw_state(stored.attributes, None)),
            target_type_name: type_name(request),
            source_private: Bytes::copy_from_slice(stored.private),
            source_identity: stored.identity.map(raw_json),
            source_identity_version: stored.identity_schema_version,
        };
        let reply: wire::MoveReply = self.call(request, &[], Method::MOVE, message)?;
        heed(request, reply.diagnostics)?;
        Ok(receive_object(request, reply.state, reply.identity, reply.private)?)
    }

    fn refresh<'a>(&'a self, request: &mut Request<'_, 'a>, object: Object<'a>) -> Reply<'a, Object<'a>> {
        let message = wire::RefreshRequest {
            type_name: type_name(request),
            state: send_value(request, object.value)?,
            private: Bytes::copy_from_slice(object.private),
            meta: self.meta(request)?,
            capabilities: CAPABILITIES,
            identity: send_identity(request, object.identity)?,
        };
        let reply: wire::RefreshReply = self.call(request, &[object.value], Method::REFRESH, message)?;
        heed(request, reply.diagnostics)?;
        // An absent state must not pass for an object that is gone.
        let state = reply.state.ok_or_else(|| PluginError::malformed("it has no state"))?;
        Ok(receive_object(request, Some(state), reply.identity, reply.private)?)
    }

    fn plan<'a>(
        &'a self,
        request: &mut Request<'_, 'a>,
        prior: Object<'a>,
        config: Value<'a>,
        proposed: Value<'a>,
    ) -> Reply<'a, Planned<'a>> {
        if proposed.is_null() && !self.schemas.catalog.capabilities().plan_destroy {
            let object = Object { value: Value::Null(request.schema.block.ty), identity: None, ..prior };
            return Ok(Planned { object, requires_replace: &[], legacy_type_system: false });
        }
        let message = wire::PlanRequest {
            type_name: type_name(request),
            prior: send_value(request, prior.value)?,
            proposed: send_value(request, proposed)?,
            config: send_value(request, config)?,
            private: Bytes::copy_from_slice(prior.private),
            meta: self.meta(request)?,
            capabilities: CAPABILITIES,
            identity: send_identity(request, prior.identity)?,
        };
        let reply: wire::PlanReply = self.call(request, &[prior.value, config], Method::PLAN, message)?;
        heed(request, reply.diagnostics)?;
        let arena = request.arena;
        let object = receive_object(request, reply.state, reply.identity, reply.private)?;
        self.check_tags(request, object.value);
        Ok(Planned {
            object,
            requires_replace: arena.collect(reply.requires_replace.iter().map(|to| &*arena.slice(&path(arena, to)))),
            legacy_type_system: reply.legacy_type_system,
        })
    }

    fn apply<'a>(&'a self, request: &mut Request<'_, 'a>, commit: Commit<'a>) -> Reply<'a, Applied<'a>> {
        let message = wire::ApplyRequest {
            type_name: type_name(request),
            prior: send_value(request, commit.prior)?,
            planned: send_value(request, commit.planned.value)?,
            config: send_value(request, commit.config)?,
            private: Bytes::copy_from_slice(commit.planned.private),
            meta: self.meta(request)?,
            identity: send_identity(request, commit.planned.identity)?,
        };
        let reply: wire::ApplyReply = self.call(request, &[commit.prior, commit.config], Method::APPLY, message)?;
        let errors = if let Err(ProviderError::Refused(errors)) = heed(request, reply.diagnostics) {
            errors
        } else {
            Vec::new()
        };
        // The object exists by now, so an identity that cannot be read must not lose it.
        let identity = receive_identity(request, reply.identity).unwrap_or_default();
        let object = Object { identity, ..receive_object(request, reply.state, None, reply.private)? };
        Ok(Applied { object, errors, legacy_type_system: reply.legacy_type_system })
    }

    fn import<'a>(&'a self, request: &mut Request<'_, 'a>, key: ImportKey<'a>) -> Reply<'a, Object<'a>> {
        let (id, identity) = match key {
            ImportKey::Id(id) => (id.into(), None),
            ImportKey::Identity(identity) => (String::new(), send_identity(request, Some(identity))?),
        };
        let message = wire::ImportRequest { type_name: type_name(request), id, capabilities: CAPABILITIES, identity };
        let reply: wire::ImportReply = self.call(request, &[], Method::IMPORT, message)?;
        heed(request, reply.diagnostics)?;
        let [imported] = reply.imported.try_into().map_err(|found: Vec<_>| {
            let detail = format!("An import block needs one object, and the provider found {}.", found.len());
            ProviderError::new(Code::ImportDidNotFindOneObject, detail)
        })?;
        Ok(receive_object(request, imported.state, imported.identity, imported.private)?)
    }

    fn plan_action<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, ()> {
        let message = config_request(request, config)?;
        let reply: wire::Diagnostics = self.call(request, &[config], Method::PLAN_ACTION, message)?;
        heed(request, reply.diagnostics)
    }

    fn read<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, Value<'a>> {
        match request.address.resource.mode {
            Mode::Ephemeral => self.open(request, config),
            _ => self.read_data(request, config),
        }
    }
}

impl Plugin<'_, '_> {
    fn meta<'a>(&'a self, request: &Request<'_, 'a>) -> Result<Option<DynamicValue>, PluginError> {
        let schema = self.schemas.meta()?;
        schema.map(|schema| encode(request.arena, request.meta.unwrap_or(Value::NULL), schema.ty)).transpose()
    }

    fn check_tags(&self, request: &Request<'_, '_>, planned: Value<'_>) {
        if let Some(configured) = self.connected(request.connection) {
            self.session.redo.check(&self.session.caller.host, &configured.slot, request, planned);
        }
    }

    fn upgrade_identity<'a>(
        &self,
        request: &mut Request<'_, 'a>,
        stored: &StoredObject<'a>,
    ) -> Reply<'a, Option<Value<'a>>> {
        let Some((text, schema)) = stored.identity.zip(request.schema.identity) else { return Ok(None) };
        let version = stored.identity_schema_version;
        refuse_newer("identity", version, schema.version)?;
        if version == schema.version {
            let identity = json::decode(request.arena, text, schema.block.ty);
            let identity =
                identity.map_err(|error| ProviderError::new(Code::StoredIdentityCannotBeRead, error.detail()))?;
            return Ok(Some(identity).filter(|value| !value.is_null()));
        }
        let message = wire::UpgradeRequest { type_name: type_name(request), version, stored: Some(raw_json(text)) };
        let reply: wire::UpgradeIdentityReply = self.call(request, &[], Method::UPGRADE_IDENTITY, message)?;
        heed(request, reply.diagnostics)?;
        Ok(receive_identity(request, reply.identity)?)
    }

    fn read_data<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, Value<'a>> {
        let message = wire::ReadDataRequest {
            type_name: type_name(request),
            config: send_value(request, config)?,
            meta: self.meta(request)?,
            capabilities: CAPABILITIES,
        };
        let slot = self.configured(request, &[config])?;
        let message = message.encode_to_vec();
        let key = instance_key(&slot, request, Method::READ_DATA, &message);
        let RootSettings { folder, made, .. } = &self.session.settings;
        let may_write = slot.has_folder();
        let reply: wire::StateReply = self.ask(key, request.prefetch, |caller| {
            self.prepare(&slot, &message)?;
            let paths = may_write.then(|| NamedPaths::new(made.clone(), folder, config));
            let viewpoint = self.connected(request.connection).and_then(|it| it.viewpoint).filter(|_| !may_write);
            let shared = viewpoint.and_then(|it| it.key(request.address.resource.type_name, &message));
            let reads = self.session.reads.clone();
            Ok(async move {
                let read = slot.read(&caller, &message, paths.as_ref());
                match shared {
                    Some(key) => reads.once(key, slot.key(), |slot| caller.host.has_process(slot), read).await,
                    None => read.await,
                }
            })
        })?;
        heed(request, reply.diagnostics)?;
        let result = receive_value(request, reply.state)?;
        self.check_tags(request, result);
        if may_write {
            made.search(key, folder, config, result);
        }
        Ok(result)
    }

    fn open<'a>(&self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, Value<'a>> {
        let slot = self.configured(request, &[config])?;
        let message = config_request(request, config)?.encode_to_vec();
        let key = instance_key(&slot, request, Method::OPEN, &message);
        let type_name = type_name(request);
        let reply: wire::OpenReply = self.ask(key, request.prefetch, |caller| {
            self.prepare(&slot, &message)?;
            Ok(async move {
                // In a task of its own, which is not cancelled with the root: what is opened must be closed.
                let opening = caller.host.chores.spawn(caller.clone().open(slot, type_name, message));
                opening.await.map_err(PluginError::malformed)?
            })
        })?;
        heed(request, reply.diagnostics)?;
        Ok(receive_value(request, reply.result)?)
    }
}

fn type_name(request: &Request<'_, '_>) -> String {
    request.address.resource.type_name.into()
}

fn config_request<'a>(request: &Request<'_, 'a>, config: Value<'a>) -> Result<wire::ConfigRequest, PluginError> {
    let config = send_value(request, config)?;
    Ok(wire::ConfigRequest { type_name: type_name(request), config, capabilities: CAPABILITIES })
}

fn refuse_newer(what: &str, stored: u64, current: u64) -> Result<(), PluginError> {
    if stored <= current {
        return Ok(());
    }
    let detail = format!(
        "The stored {what} has schema version {stored}, and this provider knows only up to {current}. \
         Use the provider release that wrote it, or a later one."
    );
    Err(PluginError::new(Code::StateFromNewerProvider, detail))
}
