//! One provider configuration, and whichever process serves it at the moment.

use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use hashbrown::HashMap;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;

use super::account::Account;
use super::ledger::{Terms, Use};
use super::process::{CallError, Process};
use super::{Caller, Family, Host, LaunchSpec, Package, RootId};
use crate::key::Key;
use crate::made::NamedPaths;
use crate::tags::Tags;
use crate::wire::messages::{Diagnostic, Diagnostics, DynamicValue};
use crate::wire::{Method, PluginError};

/// More than there can be calls.
const ALL_PERMITS: u32 = 1 << 28;

/// If its process crashes, is stopped to make room or is leased to another slot, the next call gets it another.
pub struct ProcessSlot {
    pub(super) spec: LaunchSpec,
    /// `None` for the process that validates and runs functions before any configuration is known.
    pub(super) config: Option<DynamicValue>,
    tags: Option<Tags>,
    /// `None` if it shares no process with configurations that have other tags.
    pub(super) family: Option<Arc<Family>>,
    /// Whether it has ever had a process that was configured for another slot before.
    pub(super) has_inherited: AtomicBool,
    /// Having been configured again may be why a process crashed, so the slot then gets new ones only.
    pub(super) has_crashed: AtomicBool,
    terms: Terms,
    account: Arc<Account>,
    /// A call that is tried again alone takes them all.
    permits: Semaphore,
    starting: tokio::sync::Mutex<()>,
    /// Fires when the memory budget first has room for the process.
    pub(super) admitted: CancellationToken,
    /// How the first start went: its warnings, or why there is no use in trying again.
    pub(super) first_start: OnceLock<Result<Vec<Diagnostic>, PluginError>>,
    /// Replies that depend on nothing but the request.
    remembered: Mutex<HashMap<Key, Arc<OnceCell<Bytes>>>>,
}

/// Keeps a slot's process from being stopped.
pub(super) struct Entered {
    host: Arc<Host>,
    key: Key,
    kind: Use,
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.host.ledger.lock().leave(self.key, self.kind);
    }
}

impl Host {
    /// Roots that ask for the same `spec` and `config` get the same slot, unless the configuration has an `owner`.
    pub fn slot(&self, spec: LaunchSpec, config: Option<DynamicValue>, owner: Option<RootId>) -> Arc<ProcessSlot> {
        let bare = spec.key();
        let owner_id = owner.map(RootId::to_le_bytes);
        let configured =
            |config: &DynamicValue| Key::of([bare.bytes(), &config.msgpack, owner_id.as_slice().as_flattened()]);
        let key = config.as_ref().map_or(bare, configured);
        if let Some(slot) = self.slots.lock().get(&key) {
            return slot.clone();
        }
        let is_shared = spec.folder.is_none() && owner.is_none();
        let may_lease = is_shared && !self.limits.is_applying && !spec.package.refuses_leases();
        let (tags, untagged) = config.as_ref().and_then(|config| spec.split_tags(config)).unzip();
        let account = self.account(&spec, untagged.as_ref().or(config.as_ref()));
        let family = untagged.filter(|_| may_lease).map(|untagged| self.family(&spec, &untagged));
        let terms = Terms {
            key,
            estimate: spec.package.estimate,
            donor: config.is_some().then_some(bare),
            is_shared,
            family: family.as_ref().map(|family| family.key),
        };
        let make = || ProcessSlot {
            spec,
            config,
            tags,
            family,
            has_inherited: false.into(),
            has_crashed: false.into(),
            terms,
            account,
            permits: Semaphore::new(ALL_PERMITS as usize),
            starting: tokio::sync::Mutex::default(),
            admitted: CancellationToken::new(),
            first_start: OnceLock::new(),
            remembered: Mutex::default(),
        };
        self.slots.lock().entry(key).or_insert_with(|| Arc::new(make())).clone()
    }
}

impl ProcessSlot {
    pub fn key(&self) -> Key {
        self.terms.key
    }

    /// Whether its process runs in a root's own folder.
    pub fn has_folder(&self) -> bool {
        self.spec.folder.is_some()
    }

    pub fn tags(&self) -> Option<&Tags> {
        self.tags.as_ref()
    }

    pub fn has_inherited(&self) -> bool {
        self.has_inherited.load(Relaxed)
    }

    pub fn package(&self) -> &Package {
        &self.spec.package
    }

    pub(super) fn source(&self) -> &str {
        &self.spec.package.source
    }

    pub(super) fn enter(&self, caller: &Caller, kind: Use) -> Entered {
        caller.host.ledger.lock().enter(self.terms, caller.id, kind);
        Entered { host: caller.host.clone(), key: self.key(), kind }
    }

