//! The list of roots, with their links and why a change reaches each.

use std::io;

use tfwave_loader::Root;
use tfwave_run::Listed;
use tfwave_run::wording::{Count, Grouped};

use super::diagnostics;
use super::page::{Ink, Page, Painted};
use super::table::{Align, Table};
use crate::sharing;

/// How many upstream roots or reasons a row names.
const LISTED: usize = 3;

/// The report of `roots`.
pub fn write_roots(page: &mut Page<'_>, roots: &[Listed<'_>]) -> io::Result<()> {
    let has_links = roots.iter().any(|listed| !listed.links.is_empty());
    let is_affected = roots.iter().any(|listed| !listed.root.affected.is_empty());
    let has_owners = roots.iter().any(|listed| !listed.root.owners.is_empty());
    let titles = ["Root", "Workspace", "Why"]
        .into_iter()
        .chain(has_owners.then_some("Owners"))
        .chain(has_links.then_some("Depends on"));
    let mut table = Table::new(titles.chain(is_affected.then_some("Affected as it")).map(|title| (title, Align::Left)));
    let plain = |text| Painted(Ink::Plain, text);
    for Listed { root, is_guessed, links, .. } in roots {
        let why = match is_guessed {
            true => Painted(Ink::Warning, format!("{} (guessed)", root.reason)),
            false => plain(root.reason.to_string()),
        };
        let upstreams = links.chunk_by(|(a, _), (b, _)| a.upstream == b.upstream).map(|same| {
            format!(
                "{}{}",
                same[0].1.label(),
                if same.iter().any(|(link, _)| link.is_certain) { "" } else { " (perhaps)" }
            )
        });
        let upstreams = has_links.then(|| page.list(upstreams.collect::<Vec<_>>().into_iter(), LISTED));
        let owners = has_owners.then(|| page.list(root.owners.iter(), LISTED));
        let more = owners.into_iter().chain(upstreams).chain(is_affected.then(|| reasons(page, root))).map(plain);
        table.row([plain(root.name.clone()), plain(root.workspace.clone()), why].into_iter().chain(more));
    }
    if !roots.is_empty() {
        table.write(page)?;
    }
    let all = roots.iter().flat_map(|listed| listed.diagnostics.iter().map(|each| (&listed.root.name, each)));
    for same in sharing::group(all, |&(root, each)| (each, each.place.as_ref().map(|_| root))) {
        diagnostics::write_in_root(page, same[0].0, same[0].1)?;
    }
    page.paragraph();
    let total = Count(roots.len(), "root");
    match roots.iter().filter(|listed| listed.is_guessed).count() {
        0 => page.line(format_args!("{total}.")),
        guessed => page.line(format_args!("{total}; {} guessed, with no backend or provider block.", Grouped(guessed))),
    }
}

/// Why `--affected` chose each of `roots`.
pub fn write_affected(page: &mut Page<'_>, roots: &[Root]) -> io::Result<()> {
    if roots.is_empty() {
        return page.line(format_args!("No root is affected."));
    }
    let mut table = Table::new([("Root", Align::Left), ("Affected as it", Align::Left)]);
    for root in roots {
        table.row([root.label(), reasons(page, root)].map(|text| Painted(Ink::Plain, text)));
    }
    table.write(page)
}

fn reasons(page: &mut Page<'_>, root: &Root) -> String {
    page.list(root.affected.iter().map(ToString::to_string), LISTED)
}
