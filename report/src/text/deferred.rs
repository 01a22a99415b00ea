//! The blocks that could not be planned, and why.

use std::io;

use annotate_snippets::Level;
use hashbrown::HashMap;
use tfwave_core::outcome::{Deferred, Explanation};
use tfwave_core::value::Cause;
use tfwave_run::Status;
use tfwave_run::summary::Summary;
use tfwave_run::wording::Count;

use super::diagnostics::write_source;
use super::page::{Ink, Page, Painted, Plain};
use super::roots::{self, LISTED};
use super::table::{Align, Table};
use crate::deferral::{hop_remark, targets, title};
use crate::sharing;

/// Blocks that only lack an input are explained one by one up to this many. The table of inputs covers them all.
const PARTIAL_BLOCKS: usize = 5;

pub fn write_all(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    let mut held_back: HashMap<(usize, &str), Vec<&str>> = HashMap::new();
    let mut blockers = Vec::new();
    for (root, block) in sharing::across(summaries, |summary| &summary.deferred) {
        match &block.waits_for {
            Some(blocker) => held_back.entry((root, blocker)).or_default().push(&block.address),
            None => blockers.push((root, block)),
        }
    }
    let held_by = |root: usize, block: &Deferred| -> Vec<&str> {
        held_back.get(&(root, block.address.as_str())).cloned().unwrap_or_default()
    };
    let groups = sharing::group(blockers, |&(root, block)| {
        let why = &block.why;
        let hops: Vec<_> = why.chain.iter().map(|hop| (&hop.address, sharing::place_key(&hop.place))).collect();
        let place = sharing::place_key(&block.place);
        (&block.address, place, why.cause, &why.origins, hops, &why.unblock, held_by(root, block))
    });
    let (mut shown, partial): (Vec<_>, Vec<_>) = groups.iter().partition(|group| group[0].1.why.cause == Cause::Apply);
    if page.room_for(partial.len(), PARTIAL_BLOCKS) == partial.len() {
        shown.extend(partial);
    }
    if !shown.is_empty() {
        page.heading("Deferred")?;
    }
    for group in shown {
        let (root, block) = group[0];
        let folder = &summaries[root].root;
        write_source(page, Level::WARNING.with_name("deferred"), &title(block), folder, Some(&block.place))?;
        if let Some(detail) = &block.detail {
            page.field("because", detail)?;
        }
        write_explanation(page, folder, &block.why)?;
        let held = page.list(held_by(root, block).into_iter(), LISTED);
        page.field("holds back", &held)?;
        roots::write_field(page, summaries, &sharing::roots_of(group))?;
    }
    Ok(())
}

/// Says why `explain` fails on a deferred root, without burying the value that was asked for.
pub fn write_notice(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    for summary in summaries.iter().filter(|summary| summary.status == Status::Deferred) {
        let name = summary.name();
        let blocks = Count(summary.deferred.len(), "deferred block");
        let notice = format!("The root {name} has {blocks}, which `tfwave plan` explains.");
        page.paragraph();
        page.line(format_args!("{}", page.paint(Ink::Faint, &notice)))?;
    }
    Ok(())
}

pub fn write_explanation(page: &mut Page<'_>, root: &str, why: &Explanation) -> io::Result<()> {
    let origins = page.list(why.origins.iter(), LISTED);
    page.field("born in", &origins)?;

    let mut hops = Table::untitled(&[Align::Left; 3]);
    for hop in &why.chain {
        let place = format!("{}:{}", sharing::path_from_here(root, &hop.place.filename), hop.place.start.line);
        let remark = Painted(if hop.loses.is_some() { Ink::Warning } else { Ink::Plain }, hop_remark(hop));
        hops.row([Painted(Ink::Plain, hop.address.clone()), Painted(Ink::Faint, place), remark]);
    }
    page.field_lines("passes", hops.lines(page))?;

    if !why.unblock.is_empty() {
        page.field_lines("apply first", vec![Plain(&targets(why)).to_string()])?;
    }
    if let Some(rewrite) = &why.rewrite {
        page.field("or rewrite", &rewrite.advice)?;
    }
    Ok(())
}
