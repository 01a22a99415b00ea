//! The three places where users' text can stand in Markdown and stay text.

use tfwave_run::summary::Report;
use tfwave_run::wording::some_of;

pub(super) use crate::text::shortened as line;

/// The most bytes that are shown of a root's name.
const LONGEST_NAME: usize = 160;

/// A fence that nothing in `text` can close.
pub fn fence(text: &str) -> String {
    "`".repeat(longest_run(text).max(2) + 1)
}

/// A code span for a table, where a bar would end the cell even inside one.
pub fn cell(name: &str) -> String {
    let name = line(&name.replace('|', "\\u007c"), LONGEST_NAME);
    let ticks = "`".repeat(longest_run(&name) + 1);
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{name}{space}{ticks}")
}

/// A `code` element, for a line of HTML.
pub fn element(name: &str) -> String {
    format!("<code>{}</code>", html(&line(name, LONGEST_NAME)))
}

/// The first `most` of `roots`, each as an element.
pub fn roots(report: &Report, roots: &[usize], most: usize) -> String {
    some_of(roots.iter().map(|&root| element(&report.summaries[root].name())), most)
}

/// The inside of a `code` element.
pub fn html(text: &str) -> String {
    line(text, usize::MAX).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
