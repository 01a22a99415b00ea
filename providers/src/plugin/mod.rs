//! One root's view of one plugin: its calls, and the keys under which they are remembered.

mod calls;
mod convert;
mod route;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use tfwave_core::diagnostic::Code;
use tfwave_core::provider::{Connection, ProviderError, Reply, Request};
use tfwave_core::value::Value;

use self::route::{Configured, Place};
use crate::host::{Caller, Package, ProcessSlot};
use crate::key::Key;
use crate::pool::Session;
use crate::schema::Schemas;
use crate::sharing::Profile;
use crate::wire::{Method, PluginError, parse};

pub struct Plugin<'p, 'r> {
    session: Arc<Session<'p, 'r>>,
    package: Arc<Package>,
    schemas: &'p Schemas<'r>,
    /// `None` if every process is the root's own.
    profile: Option<&'static Profile>,
    /// One for each [`Place`].
    unconfigured: [OnceLock<Arc<ProcessSlot>>; 2],
    /// The slots that accepted their configuration. Connections count from 1, so the default is none of them.
    connections: Mutex<Vec<Arc<Configured>>>,
}

impl<'p, 'r> Plugin<'p, 'r> {
    pub fn new(session: Arc<Session<'p, 'r>>, package: Arc<Package>, schemas: &'p Schemas<'r>) -> Self {
        let profile = Profile::of(&package.source).filter(|_| !session.caller.host.limits.is_applying);
        Self { session, package, schemas, profile, unconfigured: Default::default(), connections: Mutex::default() }
    }

    /// Makes the root's folder ready for the process of `slot` to get `message`.
    fn prepare(&self, slot: &ProcessSlot, message: &[u8]) -> Result<(), PluginError> {
        if !slot.has_folder() {
            return Ok(());
        }
        (self.session.settings.prepare)(message)
            .map_err(|detail| PluginError::new(Code::WorkingFolderCannotBePrepared, detail))
    }

    fn ask<'a, R: Message + Default, W: Future<Output = Result<Bytes, PluginError>> + Send + 'static>(
        &self,
        key: Key,
        is_prefetch: bool,
        work: impl FnOnce(Arc<Caller>) -> Result<W, PluginError>,
    ) -> Reply<'a, R> {
        let session = &self.session;
        let reply = session.replies.ask(key, !is_prefetch, |promise| {
            let work = work(session.caller.clone());
            session.call(promise, async { work?.await });
        });
        Ok(parse(reply.ok_or(ProviderError::Pending)??)?)
    }

    /// Makes a call that sends `values` of one instance. Two instances never share a reply, however alike they are.
    fn call<'a, R: Message + Default>(
        &self,
        request: &Request<'_, 'a>,
        values: &[Value<'a>],
        method: Method,
        message: impl Message,
    ) -> Reply<'a, R> {
        let slot = self.configured(request, values)?;
        let message = message.encode_to_vec();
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
        place: Place,
        is_prefetch: bool,
        method: Method,
        message: impl Message,
    ) -> Reply<'a, R> {
        let message = message.encode_to_vec();
        let key =
            Key::of([self.package.source.as_bytes(), method.name().as_bytes(), &connection.0.to_le_bytes(), &message]);
        self.ask(key, is_prefetch, |caller| {
            let slot = self.any_slot(connection, place);
            self.prepare(&slot, &message)?;
            Ok(async move { slot.call_once(&caller, method, &message).await })
        })
    }
}

fn instance_key(slot: &ProcessSlot, request: &Request<'_, '_>, method: Method, message: &[u8]) -> Key {
    Key::of([slot.key().bytes(), request.address.to_string().as_bytes(), method.name().as_bytes(), message])
}
