//! Regular expressions in Go's syntax, and globs.

use std::rc::Rc;

use regorus::Value;
use tfwave_core::functions::Pattern;

use super::text;

pub fn pattern(source: &Value) -> Option<Rc<Pattern>> {
    Pattern::get(text(source)?).ok()
}

/// A negative count is no limit.
fn most(count: &Value) -> Option<usize> {
    Some(usize::try_from(count.as_i64().ok()?).unwrap_or(usize::MAX))
}

pub fn is_match(given: &[Value]) -> Option<bool> {
    Some(pattern(&given[0])?.regex.is_match(text(&given[1])?))
}

pub fn find(given: &[Value]) -> Option<Vec<Value>> {
    let pattern = pattern(&given[0])?;
    let text = text(&given[1])?;
    Some(pattern.regex.find_iter(text).take(most(&given[2])?).map(|found| text[found.range()].into()).collect())
}

pub fn find_submatches(given: &[Value]) -> Option<Vec<Value>> {
    let pattern = pattern(&given[0])?;
    let text = text(&given[1])?;
    let matches = pattern.regex.captures_iter(text).take(most(&given[2])?).map(|groups| {
        groups.iter().map(|group| group.map_or("", |group| &text[group.range()]).into()).collect::<Vec<Value>>().into()
    });
    Some(matches.collect())
}

pub fn replace(given: &[Value]) -> Option<String> {
    let pattern = pattern(&given[1])?;
    let template = text(&given[2])?;
    let text = text(&given[0])?;
    let mut replaced = String::new();
    let mut copied = 0;
    for groups in pattern.regex.captures_iter(text) {
        let found = groups.get_match()?;
        replaced.push_str(&text[copied..found.start()]);
        replaced.extend(pattern.replacement(&groups, text, template));
        copied = found.end();
    }
    Some(replaced + &text[copied..])
}

/// An empty match at either end cuts nothing off.
pub fn split(given: &[Value]) -> Option<Vec<Value>> {
    let pattern = pattern(&given[0])?;
    let text = text(&given[1])?;
    let mut parts = Vec::new();
    let mut start = 0;
    for found in pattern.regex.find_iter(text).filter(|found| found.end() > 0 && found.start() < text.len()) {
        parts.push(text[start..found.start()].into());
        start = found.end();
    }
    parts.push(text[start..].into());
    Some(parts)
}

/// The arguments are the glob, the separators that `*` and `?` do not cross, and the text.
pub fn matches_glob(given: &[Value]) -> Option<bool> {
    let separators: String = match &given[1] {
        Value::Null => String::new(),
        Value::Array(items) if items.is_empty() => literal('.'),
        Value::Array(items) => {
            items.iter().map(|item| Some(literal(text(item)?.parse().ok()?))).collect::<Option<_>>()?
        }
        _ => return None,
    };
    let any = if separators.is_empty() { ".".to_owned() } else { format!("[^{separators}]") };
    let mut source = r"(?s)\A".to_owned();
    let mut open_braces = 0;
    let mut glob = text(&given[0])?.chars().peekable();
    while let Some(next) = glob.next() {
        source += &match next {
            '*' if glob.next_if_eq(&'*').is_some() => ".*".to_owned(),
            '*' => format!("{any}*"),
            '?' => any.clone(),
            '[' => {
                let negation = if glob.next_if_eq(&'!').is_some() { "^" } else { "" };
                let members = glob.by_ref().take_while(|&member| member != ']');
                let members: String =
                    members.map(|member| if member == '-' { "-".to_owned() } else { literal(member) }).collect();
                format!("[{negation}{members}]")
            }
            '{' => {
                open_braces += 1;
                "(?:".to_owned()
            }
            ',' if open_braces > 0 => "|".to_owned(),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                ")".to_owned()
            }
            '\\' => literal(glob.next()?),
            _ => literal(next),
        };
    }
    Some(Pattern::get(&(source + r"\z")).ok()?.regex.is_match(text(&given[2])?))
}

fn literal(character: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(character))
}
