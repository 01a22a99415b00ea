//! What a provider wrote to stderr that might explain its end.

use std::collections::VecDeque;

const MAX_LINES: usize = 30;
const GO_CRASHES: [&str; 5] = ["panic: ", "fatal error: ", "SIGABRT: ", "SIGQUIT: ", "SIGSEGV: "];

#[derive(Default)]
pub struct LastWords {
    lines: VecDeque<String>,
    /// The start of a Go panic says the most, so from then on the first lines are kept, not the last.
    is_panicking: bool,
    /// A log entry can go on for many lines.
    is_in_log: bool,
}

impl LastWords {
    /// Log entries are left out: they hold requests and replies, and so secrets.
    pub fn push(&mut self, line: &str) {
        if !self.is_panicking && GO_CRASHES.iter().any(|opening| line.starts_with(opening)) {
            *self = Self { is_panicking: true, ..Self::default() };
        }
        let is_log = line.starts_with("{\"@") || ["[TRACE]", "[DEBUG]", "[INFO]"].iter().any(|tag| line.contains(tag));
        if is_log {
            let may_go_on = !line.starts_with('{') || !line.ends_with('}');
            self.is_in_log = may_go_on && !self.is_panicking;
        } else if line.contains("[ERROR]") {
            self.is_in_log = false;
        }
        if is_log || self.is_in_log || line.is_empty() || (self.is_panicking && self.lines.len() == MAX_LINES) {
            return;
        }
        if self.lines.len() == MAX_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line.to_owned());
    }

    /// A paragraph to follow a sentence, or nothing.
    pub fn paragraph(&self) -> String {
        let opening = if self.lines.is_empty() { "" } else { " Its last words were:\n" };
        self.lines.iter().fold(opening.to_owned(), |text, line| text + "\n" + line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> String {
        let mut words = LastWords::default();
        text.lines().for_each(|line| words.push(line));
        words.paragraph()
    }

    #[test]
    fn the_start_of_a_panic_is_kept() {
        let paragraph = words(&format!("noise\n[DEBUG] log\npanic: oops\n{}", "frame\n".repeat(99)));
        assert!(paragraph.starts_with(" Its last words were:\n\npanic: oops\nframe\n"));
    }

    #[test]
    fn logs_are_left_out() {
        let text = "{\"@level\":\"debug\"}\nout of luck\n2026/01/01 [DEBUG] request:\nAuthorization: secret";
        assert_eq!(words(text), " Its last words were:\n\nout of luck");
    }
}
