//! State format 4, which Terraform has written since 0.12 and OpenTofu writes too.

mod document;
mod draft;
mod encode;
mod fields;
mod legacy;
mod objects;
mod provider;

use std::borrow::Cow;

use tfwave_core::address::Quoted;
use tfwave_core::arena::Arena;
use tfwave_core::state::{State, StoredOutput};
use tfwave_core::value::json;

use self::document::Document;
pub use self::draft::Draft;
pub(crate) use self::legacy::legacy_outputs;
use crate::error::{Error, ErrorKind};

/// What `String::from_utf8_lossy` gives, many times faster.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// Decodes a whole state, and sets aside its outputs for the other roots that may read them.
pub(crate) fn decode<'a>(arena: &Arena<'a>, bytes: &[u8]) -> Result<(State<'a>, Outputs), Error> {
    let text = text(bytes);
    let document = Document::parse(arena, &text)?;
    let objects = objects::decode(arena, &document.resources.unwrap_or_default(), &document.instances)?;
    let outputs = document.outputs.into_iter().flatten().map(|(name, output)| EncodedOutput {
        name,
        value: output.value.get().into(),
        ty: output.ty.get().into(),
        sensitive: output.sensitive.unwrap_or_default(),
    });
    let outputs = Outputs(outputs.collect());
    let lineage = arena.str(&document.lineage.unwrap_or_default());
    let serial = document.serial.unwrap_or_default();
    Ok((State { lineage, serial, objects, outputs: outputs.decode(arena)? }, outputs))
}

/// A state's outputs as JSON, free of any arena.
pub(crate) struct Outputs(Vec<EncodedOutput>);

struct EncodedOutput {
    name: String,
    value: Box<str>,
    ty: Box<str>,
    sensitive: bool,
}

impl Outputs {
    pub fn decode<'a>(&self, arena: &Arena<'a>) -> Result<&'a [StoredOutput<'a>], Error> {
        let mut outputs = self.0.iter().map(|output| output.decode(arena)).collect::<Result<Vec<_>, _>>()?;
        outputs.sort_by_key(|output| output.name);
        Ok(arena.slice(&outputs))
    }
}

impl EncodedOutput {
    fn decode<'a>(&self, arena: &Arena<'a>) -> Result<StoredOutput<'a>, Error> {
        let invalid = |field| damaged(format!("The `{field}` of the output {} is not valid.", Quoted(&self.name)));
        let ty = json::decode_type(arena, &self.ty).map_err(|_| invalid("type"))?;
        let value = json::decode(arena, &self.value, ty).map_err(|_| invalid("value"))?;
        Ok(StoredOutput { name: arena.normalized(&self.name), value, sensitive: self.sensitive })
    }
}

fn damaged(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::Damaged, detail)
}
