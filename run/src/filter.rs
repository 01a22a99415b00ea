//! Narrowing a saved sweep to some of its roots.

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::FolderPattern;

use crate::error::Error;
use crate::session::Session;
use crate::status::Status;
use crate::summary::{Report, Summary};

/// Which roots of a saved sweep to show. A root must match one item of each list that is not empty.
#[derive(Default)]
pub struct Filter {
    pub owners: Vec<String>,
    /// Patterns for the roots' names.
    pub roots: Vec<String>,
    pub statuses: Vec<Status>,
}

impl Session<'_> {
    /// Takes out of `report` the roots that `filter` does not match, and warns of each item that may be a mistake.
    pub fn narrow(&self, report: &mut Report, filter: &Filter) -> Result<(), Error> {
        let here = &self.repository.environment.current_folder;
        let pattern = |text: &String| {
            let invalid = |why| Error::refused(Code::InvalidFlag, format!("In --root, {why}."));
            FolderPattern::new(here, text).map_err(invalid)
        };
        let patterns: Vec<_> = filter.roots.iter().map(pattern).collect::<Result<_, _>>()?;
        let is_at = |summary: &Summary, pattern: &FolderPattern| pattern.matches(&here.join(&summary.root));

        let all = &report.summaries;
        let idle_owners = filter.owners.iter().filter(|owner| !all.iter().any(|it| is_owned_by(it, owner)));
        let idle_patterns = patterns.iter().filter(|pattern| !all.iter().any(|it| is_at(it, pattern)));
        let idle_owners = idle_owners.map(|owner| format!("--owner {owner}"));
        for flag in idle_owners.chain(idle_patterns.map(|pattern| format!("--root {}", pattern.text))) {
            let detail = format!("No root of this sweep matches {flag}.");
            self.observer.warn(&Diagnostic::warning(Code::FilterMatchesNoRoot, detail));
        }

        let count = all.len();
        report.summaries.retain(|summary| {
            (filter.owners.is_empty() || filter.owners.iter().any(|owner| is_owned_by(summary, owner)))
                && (patterns.is_empty() || patterns.iter().any(|pattern| is_at(summary, pattern)))
                && (filter.statuses.is_empty() || summary.statuses().any(|status| filter.statuses.contains(&status)))
        });
        report.filtered_out = count - report.summaries.len();
        Ok(())
    }
}

/// GitHub's names are the same in any case. The `@` may be left out.
fn is_owned_by(summary: &Summary, wanted: &str) -> bool {
    summary
        .owners
        .iter()
        .any(|owner| owner.trim_start_matches('@').eq_ignore_ascii_case(wanted.trim_start_matches('@')))
}
