//! Reads a diff as a list of the attributes that change, each under its whole path.
//!
//! It works from the diff's lines, since those are all that a saved sweep has.

use tfwave_run::summary::{AFTER_APPLY, Diff, Line, Sign};

use super::address::unquoted_position;

pub struct Attribute<'a> {
    /// Such as `rule.port` or `ports[]`. It is empty for a value that has no name.
    pub path: &'a str,
    pub forces_replacement: bool,
    first_line: &'a Line<'a>,
    /// What follows the name in the first line.
    value: &'a str,
    other_lines: &'a [Line<'a>],
}

pub fn for_each(diff: &Diff, mut visit: impl FnMut(Attribute<'_>)) {
    let all = diff.lines();
    let mut lines = Vec::with_capacity(all.size_hint().1.unwrap_or_default());
    lines.extend(all);
    walk(&lines, &mut String::with_capacity(64), false, &mut visit);
}

/// Like [`for_each`], for the paths alone and whether each forces a replacement.
pub fn for_each_path(diff: &Diff, mut visit: impl FnMut(&str, bool)) {
    if diff.edits_in_place() {
        return for_each(diff, |attribute| visit(attribute.path, attribute.forces_replacement));
    }
    // What is added or removed whole has no paths inside it.
    for line in diff.outermost_lines().filter(|line| !matches!(line.sign, Sign::Same | Sign::Note)) {
        visit(split_name(line.text).0, line.forces_replacement);
    }
}

/// `diff` without the unchanged attributes, and without the old values of those that become unknown.
pub fn brief(diff: &Diff) -> Diff {
    let mut brief = Diff::default();
    for_each(diff, |attribute| {
        let Attribute { path, forces_replacement, first_line, value, other_lines } = attribute;
        let is_unknown = other_lines.last().map_or(value, |line| line.text).ends_with(AFTER_APPLY);
        let value = if is_unknown { AFTER_APPLY } else { value };
        let text = if path.is_empty() { value.to_owned() } else { format!("{path} = {value}") };
        brief.push(&Line { sign: first_line.sign, depth: 0, text: &text, forces_replacement });
        if !is_unknown {
            for line in other_lines {
                brief.push(&Line { depth: line.depth.saturating_sub(first_line.depth), ..*line });
            }
        }
    });
    brief
}

/// Says whether it visited anything.
fn walk(mut lines: &[Line<'_>], path: &mut String, forces: bool, visit: &mut impl FnMut(Attribute<'_>)) -> bool {
    let mut has_visited = false;
    while let Some((first_line, rest)) = lines.split_first() {
        let (name, value) = split_name(first_line.text);
        let last = || rest.iter().position(|line| line.depth <= first_line.depth).map_or(rest.len(), |at| at + 1);
        let has_parts = matches!(value, "{" | "[" | "jsonencode(");
        let other_lines;
        (other_lines, lines) = rest.split_at(if has_parts || value == "<<-EOT" { last() } else { 0 });
        if matches!(first_line.sign, Sign::Same | Sign::Note) {
            continue;
        }
        let outer_length = path.len();
        if !path.is_empty() && !name.is_empty() {
            path.push('.');
        }
        path.push_str(name);
        let forces_replacement = forces || first_line.forces_replacement;
        let is_edited = |last: &Line<'_>| has_parts && first_line.sign == Sign::Change && !last.text.contains(" -> ");
        let has_visited_inside = other_lines.split_last().is_some_and(|(last, inside)| {
            is_edited(last) && {
                let length = path.len();
                path.push_str(if value == "[" { "[]" } else { "" });
                let has_visited = walk(inside, path, forces_replacement, visit);
                path.truncate(length);
                has_visited
            }
        });
        if !has_visited_inside {
            visit(Attribute { path, forces_replacement, first_line, value, other_lines });
        }
        path.truncate(outer_length);
        has_visited = true;
    }
    has_visited
}

/// The name in `name = value` or in a block's `name {`, which is empty for an element of a list, and the rest.
pub fn split_name(text: &str) -> (&str, &str) {
    let plain = text.bytes().position(|byte| matches!(byte, b' ' | b'"')).filter(|&end| text.as_bytes()[end] == b' ');
    let (name, rest) = text.split_at(plain.or_else(|| unquoted_position(text, b' ')).unwrap_or(text.len()));
    match rest.trim_start_matches(' ') {
        "{" => (name, "{"),
        rest => rest.strip_prefix("= ").map_or(("", text), |value| (name, value)),
    }
}
