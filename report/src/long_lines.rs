//! Points out the part of a long line that changed.
//!
//! This is done when a report is written, because a summary's secrets are found by their whole text, which an excerpt
//! would break up.

use std::borrow::Cow;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};
use tfwave_run::summary::{Diff, Line, Sign};

use crate::edits::attributes::split_name;

/// In a shorter value, the change is easy to see.
const LONG: usize = 60;

/// The search for a shortest diff is quadratic, so a longer run of differing words counts as one change.
const MOST_WORDS: usize = 1_000;

const CONTEXT_WORDS: usize = 4;

/// `diff` with a note under each long line of which only a part changed, as in `# changed: …a/[-old-]{+new+}/b…`.
pub fn marked(diff: Cow<'_, Diff>) -> Cow<'_, Diff> {
    if !diff.lines().any(|line| line.text.len() >= LONG && matches!(line.sign, Sign::Change | Sign::Remove)) {
        return diff;
    }
    let mut marked = Diff::default();
    let mut previous: Option<Line<'_>> = None;
    for line in diff.lines() {
        marked.push(&line);
        let sides = match (previous, line.sign) {
            (_, Sign::Change) => split_name(line.text).1.split_once("\" -> \""),
            (Some(old), Sign::Add) if old.sign == Sign::Remove && old.depth == line.depth => {
                Some((old.text, line.text))
            }
            _ => None,
        };
        if let Some(parts) = sides.and_then(|(old, new)| changed_parts(unquoted(old), unquoted(new))) {
            let text = &format!("# changed: {parts}");
            marked.push(&Line { sign: Sign::Note, depth: line.depth + 1, text, forces_replacement: false });
        }
        previous = Some(line);
    }
    Cow::Owned(marked)
}

fn unquoted(text: &str) -> &str {
    text.trim_end_matches(',').trim_matches('"')
}

/// `None` unless the texts are long, and the excerpt is shorter than either.
fn changed_parts(old: &str, new: &str) -> Option<String> {
    let shorter = Some(old.len().min(new.len())).filter(|&length| length >= LONG)?;
    let old = words(old);
    let new = words(new);
    let mut parts = String::new();
    let mut end = 0;
    for step in group_diff_ops(steps(&old, &new), CONTEXT_WORDS).iter().flatten() {
        if step.old_range().start > end {
            parts.push('…');
        }
        end = step.old_range().end;
        let removed = old[step.old_range()].concat();
        let added = new[step.new_range()].concat();
        parts += &match step.tag() {
            DiffTag::Equal => removed,
            DiffTag::Delete => format!("[-{removed}-]"),
            DiffTag::Insert => format!("{{+{added}+}}"),
            DiffTag::Replace => format!("[-{removed}-]{{+{added}+}}"),
        };
    }
    let is_useful = (1..shorter).contains(&parts.len());
    is_useful.then(|| parts + if end < old.len() { "…" } else { "" })
}

fn steps(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let old_len = old.len() - head - tail;
    let new_len = new.len() - head - tail;
    if old_len.max(new_len) <= MOST_WORDS {
        return capture_diff_slices(Algorithm::Myers, old, new);
    }
    vec![DiffOp::Replace { old_index: head, old_len, new_index: head, new_len }]
}

/// Each run of letters and digits, in pieces of up to 8 bytes if it is as long as a hash, and each other character.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let (mut word, rest) = text.split_at(run.max(first.len_utf8()));
        while run >= 32 && word.len() > 8 {
            words.push(&word[..8]);
            word = &word[8..];
        }
        words.push(word);
        text = rest;
    }
    words
}
