//! Naming the roots that something belongs to.

use std::io;

use tfwave_run::summary::Summary;
use tfwave_run::wording::Grouped;

use super::page::Page;

/// How many names of roots or addresses a list shows.
pub const LISTED: usize = 12;

/// Says which roots something belongs to, unless there is only one that it could.
pub fn write_field(page: &mut Page<'_>, summaries: &[Summary], roots: &[usize]) -> io::Result<()> {
    match roots {
        _ if summaries.len() == 1 => Ok(()),
        [root] => page.field("root", &summaries[*root].name()),
        _ => {
            let names = page.list(roots.iter().map(|&root| summaries[root].name()), LISTED);
            page.field(&format!("{} roots", Grouped(roots.len())), &names)
        }
    }
}
