//! The roots and their links as a Mermaid graph.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};

use tfwave_run::LinkKind;
use tfwave_run::Listed;

/// Arrows run from a root to those that read it. One is dotted if it may not be real, or only sets an order.
pub fn write(out: &mut dyn Write, roots: &[Listed<'_>]) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    let upstreams = roots.iter().flat_map(|listed| &listed.links).map(|(_, upstream)| *upstream);
    let mut ids: BTreeMap<_, _> =
        roots.iter().map(|listed| listed.root).chain(upstreams).map(|root| (root.label(), 0)).collect();
    writeln!(out, "flowchart LR")?;
    for (position, (label, id)) in ids.iter_mut().enumerate() {
        *id = position;
        writeln!(out, "  r{id}[\"{}\"]", escaped(label))?;
    }
    for Listed { root, links, .. } in roots {
        for same in links.chunk_by(|(a, _), (b, _)| a.upstream == b.upstream) {
            let is_solid = same.iter().any(|(link, _)| link.is_certain && link.kind != LinkKind::Order);
            let arrow = if is_solid { "-->" } else { "-.->" };
            writeln!(out, "  r{} {arrow} r{}", ids[&same[0].1.label()], ids[&root.label()])?;
        }
    }
    out.flush()
}

/// Mermaid reads markup even between quotes, so all but the plainest characters become entities.
fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut escaped, c| {
        _ = if c.is_alphanumeric() || "/._-@ ".contains(c) {
            escaped.write_char(c)
        } else {
            write!(escaped, "#{};", u32::from(c))
        };
        escaped
    })
}
