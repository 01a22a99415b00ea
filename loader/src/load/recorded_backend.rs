//! The backend that `terraform init` recorded in a root's `.terraform` folder.

use std::path::Path;

use tfwave_core::arena::Arena;
use tfwave_core::value::{Type, Value, json};

use crate::disk::Disk;

/// The settings of Terraform's and OpenTofu's backends that are maps, which JSON does not tell from objects.
const MAPS: [&str; 5] = ["assume_role_tags", "headers", "lock_tags", "state_tags", "tags"];

#[derive(Clone, Copy)]
pub(super) struct RecordedBackend<'a> {
    pub kind: &'a str,
    /// Every setting that the backend has, whether it came from the block or from `-backend-config`, or is null.
    pub settings: Value<'a>,
    /// Of the block alone.
    hash: Option<i64>,
}

impl<'a> RecordedBackend<'a> {
    pub fn read(arena: &Arena<'a>, disk: &Disk, data_folder: &Path) -> Option<Self> {
        let text = disk.read_text(&data_folder.join("terraform.tfstate"), "terraform.tfstate").ok()?;
        let backend = json::decode_implied(arena, &text).ok()?.as_record()?.get("backend")?.as_record()?;
        Some(Self {
            kind: backend.get("type")?.as_str().filter(|kind| !kind.is_empty())?,
            settings: backend.get("config")?,
            hash: backend.get("hash").and_then(Value::as_i64),
        })
    }

    /// Whether `block` is still what `init` saw. Only the hash can tell a setting that has since been removed from
    /// one that `-backend-config` gave.
    pub fn was_made_from(&self, arena: &Arena<'a>, block: Value<'a>) -> bool {
        let hashed = arena.tuple(arena.slice(&[arena.string(self.kind), typed(arena, "", block, self.settings)]));
        self.hash == Some(hashed.set_hash().into())
    }

    /// Whether `settings` are all that was recorded, and no more.
    pub fn has_settings(&self, arena: &Arena<'a>, settings: Value<'a>) -> bool {
        agree(arena, settings, self.settings)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
        self.settings.as_record().into_iter().flat_map(|record| record.entries()).filter(|(_, value)| !value.is_null())
    }
}

/// `written` as the backend's schema would have it. What was `recorded` for the setting stands in for the schema.
fn typed<'a>(arena: &Arena<'a>, name: &str, written: Value<'a>, recorded: Value<'a>) -> Value<'a> {
    match (written.as_record(), recorded.as_record()) {
        (Some(_), Some(_)) if MAPS.contains(&name) => {
            arena.convert(written, &Type::Map(&Type::String)).unwrap_or(written)
        }
        (Some(own), Some(all)) => {
            let known =
                all.entries().map(|(name, it)| (name, typed(arena, name, own.get(name).unwrap_or(Value::NULL), it)));
            arena.object_from(&mut own.entries().chain(known).collect::<Vec<_>>())
        }
        // The recorded value has the right type, and a set's order.
        _ => match if agree(arena, written, recorded) { recorded } else { written } {
            items @ Value::Tuple(_) => arena.convert(items, &Type::List(&Type::String)).unwrap_or(items),
            value => value,
        },
    }
}

/// Equality in which a missing attribute is null, `"true"` is `true`, and the order of items does not count.
fn agree<'a>(arena: &Arena<'a>, one: Value<'a>, other: Value<'a>) -> bool {
    let is_within = |part: Value<'a>, whole: Value<'a>| match (part.as_record(), whole.as_record()) {
        (Some(part), Some(whole)) => {
            part.entries().all(|(name, value)| agree(arena, value, whole.get(name).unwrap_or(Value::NULL)))
        }
        _ => part.children().iter().all(|&item| whole.children().iter().any(|&it| agree(arena, item, it))),
    };
    let text = |value| arena.convert(value, &Type::String).ok().map(Value::as_str);
    text(one) == text(other) && is_within(one, other) && is_within(other, one)
}
