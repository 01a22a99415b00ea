//! Errors and warnings, each with its source line.

use std::collections::BTreeSet;
use std::io;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use tfwave_core::diagnostic::{Diagnostic, Place};
use tfwave_run::summary::Summary;
use tfwave_run::wording::Count;

use super::page::{Ink, Page, Plain, WIDTH};
use super::roots::{self, LISTED};
use crate::deferral::is_deferral;
use crate::sharing;

/// How many distinct warnings are shown.
const WARNINGS: usize = 10;

/// Errors that are alike in so many roots are taken to have one cause.
const MANY_ROOTS: usize = 3;

/// Equal diagnostics, each with the position of its root.
type Equal<'s> = Vec<(usize, &'s Diagnostic)>;

/// The errors or else the warnings, with the equal ones together.
fn gather(summaries: &[Summary], are_errors: bool) -> Vec<Equal<'_>> {
    let all = sharing::across(summaries, |summary| &summary.diagnostics);
    let wanted = all.filter(|&(root, each)| each.is_error() == are_errors && !is_deferral(&summaries[root], each));
    sharing::group(wanted, |&(_, each)| (&each.summary, &each.detail, each.place.as_ref().map(sharing::place_key)))
}

pub fn write_errors(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    let errors = gather(summaries, true);
    if !errors.is_empty() {
        page.heading("Errors")?;
        let causes = sharing::group(errors, |equal| (&equal[0].1.summary, outline(&equal[0].1.detail)));
        causes.iter().try_for_each(|alike| write_cause(page, summaries, alike))?;
    }
    Ok(())
}

pub fn write_warnings(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    let warnings = gather(summaries, false);
    if !warnings.is_empty() {
        page.heading("Warnings")?;
        let (shown, rest) = warnings.split_at(page.room_for(warnings.len(), WARNINGS));
        shown.iter().try_for_each(|group| write_group(page, summaries, group))?;
        if !rest.is_empty() {
            page.paragraph();
            page.line(format_args!("{}", page.paint(Ink::Faint, &format!("({})", Count(rest.len(), "more warning")))))?;
        }
    }
    Ok(())
}

/// The first sentence of `detail`, without the names, paths and numbers by which one root's differs from another's.
fn outline(detail: &str) -> Vec<&str> {
    let sentence = detail.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let unquoted = sentence.split(['"', '`']).step_by(2).flat_map(str::split_whitespace);
    unquoted.filter(|word| word.trim_end_matches([',', ':']).chars().all(char::is_alphabetic)).collect()
}

/// Of errors that are `alike` in many roots, shows the first, and only where and how the others differ.
fn write_cause(page: &mut Page<'_>, summaries: &[Summary], alike: &[Equal<'_>]) -> io::Result<()> {
    let roots: BTreeSet<usize> = alike.iter().flatten().map(|(root, _)| *root).collect();
    if roots.len() < MANY_ROOTS || page.room_for(alike.len(), 1) == alike.len() {
        return alike.iter().try_for_each(|equal| write_group(page, summaries, equal));
    }
    let (root, first) = alike[0][0];
    write_in_root(page, &summaries[root].root, first)?;
    let place = |(root, each): (usize, &Diagnostic)| {
        let place = each.place.as_ref()?;
        Some(format!("{}:{}", sharing::path_from_here(&summaries[root].root, &place.filename), place.start.line))
    };
    let (same, others): (Vec<_>, Vec<_>) =
        alike[1..].iter().map(|equal| equal[0]).partition(|it| it.1.detail == first.detail);
    let places = page.list(same.into_iter().filter_map(place).collect::<Vec<_>>().iter(), LISTED);
    page.field("also at", &places)?;
    let (shown, rest) = others.split_at(others.len().min(LISTED));
    for &(root, each) in shown {
        let at = place((root, each)).unwrap_or_else(|| summaries[root].name());
        page.field("likewise", &format!("{at}: {}", new_sentences(&first.detail, &each.detail)))?;
    }
    if !rest.is_empty() {
        page.field("likewise", &format!("({})", Count(rest.len(), "more error")))?;
    }
    roots::write_field(page, summaries, &Vec::from_iter(roots))
}

