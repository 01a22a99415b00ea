//! The lines of `tfwave diff`.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::value::RawValue;
use tfwave_core::compare::{Action, AttributeChange, Change, Kind, Shown};
use tfwave_run::Diff;

use super::{DiagnosticJson, Each, field, start_line};

pub fn write_diff(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    let out = &mut BufWriter::with_capacity(64 << 10, out);
    for root in &diff.roots {
        start_line(out, root.root.name(), root.root.workspace())?;
        field(out, "status", root.status.name())?;
        field(out, "diagnostics", Each(root.diagnostics.iter().map(DiagnosticJson::new)))?;
        field(out, "changes", Each(root.changes.iter().map(ChangeJson::new)))?;
        field(out, "doubts", &root.doubts)?;
        field(out, "dependents", &root.dependents)?;
        out.write_all(b"}\n")?;
    }
    out.flush()
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_address: Option<&'a str>,
    kind: Kind,
    action: Action,
    unknown_instances: bool,
    attributes: Vec<AttributeJson<'a>>,
}

impl<'a> ChangeJson<'a> {
    fn new(change: &'a Change) -> Self {
        Self {
            address: &change.address,
            previous_address: change.previous_address.as_deref(),
            kind: change.kind,
            action: change.action,
            unknown_instances: change.has_unknown_instances,
            attributes: change.attributes.iter().map(AttributeJson::new).collect(),
        }
    }
}

#[derive(Serialize)]
struct AttributeJson<'a> {
    path: &'a str,
    before: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    before_unknown: bool,
    after_unknown: bool,
    sensitive: bool,
}

impl<'a> AttributeJson<'a> {
    fn new(attribute: &'a AttributeChange) -> Self {
        let raw = |side: &'a Option<Shown>| serde_json::from_str(&side.as_ref()?.json).ok();
        let is_unknown = |side: &Option<Shown>| side.as_ref().is_some_and(|shown| !shown.is_known);
        Self {
            path: &attribute.path,
            before: raw(&attribute.before),
            after: raw(&attribute.after),
            before_unknown: is_unknown(&attribute.before),
            after_unknown: is_unknown(&attribute.after),
            sensitive: attribute.is_sensitive,
        }
    }
}
