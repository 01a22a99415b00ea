//! What `drift` found, and what it no longer finds.

use std::io;

use tfwave_core::outcome::Action;
use tfwave_run::summary::{Drift, Earlier, Finding, NextApply, Report, Summary};

use super::changes::write_line;
use super::page::{Ink, Page, Plain};
use super::roots;
use crate::sharing;

pub fn write(page: &mut Page<'_>, report: &Report) -> io::Result<()> {
    let summaries = &report.summaries;
    // What is new is what people open the report for.
    let topics: &[_] = match report.baseline {
        Some(_) => &[("New drift", true), ("Continuing drift", false)],
        None => &[("Drift", true)],
    };
    for &(topic, is_new) in topics {
        let belongs = |finding: &Finding| finding.since.is_none() == is_new;
        let findings = sharing::across(summaries, Summary::findings).filter(|(_, finding)| belongs(finding));
        for section in sharing::sections(findings, |&it| (&it.address, &it.diff, it.outlook(), it.age())) {
            let all = summaries[section.roots[0]].findings().iter().filter(|finding| belongs(finding)).count();
            roots::write_heading(page, summaries, topic, &section.roots, all - section.items.len())?;
            section.items.into_iter().try_for_each(|finding| write_finding(page, finding))?;
        }
    }
    write_earlier(page, summaries, "Not checked again", ("?", Ink::Warning), |drift| &drift.unchecked)?;
    write_earlier(page, summaries, "Resolved", ("=", Ink::Good), |drift| &drift.resolved)
}

fn write_finding(page: &mut Page<'_>, finding: &Finding) -> io::Result<()> {
    let symbol = page.paint(if finding.action == Action::Delete { Ink::Bad } else { Ink::Warning }, "!");
    let age = finding.since.as_ref().map(|_| format!(", reported {}", finding.age())).unwrap_or_default();
    page.paragraph();
    let address = page.paint(Ink::Strong, &finding.address);
    page.line(format_args!("  {symbol} {address} {}{}", finding.headline(), Plain(&age)))?;
    finding.diff.lines().try_for_each(|line| write_line(page, 6, &line))?;
    let ink = if matches!(finding.next_apply, NextApply::Replace | NextApply::Destroy) { Ink::Bad } else { Ink::Faint };
    page.line(format_args!("    {}", page.paint(ink, &finding.outlook())))
}

fn write_earlier(
    page: &mut Page<'_>,
    summaries: &[Summary],
    heading: &str,
    (symbol, ink): (&str, Ink),
    list: fn(&Drift) -> &Vec<Earlier>,
) -> io::Result<()> {
    let earlier = sharing::across(summaries, |summary| summary.drift.as_ref().map_or(&[], |drift| list(drift)));
    let sections = sharing::sections(earlier, |&it| (&it.address, it.headline()));
    if !sections.is_empty() {
        page.heading(heading)?;
    }
    for section in sections {
        page.paragraph();
        for earlier in section.items {
            let (symbol, address) = (page.paint(ink, symbol), page.paint(Ink::Strong, &earlier.address));
            page.line(format_args!("  {symbol} {address} {}", Plain(&earlier.headline())))?;
        }
        roots::write_field(page, summaries, &section.roots)?;
    }
    Ok(())
}
