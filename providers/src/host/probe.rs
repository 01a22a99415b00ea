//! Proves, once for each executable, that a process takes on other tags when it is configured again.

use prost::Message;
use tfwave_core::address::Mode;
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::provider::BlockSchema;
use tfwave_core::value::{Type, Value};

use super::process::Process;
use super::{Host, LaunchSpec, Package};
use crate::schema::{SchemaCache, Schemas};
use crate::tags::{DEFAULT_BLOCK, DEFAULTS_SOURCE, IGNORE_BLOCK, Tags, field, with_fields};
use crate::wire::decode::decode;
use crate::wire::encode::encode;
use crate::wire::messages::{CAPABILITIES, DynamicValue, PlanReply, PlanRequest, ReadDataRequest, StateReply};
use crate::wire::{Method, PluginError, parse};

/// Planning one needs no request to AWS.
const RESOURCE_TYPE: &str = "aws_sqs_queue";

/// Default tags, and the keys to ignore.
type Round = (&'static [(&'static str, &'static str)], &'static [&'static str]);

/// From one round to the next, tags come, change and go, and so does an ignored key.
const ROUNDS: [Round; 4] = [
    (&[("probe-a", "1"), ("probe-b", "1")], &[]),
    (&[("probe-a", "2"), ("probe-c", "2")], &["probe-c"]),
    (&[("probe-c", "3")], &[]),
    (&[], &[]),
];

impl Package {
    /// Whether an earlier run, or this one, has found that its processes cannot be leased.
    pub(super) fn refuses_leases(&self) -> bool {
        *self.allows_leases.lock() == Some(false)
    }

    /// Has every later configuration get a new process, in this run and those after it.
    pub fn distrust(&self, host: &Host) {
        self.record(host, false);
    }

    /// Whether its processes can be leased. If that is not known yet, it is tried on an idle `process` of the family
    /// of `config`.
    pub(super) async fn prove_leases(
        &self,
        host: &Host,
        spec: &LaunchSpec,
        process: &Process,
        config: &DynamicValue,
    ) -> bool {
        let _probing = self.probing.lock().await;
        if self.allows_leases.lock().is_none() {
            match probe(host, spec, process, config).await {
                Ok(verdict) => self.record(host, verdict),
                // The cause may be a passing one, such as the network, so the next run tries again.
                Err(_) => *self.allows_leases.lock() = Some(false),
            }
        }
        !self.refuses_leases()
    }

    fn record(&self, host: &Host, verdict: bool) {
        *self.allows_leases.lock() = Some(verdict);
        host.shelf.store_allows_leases(self.digest, verdict);
    }

    /// Runs `work` with schemas that live no longer than it does.
    pub(super) fn with_schemas<T>(
        &self,
        work: impl for<'a> FnOnce(&Arena<'a>, &Schemas<'a>) -> Result<T, PluginError>,
    ) -> Result<T, PluginError> {
        let catalog = self.catalog.get().ok_or_else(|| PluginError::malformed("it has no schemas"))?.clone()?;
        let arenas = Arenas::default();
        let cache = SchemaCache::new(&arenas, None);
        work(&arenas.lend(), cache.adopt(self.digest, &catalog))
    }
}

/// The requests of one round, and the tags that the replies must show.
struct Questions {
    config: DynamicValue,
    plan: Vec<u8>,
    read: Vec<u8>,
    tags: Tags,
}

async fn probe(host: &Host, spec: &LaunchSpec, process: &Process, config: &DynamicValue) -> Result<bool, PluginError> {
    let source = &spec.package.source;
    for round in ROUNDS {
        let questions = spec.package.with_schemas(|arena, schemas| ask(arena, schemas, spec, config, round))?;
        process.configure(host, source, &questions.config).await?;
        let plan: PlanReply = parse(process.call(host, source, Method::PLAN, &questions.plan).await?)?;
        let read: StateReply = parse(process.call(host, source, Method::READ_DATA, &questions.read).await?)?;
        PluginError::check([plan.diagnostics, read.diagnostics].concat())?;
        let is_right = spec.package.with_schemas(|arena, schemas| {
            let planned = decode(arena, plan.state.as_ref(), block(schemas, Mode::Managed, RESOURCE_TYPE)?.ty)?;
            let result = decode(arena, read.state.as_ref(), block(schemas, Mode::Data, DEFAULTS_SOURCE)?.ty)?;
            let all = field(planned, "tags_all");
            let is_told = !all.is_null() && !all.holds_unknown();
            Ok(is_told && questions.tags.fit_plan(planned) && questions.tags.fit_defaults(result))
        })?;
        if !is_right {
            return Ok(false);
        }
    }
    Ok(true)
}

fn ask<'a>(
    arena: &Arena<'a>,
    schemas: &Schemas<'a>,
    spec: &LaunchSpec,
    config: &DynamicValue,
    (defaults, ignored): Round,
) -> Result<Questions, PluginError> {
    let provider = schemas.config()?;
    let blocks = |name: &str, argument: &str, value: Value<'a>| {
        let nested = provider.field(name).and_then(|it| it.nested()).filter(|_| !value.children().is_empty());
        let block = nested.map(|nested| with_fields(arena, nested.block.empty_value(arena), &[(argument, value)]));
        arena.tuple(arena.slice(block.as_slice()))
    };
    let keys = arena.tuple(arena.collect(ignored.iter().map(|key| arena.string(key))));
    let tags = [
        (DEFAULT_BLOCK, blocks(DEFAULT_BLOCK, "tags", map(arena, defaults))),
        (IGNORE_BLOCK, blocks(IGNORE_BLOCK, "keys", keys)),
    ];
    let config = with_fields(arena, decode(arena, Some(config), provider.ty)?, &tags);

    let meta = schemas.meta()?.map(|meta| encode(arena, Value::NULL, meta.ty)).transpose()?;
    let resource = block(schemas, Mode::Managed, RESOURCE_TYPE)?;
    let queue = with_fields(arena, resource.empty_value(arena), &[("tags", map(arena, &[("probe-own", "1")]))]);
    let queue = Some(encode(arena, queue, resource.ty)?);
    let plan = PlanRequest {
        type_name: RESOURCE_TYPE.into(),
        prior: Some(encode(arena, Value::NULL, resource.ty)?),
        proposed: queue.clone(),
        config: queue,
        meta: meta.clone(),
        capabilities: CAPABILITIES,
        ..PlanRequest::default()
    };
    let source = block(schemas, Mode::Data, DEFAULTS_SOURCE)?;
    let read = ReadDataRequest {
        type_name: DEFAULTS_SOURCE.into(),
        config: Some(encode(arena, source.empty_value(arena), source.ty)?),
        meta,
        capabilities: CAPABILITIES,
    };
    Ok(Questions {
        config: encode(arena, config, provider.ty)?,
        plan: plan.encode_to_vec(),
        read: read.encode_to_vec(),
        tags: Tags::of(config, spec.variables()),
    })
}

fn block<'a>(schemas: &Schemas<'a>, mode: Mode, type_name: &str) -> Result<&'a BlockSchema<'a>, PluginError> {
    let schema = schemas.resource(mode, type_name)?;
    Ok(&schema.ok_or_else(|| PluginError::malformed(format!("it has no {type_name}")))?.block)
}

fn map<'a>(arena: &Arena<'a>, entries: &[(&'static str, &str)]) -> Value<'a> {
    let mut entries: Vec<_> = entries.iter().map(|&(key, value)| (key, arena.string(value))).collect();
    let (keys, values) = arena.sorted_entries(&mut entries);
    arena.map(&Type::String, keys, values)
}
