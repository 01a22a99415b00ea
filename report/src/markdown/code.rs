//! The three places where users' text can stand in Markdown and stay text.

use crate::text::Plain;

/// The most bytes that are shown of a root's name.
const LONGEST_NAME: usize = 160;

/// `text` on one line, with no control characters, and cut after about `longest` bytes.
pub fn line(text: &str, longest: usize) -> String {
    let mut line = Plain(text).to_string();
    if line.len() > longest {
        line.truncate(line.floor_char_boundary(longest));
        line.push('…');
    }
    line
}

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
    let name = line(name, LONGEST_NAME).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<code>{name}</code>")
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