/// The sentences of `detail` that `shown` lacks.
fn new_sentences(shown: &str, detail: &str) -> String {
    detail.split_inclusive(". ").filter(|sentence| !shown.contains(sentence.trim_end())).collect()
}

fn write_group(page: &mut Page<'_>, summaries: &[Summary], group: &[(usize, &Diagnostic)]) -> io::Result<()> {
    let (root, first) = group[0];
    write_in_root(page, &summaries[root].root, first)?;

    let addresses: BTreeSet<&str> = group.iter().filter_map(|(_, each)| each.address.as_deref()).collect();
    if !addresses.is_empty() {
        let addresses = page.list(addresses.into_iter(), LISTED);
        page.field("with", &addresses)?;
    }
    // A copy that each root has under the same name goes without saying, once the roots are named.
    let files = group.iter().filter_map(|&(root, each)| {
        let name = &each.place.as_ref()?.filename;
        Some((name, sharing::path_from_here(&summaries[root].root, name)))
    });
    if let Some((shown_name, shown_path)) = files.clone().next() {
        let others: BTreeSet<String> =
            files.filter(|(name, path)| *name != shown_name && *path != shown_path).map(|(_, path)| path).collect();
        let others = page.list(others.iter(), LISTED);
        page.field("also in", &others)?;
    }
    roots::write_field(page, summaries, &sharing::roots_of(group))
}

/// A diagnostic that belongs to no root.
pub fn write_diagnostic(page: &mut Page<'_>, diagnostic: &Diagnostic) -> io::Result<()> {
    write_in_root(page, ".", diagnostic)
}

pub fn write_in_root(page: &mut Page<'_>, root: &str, diagnostic: &Diagnostic) -> io::Result<()> {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    write_source(page, level, &diagnostic.summary, root, diagnostic.place.as_ref())?;
    page.prose(&diagnostic.detail)
}

/// Starts a paragraph with a headline, and below it the source line at `place` with its range underlined.
pub fn write_source(
    page: &mut Page<'_>,
    level: Level<'_>,
    title: &str,
    root: &str,
    place: Option<&Place>,
) -> io::Result<()> {
    let mut group = Group::with_title(level.primary_title(Plain(title).to_string()));
    if let Some(place) = place {
        let path = Plain(&sharing::path_from_here(root, &place.filename)).to_string();
        let (line, column) = (place.start.line as usize, place.start.column as usize);
        group = if place.line_text.trim().is_empty() {
            group.element(Origin::path(path).line(line).char_column(column))
        } else {
            let [before, marked, after] = split_line(place);
            let underline = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
            let text = [before, marked, after].concat();
            group.element(Snippet::source(text).path(path).line_start(line).annotation(underline))
        };
    }
    let renderer = if page.style.color { Renderer::styled() } else { Renderer::plain() };
    page.paragraph();
    page.line(format_args!("{}", renderer.term_width(WIDTH + 20).render(&[group])))
}

/// The escaped text before, in and after the range, on the line where it starts.
fn split_line(place: &Place) -> [String; 3] {
    let text = place.line_text.as_str();
    let offset = |column: u32| text.char_indices().nth(column.saturating_sub(1) as usize).map_or(text.len(), |at| at.0);
    let start = offset(place.start.column);
    let end = if place.end.line == place.start.line { offset(place.end.column).max(start) } else { text.len() };
    // Tabs are left for the renderer to expand.
    let escape = |part: &str| part.split('\t').map(|run| Plain(run).to_string()).collect::<Vec<_>>().join("\t");
    [&text[..start], &text[start..end], &text[end..]].map(escape)
}
