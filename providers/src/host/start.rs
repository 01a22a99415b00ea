//! Getting a slot its process: a new one, or the lease of one that served the same configuration with other tags.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use hashbrown::HashMap;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::OnceCell;

use tfwave_core::diagnostic::Code;

use super::process::Process;
use super::{Host, LaunchSpec, ProcessSlot};
use crate::key::Key;
use crate::tags::{Tags, has_tags, without_tags};
use crate::wire::decode::decode;
use crate::wire::encode::encode;
use crate::wire::messages::{Diagnostic, DynamicValue, ValidateProviderReply, ValidateProviderRequest};
use crate::wire::{Method, PluginError, parse};

/// The configurations that differ only in their tags.
pub(super) struct Family {
    pub key: Key,
    /// The warnings from validating a member whose tags are ordinary.
    validated: OnceCell<Vec<Diagnostic>>,
    /// Replies that depend on nothing but the request. One that is still to come is not waited for, since the member
    /// that asked may be queued for the very process that the waiting one has.
    pub remembered: Mutex<HashMap<Key, Bytes>>,
}

impl LaunchSpec {
    /// The tags of `config` and the rest of it, for a provider that has tags.
    pub(super) fn split_tags(&self, config: &DynamicValue) -> Option<(Tags, DynamicValue)> {
        let split = has_tags(&self.package.source).then(|| {
            self.package.with_schemas(|arena, schemas| {
                let ty = schemas.config()?.ty;
                let config = decode(arena, Some(config), ty)?;
                Ok((Tags::of(config, self.variables()), encode(arena, without_tags(arena, config), ty)?))
            })
        });
        split?.ok()
    }

    /// The process's environment. Of two variables with one name, the later counts.
    pub(super) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let inherited = std::env::vars_os();
        let inherited = inherited.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        inherited.chain(self.env.iter().cloned())
    }
}

impl Host {
    pub(super) fn family(&self, spec: &LaunchSpec, untagged: &DynamicValue) -> Arc<Family> {
        let key = Key::of([b"family", spec.key().bytes(), &untagged.msgpack]);
        let make = || Arc::new(Family { key, validated: OnceCell::new(), remembered: Mutex::default() });
        self.families.lock().entry(key).or_insert_with(make).clone()
    }
}

impl ProcessSlot {
    /// Gives the configured process, and the provider's warnings.
    pub(super) async fn start(&self, host: &Host) -> Result<(Arc<Process>, Vec<Diagnostic>), PluginError> {
        let granted = host.ledger.lock().request(self.key());
        host.has_queue.notify_one();
        let passed = granted.await.map_err(|_| PluginError::new(Code::ProviderDidNotStart, "The run is over."))?;
        self.admitted.cancel();
        let mut passed = passed.filter(|process| process.is_alive());
        if let Some(used) = passed.take_if(|process| process.is_configured())
            && let Some(warnings) = self.inherit(host, &used).await
        {
            return Ok((used, warnings));
        }
        let process = match passed {
            Some(unconfigured) => unconfigured,
            None => Arc::new(self.launch(host).await?),
        };
        let warnings = self.set_up(host, &process).await?;
        Ok((process, warnings))
    }

    /// Configures a process that another slot has used. At any doubt or error, a new process is to have the last word.
    async fn inherit(&self, host: &Host, process: &Process) -> Option<Vec<Diagnostic>> {
        let is_fit = process.has_answered_all()
            && !self.has_crashed.load(Relaxed)
            && self.spec.package.prove_leases(host, &self.spec, process, self.config.as_ref()?).await;
        if !is_fit {
            return None;
        }
        let warnings = self.set_up(host, process).await.ok()?;
        self.has_inherited.store(true, Relaxed);
        host.count(|counters| counters.leases += 1);
        Some(warnings)
    }

    async fn set_up(&self, host: &Host, process: &Process) -> Result<Vec<Diagnostic>, PluginError> {
        let Some(config) = &self.config else { return Ok(Vec::new()) };
        let validate = || async {
            let request = ValidateProviderRequest { config: Some(config.clone()) }.encode_to_vec();
            let reply = process.call(host, self.source(), Method::VALIDATE_PROVIDER, &request).await?;
            PluginError::check(parse::<ValidateProviderReply>(reply)?.diagnostics)
        };
        let mut warnings = match self.family.as_ref().filter(|_| self.tags().is_some_and(|tags| tags.are_ordinary)) {
            _ if self.first_start.get().is_some() => Vec::new(),
            Some(family) => family.validated.get_or_try_init(validate).await?.clone(),
            None => validate().await?,
        };
        warnings.extend(process.configure(host, self.source(), config).await?);
        Ok(warnings)
    }

    async fn launch(&self, host: &Host) -> Result<Process, PluginError> {
        let _turn = host.launching.acquire().await;
        let process = Process::launch(host, &self.spec).await?;
        // Older plugins set themselves up when they are asked for their schemas.
        if let Some(Ok(catalog)) = self.spec.package.catalog.get()
            && !catalog.capabilities().schema_optional
        {
            process.call(host, self.source(), Method::SCHEMA, &[]).await?;
        }
        Ok(process)
    }
}
