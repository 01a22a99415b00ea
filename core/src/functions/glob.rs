//! The patterns of `fileset`.
//!
//! They differ from a shell's: `*` matches a leading dot, only `^` negates a class, and braces cannot hold a slash.

use std::str::Chars;

/// A sentence for the user.
type PatternError = &'static str;

/// The leading folders of `pattern` that hold no wildcard, and the rest, which is empty if there is none at all.
pub(super) fn split(pattern: &str) -> (&str, &str) {
    let Some(wildcard) = pattern.find(['*', '?', '[', '{', '\\']) else { return (pattern, "") };
    pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1))
}

/// How many levels down a match can lie.
pub(super) fn depth(pattern: &str) -> usize {
    if pattern.split('/').any(|part| part == "**") { usize::MAX } else { pattern.split('/').count() }
}

/// A regular expression for the paths that `pattern` matches.
pub(super) fn to_regex(pattern: &str) -> Result<String, PatternError> {
    let mut regex = String::from("^");
    let mut parts = pattern.split('/').peekable();
    while let Some(part) = parts.next() {
        match (part, parts.peek()) {
            ("**", Some(_)) => regex += "(?:[^/]+/)*",
            ("**", None) => regex += "(?s:.+)",
            (_, next) => regex += &(name_regex(part)? + if next.is_some() { "/" } else { "" }),
        }
    }
    Ok(regex + "$")
}

fn literal(c: char) -> String {
    format!(r"\x{{{:X}}}", u32::from(c))
}

fn name_regex(pattern: &str) -> Result<String, PatternError> {
    let mut regex = String::new();
    let mut rest = pattern.chars();
    let mut in_braces = false;
    while let Some(c) = rest.next() {
        regex += &match c {
            '*' => "[^/]*".into(),
            '?' => "[^/]".into(),
            '[' => class_regex(&mut rest).ok_or("A character class is empty, unclosed or has half a range.")?,
            '\\' => literal(rest.next().ok_or("A backslash has nothing after it.")?),
            '{' if in_braces => return Err("Braces inside braces are not supported."),
            '{' => "(?:".into(),
            ',' if in_braces => "|".into(),
            '}' if in_braces => ")".into(),
            _ => literal(c),
        };
        in_braces = c == '{' || (in_braces && c != '}');
    }
    if in_braces { Err("A brace must be closed before the next slash.") } else { Ok(regex) }
}

/// After an opening bracket.
fn class_regex(rest: &mut Chars<'_>) -> Option<String> {
    fn eat(rest: &mut Chars<'_>, c: char) -> bool {
        rest.as_str().strip_prefix(c).map(|after| *rest = after.chars()).is_some()
    }
    fn member(rest: &mut Chars<'_>) -> Option<char> {
        if eat(rest, '\\') { rest.next() } else { rest.next().filter(|c| !"-]".contains(*c)) }
    }
    // No name holds a NUL, which keeps the class valid when all its ranges run backwards.
    let mut class = String::from(if eat(rest, '^') { r"[^/\x00" } else { r"[\x00" });
    loop {
        let low = member(rest)?;
        let high = if eat(rest, '-') { member(rest)? } else { low };
        if low <= high {
            class += &format!("{}-{}", literal(low), literal(high));
        }
        if eat(rest, ']') {
            return Some(class + "]");
        }
    }
}
