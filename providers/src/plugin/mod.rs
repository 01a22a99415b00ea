//! One root's view of one plugin: which process each call goes to, and under which key it is remembered.

mod calls;
mod convert;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use tfwave_core::provider::{Connection, Halt, Reply, Request};
use tfwave_core::value::Value;

use crate::host::{Caller, Package, Site, Slot};
use crate::key::Key;
use crate::pool::Session;
use crate::schema::Schemas;
use crate::sharing::needs_folder;
use crate::wire::messages::DynamicValue;
use crate::wire::{Failure, Method, parse};

pub struct Plugin<'p, 'r> {
    session: Arc<Session<'p, 'r>>,
    package: Arc<Package>,
    schemas: &'p Schemas<'r>,
    unconfigured: OnceLock<Arc<Slot>>,
    /// The slots that accepted their configuration. Connections count from 1, so the default is none of them.
    connections: Mutex<Vec<Arc<Slot>>>,
}

impl<'p, 'r> Plugin<'p, 'r> {
    pub fn new(session: Arc<Session<'p, 'r>>, package: Arc<Package>, schemas: &'p Schemas<'r>) -> Self {
        Self { session, package, schemas, unconfigured: OnceLock::new(), connections: Mutex::default() }
    }

    fn site(&self, config: Value<'_>) -> Site {
        let settings = &self.session.settings;
        let variable = |name: &str| {
            let own = settings.env.iter().find(|entry| entry.0 == name);
            own.map(|entry| entry.1.clone()).or_else(|| std::env::var(name).ok())
        };
        let is_own =
            self.session.caller.host.limits.is_applying || needs_folder(&self.package.source, config, variable);
        if is_own {
            // The process starts there before its first call, which will report any failure.
            _ = (settings.prepare)(&[]);
        }
        let folder = is_own.then(|| settings.folder.clone());
        Site { package: self.package.clone(), env: settings.env.clone(), folder }
    }

    fn slot_for(&self, config: Value<'_>, encoded: DynamicValue) -> Arc<Slot> {
        let caller = &*self.session.caller;
        // Equal unknowns need not stand for equal values.
        caller.host.slot(self.site(config), Some(encoded), config.holds_unknown().then_some(caller.id))
    }

    fn connect(&self, slot: Arc<Slot>) -> Connection {
        let mut connections = self.connections.lock();
        let index = connections.iter().position(|known| known.key() == slot.key()).unwrap_or_else(|| {
            connections.push(slot);
            connections.len() - 1
        });
        Connection(index as u32 + 1)
    }

    fn connected(&self, connection: Connection) -> Option<Arc<Slot>> {
        self.connections.lock().get(connection.0.checked_sub(1)? as usize).cloned()
    }

    /// Some providers crash if they are asked to plan before they are configured.
    fn configured(&self, request: &Request<'_, '_>) -> Result<Arc<Slot>, Failure> {
        let unconfigured = || Failure::new("Provider is not configured", "This is a bug in tfwave. Please report it.");
        self.connected(request.connection).ok_or_else(unconfigured)
    }

    /// A slot for a call that needs no configuration. One that the root has configured saves a launch.
    fn any_slot(&self, connection: Connection) -> Arc<Slot> {
        let unconfigured = || self.session.caller.host.slot(self.site(Value::NULL), None, None);
        let configured = self.connected(connection).or_else(|| self.connected(Connection(1)));
        configured.unwrap_or_else(|| self.unconfigured.get_or_init(unconfigured).clone())
    }

    /// Makes the root's folder ready for the process of `slot` to get `message`.
    fn prepare(&self, slot: &Slot, message: &[u8]) -> Result<(), Failure> {
        if !slot.has_folder() {
            return Ok(());
        }
        (self.session.settings.prepare)(message)
            .map_err(|detail| Failure::new("Working folder cannot be prepared", detail))
    }

    fn ask<'a, R: Message + Default, W: Future<Output = Result<Bytes, Failure>> + Send + 'static>(
        &self,
        key: Key,
        is_prefetch: bool,
        work: impl FnOnce(Arc<Caller>) -> Result<W, Failure>,
    ) -> Reply<'a, R> {
        let session = &self.session;
        let reply = session.replies.ask(key, !is_prefetch, |promise| {
            let work = work(session.caller.clone());
            session.call(promise, async { work?.await });
        });
        Ok(parse(reply.ok_or(Halt::Pending)??)?)
    }

    /// Makes a call about one instance. Two instances never share a reply, however alike they are.
    fn call<'a, R: Message + Default>(
        &self,
        request: &Request<'_, 'a>,
        method: Method,
        message: impl Message,
    ) -> Reply<'a, R> {
        let (slot, message) = (self.configured(request)?, message.encode_to_vec());
        let key = instance_key(&slot, request, method, &message);
        self.ask(key, request.prefetch, |caller| {
            self.prepare(&slot, &message)?;
            Ok(async move { slot.call(&caller, method, &message).await })
        })
    }

    /// Makes a call whose reply depends on `message` alone.
    fn call_pure<'a, R: Message + Default>(
        &self,
        connection: Connection,
        is_prefetch: bool,
        method: Method,
        message: impl Message,
    ) -> Reply<'a, R> {
        let message = message.encode_to_vec();
        let key =
            Key::of([self.package.source.as_bytes(), method.name().as_bytes(), &connection.0.to_le_bytes(), &message]);
        self.ask(key, is_prefetch, |caller| {
            let slot = self.any_slot(connection);
            self.prepare(&slot, &message)?;
            Ok(async move { slot.call_once(&caller, method, &message).await })
        })
    }
}

fn instance_key(slot: &Slot, request: &Request<'_, '_>, method: Method, message: &[u8]) -> Key {
    Key::of([slot.key().bytes(), request.address.to_string().as_bytes(), method.name().as_bytes(), message])
}
