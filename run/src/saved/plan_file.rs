//! One root's file for `apply` in a saved sweep: a line with the checksum of the rest, which is JSON.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use tfwave_backends::Draft;
use tfwave_core::apply::SavedChanges;
use tfwave_core::arena::Arena;
use tfwave_core::state::State;

use super::{Flags, Merged, Part};
use crate::basis::Basis;
use crate::digest::{Digesting, digest};
use crate::status::Status;
use crate::summary::Summary;
use crate::sweep::FinishedRoot;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    format_version: u32,
    /// A digest of the root's summary and plan document: all that people were shown.
    shown: String,
    pub flags: Flags,
    /// `plantimestamp()`.
    pub planned_at: String,
    pub basis: Basis,
    #[serde(rename = "blueprint")]
    pub saved: SavedChanges,
    /// A state of the objects and outputs that planning brought up to date.
    pub refreshed: String,
}

impl SavedPlan {
    /// `None` for a root that failed.
    pub fn of(result: &FinishedRoot<'_, '_>, flags: &Flags) -> Option<Self> {
        let (saved, refreshed) = result.outcome.plan.saved.as_ref().filter(|_| result.status != Status::Error)?;
        let mut draft = Draft::default();
        draft.absorb(&result.arenas.lend(), *refreshed);
        Some(Self {
            format_version: FORMAT_VERSION,
            shown: String::new(),
            flags: flags.clone(),
            planned_at: result.options.timestamp.to_owned(),
            basis: result.basis?.clone(),
            saved: saved.clone(),
            refreshed: String::from_utf8_lossy(&draft.compact()).into_owned(),
        })
    }

    pub fn refreshed<'a>(&self, arena: &Arena<'a>) -> Result<State<'a>, tfwave_backends::Error> {
        Draft::open(arena, self.refreshed.as_bytes()).map(|(_, state)| state)
    }

    /// `document` is the digest of the root's plan document.
    pub fn write(mut self, out: &mut dyn Write, summary: &Summary, document: &[u8]) -> io::Result<()> {
        self.shown = digest([&serde_json::to_vec(summary)?[..], document]);
        let json = serde_json::to_vec(&self)?;
        writeln!(out, "{}", digest([&json]))?;
        out.write_all(&json)
    }

    /// The error completes a sentence about the root's files.
    pub fn read(saved: &Merged, summary: &Summary) -> Result<Self, String> {
        let open = |part| saved.part(summary, part)?.ok_or(io::Error::from(io::ErrorKind::NotFound));
        let mut bytes = Vec::new();
        let read = open(Part::Apply).and_then(|mut file| file.read_to_end(&mut bytes));
        let copy_document = |out: &mut dyn Write| io::copy(&mut open(Part::Plan)?, out).map(drop);
        let document = read.and_then(|_| Digesting::digest(&mut io::sink(), copy_document));
        let document = document.map_err(|error| format!("cannot be read: {error}"))?;
        let plan = Self::parse(&bytes)?;
        let is_its_own = plan.planned_at == saved.started(summary)
            && saved
                .stored_summary(summary)
                .is_some_and(|stored| digest([stored.get().as_bytes(), &document]) == plan.shown);
        if is_its_own { Ok(plan) } else { Err("do not belong together".to_owned()) }
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let (checksum, json) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        if checksum.trim_ascii_end() != digest([json]).as_bytes() {
            return Err("do not match their checksum".to_owned());
        }
        match serde_json::from_slice(json) {
            Ok(Version { format_version }) if format_version != FORMAT_VERSION => {
                Err(format!("are in format {format_version}, and this tfwave reads format {FORMAT_VERSION}"))
            }
            // The parser's message would quote values.
            _ => serde_json::from_slice(json).map_err(|_| "are not valid".to_owned()),
        }
    }
}
