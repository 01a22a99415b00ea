//! Planning a root again on new processes, after a leased one has answered with tags that are not the root's.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use tfwave_core::address::Mode;
use tfwave_core::provider::Request;
use tfwave_core::value::Value;

use crate::host::{Host, ProcessSlot};
use crate::tags::DEFAULTS_SOURCE;

#[derive(Default)]
pub struct Redo {
    /// The address of the first instance whose tags did not fit.
    suspect: Mutex<Option<String>>,
    has_begun: AtomicBool,
}

impl Redo {
    /// Checks a `planned` object, or the result of a data source, against the tags of the `slot` that gave it.
    pub fn check(&self, host: &Host, slot: &ProcessSlot, request: &Request<'_, '_>, planned: Value<'_>) {
        let Some(tags) = slot.tags().filter(|_| slot.has_inherited() || self.has_begun()) else { return };
        let resource = request.address.resource;
        let fits = match resource.mode {
            Mode::Managed => tags.fit_plan(planned),
            Mode::Data if resource.type_name == DEFAULTS_SOURCE => tags.fit_defaults(planned),
            _ => return,
        };
        let mut suspect = self.suspect.lock();
        if !self.has_begun() && !fits {
            suspect.get_or_insert_with(|| request.address.to_string());
        } else if self.has_begun() && fits && *suspect == Some(request.address.to_string()) {
            // A new process gets it right, so the lease was at fault, and not a type with rules of its own for tags.
            slot.package().distrust(host);
        }
    }

    /// Returns whether the root has to be planned again. That happens at most once.
    pub fn begin(&self) -> bool {
        self.suspect.lock().is_some() && !self.has_begun.swap(true, Relaxed)
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.load(Relaxed)
    }
}
