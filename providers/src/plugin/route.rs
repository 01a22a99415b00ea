//! Which process a call goes to: one that roots share, or one in the root's own folder.

use std::sync::{Arc, OnceLock};

use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Code;
use tfwave_core::provider::{Connection, Request};
use tfwave_core::value::Value;

use super::Plugin;
use crate::host::{LaunchSpec, ProcessSlot};
use crate::key::Key;
use crate::sharing::Surroundings;
use crate::sharing::reads::{Viewpoint, without_default_tags};
use crate::tags::has_tags;
use crate::wire::PluginError;
use crate::wire::encode::encode;
use crate::wire::messages::DynamicValue;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    RootFolder,
}

/// A provider configuration, as one root uses it.
pub struct Configured {
    pub slot: Arc<ProcessSlot>,
    /// `None` if its reads are not shared with other roots.
    pub viewpoint: Option<Viewpoint>,
    config: DynamicValue,
    is_known: bool,
    /// For the calls that need the root's folder, if `slot` runs elsewhere.
    in_folder: OnceLock<Arc<ProcessSlot>>,
}

impl Plugin<'_, '_> {
    /// The place for a call that sends `values`.
    pub(super) fn place(&self, request: &Request<'_, '_>, values: &[Value<'_>]) -> Place {
        let type_name = request.address.resource.type_name;
        match self.profile {
            Some(profile) if !profile.ties_call(type_name, values, &self.surroundings()) => Place::Anywhere,
            _ => Place::RootFolder,
        }
    }

    fn surroundings(&self) -> Surroundings<'_> {
        let settings = &self.session.settings;
        Surroundings { folder: &settings.folder, env: &settings.env, is_unwritten: &settings.is_unwritten }
    }

    fn spec(&self, place: Place) -> LaunchSpec {
        let settings = &self.session.settings;
        let is_own = place == Place::RootFolder || self.profile.is_none();
        if is_own {
            // The process starts there before its first call, which will report any failure.
            _ = (settings.prepare)(&[]);
        }
        let folder = is_own.then(|| settings.folder.clone());
        LaunchSpec { package: self.package.clone(), env: settings.env.clone(), folder }
    }

    pub(super) fn slot_for(&self, config: Value<'_>, encoded: DynamicValue) -> Arc<ProcessSlot> {
        let is_tied = self.profile.is_some_and(|profile| profile.ties_process(config, &self.surroundings()));
        self.slot_at(if is_tied { Place::RootFolder } else { Place::Anywhere }, encoded, !config.holds_unknown())
    }

    fn slot_at(&self, place: Place, config: DynamicValue, is_known: bool) -> Arc<ProcessSlot> {
        let caller = &*self.session.caller;
        caller.host.slot(self.spec(place), Some(config), self.is_private(is_known).then_some(caller.id))
    }

    /// Equal unknowns need not stand for equal values, and a root that is planned again trusts no other's process.
    fn is_private(&self, is_known: bool) -> bool {
        !is_known || (self.session.redo.has_begun() && has_tags(&self.package.source))
    }

    /// Numbers a slot that has accepted `config`.
    pub(super) fn connect(&self, slot: Arc<ProcessSlot>, config: Value<'_>, encoded: DynamicValue) -> Connection {
        let mut connections = self.connections.lock();
        let index = connections.iter().position(|known| known.slot.key() == slot.key()).unwrap_or_else(|| {
            let is_known = !config.holds_unknown();
            let is_shared = !self.is_private(is_known) && !slot.has_folder();
            let viewpoint = is_shared.then(|| self.viewpoint(config, &encoded)).flatten();
            let configured = Configured { slot, viewpoint, config: encoded, is_known, in_folder: OnceLock::new() };
            connections.push(Arc::new(configured));
            connections.len() - 1
        });
        Connection(index as u32 + 1)
    }

    fn viewpoint(&self, config: Value<'_>, encoded: &DynamicValue) -> Option<Viewpoint> {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let untagged = encode(&arena, without_default_tags(&arena, config), self.schemas.config().ok()?.ty).ok()?;
        let spec = self.spec(Place::Anywhere).key();
        let key = |config: &DynamicValue| Key::of([spec.bytes(), &config.msgpack]);
        Some(Viewpoint { exact: key(encoded), without_default_tags: key(&untagged) })
    }

    pub(super) fn connected(&self, connection: Connection) -> Option<Arc<Configured>> {
        self.connections.lock().get(connection.0.checked_sub(1)? as usize).cloned()
    }

    fn slot_of(&self, configured: &Configured, place: Place) -> Arc<ProcessSlot> {
        if place == Place::Anywhere || configured.slot.has_folder() {
            return configured.slot.clone();
        }
        configured.in_folder.get_or_init(|| self.slot_at(place, configured.config.clone(), configured.is_known)).clone()
    }

    /// Some providers crash if they are asked to plan before they are configured.
    pub(super) fn configured(
        &self,
        request: &Request<'_, '_>,
        values: &[Value<'_>],
    ) -> Result<Arc<ProcessSlot>, PluginError> {
        let unconfigured =
            || PluginError::new(Code::ProviderIsNotConfigured, "This is a bug in tfwave. Please report it.");
        let configured = self.connected(request.connection).ok_or_else(unconfigured)?;
        Ok(self.slot_of(&configured, self.place(request, values)))
    }

    /// A slot for a call that needs no configuration. One that the root has configured saves a launch.
    pub(super) fn any_slot(&self, connection: Connection, place: Place) -> Arc<ProcessSlot> {
        if let Some(configured) = self.connected(connection).or_else(|| self.connected(Connection(1))) {
            return self.slot_of(&configured, place);
        }
        let unconfigured = || self.session.caller.host.slot(self.spec(place), None, None);
        self.unconfigured[place as usize].get_or_init(unconfigured).clone()
    }
}
