//! What a branch changes in the roots' configurations, as one page with no script.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use tfwave_run::{Diff, RootDiff};

use crate::diff;
use crate::text::Plain;

const STYLE: &str = include_str!("diff.css");

/// Users' text, for the inside of an element.
struct Text<T>(T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = Plain(&self.0.to_string()).to_string();
        f.write_str(&plain.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    }
}

pub fn write_diff(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    let out = &mut BufWriter::with_capacity(64 << 10, out);
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    let tally = diff::tally(diff);
    let totals = diff::totals(diff).map(|totals| format!(" In all, {totals}.")).unwrap_or_default();
    let reference = Text(&diff.reference);
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'">
<title>tfwave diff · {tally}</title>
<style>{STYLE}</style>
<h1>tfwave diff</h1>
<p>Compared with <code>{reference}</code>. {tally}.{totals}</p>"#
    )?;
    let errors = diff::errors(diff);
    if !errors.is_empty() {
        writeln!(out, "<section class=\"errors\"><h2>Errors</h2>")?;
        for equal in &errors {
            let error = equal[0].1;
            let place = error.place.as_ref().map(|place| format!("{}:{}", place.filename, place.start.line));
            writeln!(out, "<details open><summary>{}</summary>", Text(&error.summary))?;
            write_lines(out, place.iter().map(String::as_str).chain(error.detail.lines()))?;
            write_roots(out, equal.iter().map(|&(root, _)| root))?;
        }
        writeln!(out, "</section>")?;
    }
    for section in diff::sections(diff, true) {
        writeln!(out, "<section class=\"{}\"><h2>{}</h2>", section.title.to_lowercase(), section.title)?;
        for item in &section.items {
            writeln!(out, "<details><summary><code>{}</code> {}</summary>", Text(&item.subject), item.predicate)?;
            write_lines(out, item.lines.iter().map(String::as_str))?;
            write_names(out, "Also as", item.other_addresses.iter())?;
            write_roots(out, item.roots.iter().copied())?;
        }
        writeln!(out, "</section>")?;
    }
    writeln!(out, "</html>")?;
    out.flush()
}

fn write_lines<'l>(out: &mut dyn Write, lines: impl Iterator<Item = &'l str>) -> io::Result<()> {
    let lines: Vec<_> = lines.map(|line| Text(line).to_string()).collect();
    if lines.is_empty() { Ok(()) } else { writeln!(out, "<pre>{}</pre>", lines.join("\n")) }
}

fn write_names(out: &mut dyn Write, label: &str, names: impl Iterator<Item = impl Display>) -> io::Result<()> {
    let names: Vec<_> = names.map(|name| format!("<code>{}</code>", Text(name))).collect();
    if names.is_empty() { Ok(()) } else { writeln!(out, "<p>{label} {}.</p>", names.join(", ")) }
}

/// The roots end an item.
fn write_roots<'d>(out: &mut dyn Write, roots: impl Iterator<Item = &'d RootDiff>) -> io::Result<()> {
    write_names(out, "In", roots.map(|root| &root.root))?;
    writeln!(out, "</details>")
}
