//! The roots that have no state, and where tfwave looked for it.

use std::io;

use tfwave_run::summary::Summary;
use tfwave_run::wording::Count;

use super::page::{Ink, Page, Plain};
use super::roots::LISTED;

pub fn write_missing(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    let missing: Vec<_> = summaries.iter().filter_map(|summary| Some((summary, summary.missing_state()?))).collect();
    let (shown, rest) = missing.split_at(page.room_for(missing.len(), LISTED));
    if !shown.is_empty() {
        page.paragraph();
    }
    for (summary, location) in shown {
        page.line(format_args!("No state for {} at {}", Plain(&summary.name()), Plain(location)))?;
    }
    if !rest.is_empty() {
        let more = format!("(no state for {})", Count(rest.len(), "more root"));
        page.line(format_args!("{}", page.paint(Ink::Faint, &more)))?;
    }
    Ok(())
}