    /// Finds out whether the provider accepts the configuration. The reply is a [`Diagnostics`] of its warnings.
    pub async fn configure(&self, caller: &Caller) -> Result<Bytes, PluginError> {
        let _entered = self.enter(caller, Use::Call);
        if self.first_start.get().is_none() {
            let started = caller.clock.time(self.admitted.cancelled(), self.process(&caller.host));
            caller.host.stop.unless_asked(started).await???;
        }
        let diagnostics = self.first_start.get().cloned().transpose()?.unwrap_or_default();
        Ok(Diagnostics { diagnostics }.encode_to_vec().into())
    }

    pub async fn call(&self, caller: &Caller, method: Method, request: &[u8]) -> Result<Bytes, PluginError> {
        Ok(self.call_process(caller, method, request, None).await?.0)
    }

    /// Reads a data source, which may write to any of `paths`.
    pub async fn read(
        &self,
        caller: &Caller,
        request: &[u8],
        paths: Option<&NamedPaths>,
    ) -> Result<Bytes, PluginError> {
        Ok(self.call_process(caller, Method::READ_DATA, request, paths).await?.0)
    }

    /// Like [`Self::call`], but all roots share one reply to each `request`.
    pub async fn call_once(&self, caller: &Caller, method: Method, request: &[u8]) -> Result<Bytes, PluginError> {
        let key = Key::of([method.name().as_bytes(), request]);
        if let Some(reply) = self.family.as_ref().and_then(|family| family.remembered.lock().get(&key).cloned()) {
            return Ok(reply);
        }
        let _entered = self.enter(caller, Use::Call);
        let cell = self.remembered.lock().entry(key).or_default().clone();
        let reply = cell.get_or_try_init(|| self.call(caller, method, request)).await?;
        if let Some(family) = &self.family {
            family.remembered.lock().insert(key, reply.clone());
        }
        Ok(reply.clone())
    }

    /// A crash takes down every call in flight. Each is then tried again alone, so only the culprit fails.
    pub(super) async fn call_process(
        &self,
        caller: &Caller,
        method: Method,
        request: &[u8],
        paths: Option<&NamedPaths>,
    ) -> Result<(Bytes, Arc<Process>), PluginError> {
        let _entered = self.enter(caller, Use::Call);
        let host = &caller.host;
        let mut is_alone = false;
        let mut may_start_over = true;
        loop {
            let permits = if is_alone { ALL_PERMITS } else { 1 };
            let _permits = host.stop.unless_asked(self.permits.acquire_many(permits)).await?;
            if let Some(error) = caller.wrecked.lock().get(&self.key()) {
                return Err(error.clone());
            }
            let process = host.stop.unless_asked(self.process(host)).await??;
            // After the process, so that no turn is held while waiting for memory or for a lease.
            let turn = host.stop.unless_asked(self.account.turn(caller.id, method, request)).await?;
            // A call that was still queueing is no suspect in a crash.
            if !process.is_alive() && std::mem::take(&mut may_start_over) {
                continue;
            }
            let call =
                caller.clock.time(ready(()), turn.take(Box::pin(process.call(host, self.source(), method, request))));
            // Only now, so that a read whose turn it is never waits for memory that the next one holds.
            let replied = match paths {
                Some(paths) => paths.watch(host, call).await,
                None => call.await,
            };
            match replied? {
                Ok(reply) => return Ok((reply, process)),
                Err(CallError::Crashed(mut error)) if method == Method::APPLY => {
                    let warning = "The change was not tried again. It may have been made, in whole or in part, with \
                                   nothing in the state to show it.";
                    for said in &mut error.diagnostics {
                        said.detail = format!("{warning} {}", said.detail);
                    }
                    return Err(error);
                }
                Err(CallError::Crashed(_)) if !is_alone => {
                    self.has_crashed.store(true, Relaxed);
                    is_alone = true;
                }
                Err(CallError::Crashed(error) | CallError::Hung(error)) => {
                    caller.wrecked.lock().insert(self.key(), error.clone());
                    return Err(error);
                }
                Err(other) => return Err(other.into()),
            }
        }
    }

    /// The live process, started if need be. The caller has entered the slot.
    pub(super) async fn process(&self, host: &Host) -> Result<Arc<Process>, PluginError> {
        let _starting = self.starting.lock().await;
        if let Some(Err(error)) = self.first_start.get() {
            return Err(error.clone());
        }
        let running = host.ledger.lock().process(self.key()).filter(|process| process.is_alive()).cloned();
        if let Some(process) = running {
            return Ok(process);
        }
        let started = self.start(host).await;
        self.first_start.get_or_init(|| started.clone().map(|(_, warnings)| warnings));
        let (process, _) = started?;
        host.ledger.lock().install(self.key(), process.clone());
        Ok(process)
    }
}
