//! What `expand` found, and the inputs that it lacked.

use std::cmp::Reverse;
use std::io;

use tfwave_core::address::parse_parts;
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::value::Cause;
use tfwave_run::summary::Summary;
use tfwave_run::wording::{Count, Grouped};

use super::page::{Ink, Page, Painted, Plain};
use super::table::{Align, Table};
use crate::sharing;

/// Up to this many instances are listed. More are counted by type.
const INSTANCES: usize = 200;

const ROWS: usize = 15;

pub fn write(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    write_missing_inputs(page, summaries)?;
    let count = summaries.iter().map(|summary| summary.instances.len()).sum();
    if page.room_for(count, INSTANCES) < count {
        return write_types(page, summaries);
    }
    for summary in summaries.iter().filter(|summary| !summary.instances.is_empty()) {
        let name = summary.name();
        page.heading(&if summaries.len() == 1 { "Instances".to_owned() } else { format!("Instances in {name}") })?;
        summary.instances.iter().try_for_each(|address| page.line(format_args!("  {}", Plain(address))))?;
    }
    Ok(())
}

fn number(count: usize) -> Painted<String> {
    Painted(Ink::Plain, Grouped(count).to_string())
}

fn write_missing_inputs(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let mut needs = Vec::new();
    for (root, block) in sharing::across(summaries, |summary| &summary.deferred) {
        let cause = block.why.cause;
        if !matches!(cause, Cause::Apply | Cause::Dependency) {
            let origin = block.why.origins.first().unwrap_or(&block.address);
            needs.push((root, (cause, within_module(&arena, origin).unwrap_or_else(|| origin.clone()))));
        }
    }
    let mut groups = sharing::group(needs, |(_, need)| need.clone());
    if groups.is_empty() {
        return Ok(());
    }
    groups.sort_by_cached_key(|group| Reverse((sharing::roots_of(group).len(), group.len())));
    let (left, right) = (Align::Left, Align::Right);
    let mut table = Table::new([("Input", left), ("Cause", left), ("Blocks", right), ("Roots", right)]);
    let (shown, rest) = groups.split_at(page.room_for(groups.len(), ROWS));
    for group in shown {
        let (cause, origin) = group[0].1.clone();
        let names = [Painted(Ink::Plain, origin), Painted(Ink::Warning, cause.name().to_owned())];
        table.row(names.into_iter().chain([number(group.len()), number(sharing::roots_of(group).len())]));
    }
    if !rest.is_empty() {
        let name = Painted(Ink::Faint, format!("({})", Count(rest.len(), "more input")));
        table.row([name, Painted(Ink::Plain, String::new()), number(rest.iter().map(Vec::len).sum())]);
    }
    page.heading("Missing inputs")?;
    table.write(page)?;
    page.paragraph();
    [
        (Cause::Workspace, "Choose one with --workspace, or list them under `workspaces` in tfwave.toml."),
        (Cause::Variable, "Give it a value with --var, --var-file, TF_VAR_ or tfwave.toml."),
        (Cause::Module, "Its source could not be fetched. Run without --offline, or add it to [module_mirrors]."),
        (Cause::Data, "`expand` reads no data source; `plan` does."),
        (Cause::Schema, "Only the provider can tell its value; `plan` asks it."),
    ]
    .into_iter()
    .filter(|(cause, _)| groups.iter().any(|group| group[0].1.0 == *cause))
    .try_for_each(|(cause, remedy)| page.field(cause.name(), remedy))
}

/// An address without its module calls and keys, which differ between the roots that lack the same input.
fn within_module(arena: &Arena<'_>, address: &str) -> Option<String> {
    let names: Vec<&str> = parse_parts(arena, address)?.into_iter().map(|(name, _)| name).collect();
    let mut names = names.as_slice();
    while let ["module", _, rest @ ..] = names
        && rest.len() > 1
    {
        names = rest;
    }
    Some(names.join("."))
}

fn write_types(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    let groups = sharing::group(sharing::across(summaries, |summary| &summary.instance_types), |&(_, (name, _))| name);
    let mut types: Vec<(&String, usize, usize)> =
        groups.iter().map(|group| (&group[0].1.0, group.iter().map(|(_, each)| each.1).sum(), group.len())).collect();
    types.sort_by_key(|&(name, instances, _)| (Reverse(instances), name));
    let mut table = Table::new([("Type", Align::Left), ("Instances", Align::Right), ("Roots", Align::Right)]);
    let (shown, rest) = types.split_at(page.room_for(types.len(), ROWS));
    for &(name, instances, roots) in shown {
        table.row([Painted(Ink::Plain, name.clone()), number(instances), number(roots)]);
    }
    if !rest.is_empty() {
        let name = Painted(Ink::Faint, format!("({})", Count(rest.len(), "more type")));
        table.row([name, number(rest.iter().map(|each| each.1).sum())]);
    }
    page.heading("Instances")?;
    table.write(page)
}
