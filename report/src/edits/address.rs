//! Instance addresses, as the text that summaries hold.

use tfwave_core::scan;

/// The parts of `text` between its instance keys, such as `[0]` and `["a"]`.
fn between_keys(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let start = scan::length_before(text.as_bytes(), |block| block.is(b'['));
        let Some(length) = unquoted_position(&text[start..], b']') else { return Some(text) };
        rest = Some(&text[start + length + 1..]);
        Some(&text[..start])
    })
}

/// Where `wanted` first appears outside double quotes.
pub fn unquoted_position(text: &str, wanted: u8) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut is_quoted = false;
    let mut at = 0;
    loop {
        at += scan::length_before(bytes.get(at..)?, |block| block.is(b'"') | block.is(b'\\') | block.is(wanted));
        match *bytes.get(at)? {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => at += 1,
            byte if byte == wanted && !is_quoted => return Some(at),
            _ => {}
        }
        at += 1;
    }
}

/// `address` without the key at its end, if that is a number or a plain string.
pub fn without_last_key(address: &str) -> &str {
    let Some(start) = memchr::memrchr(b'[', address.as_bytes()) else { return address };
    let is_key = match &address.as_bytes()[start + 1..] {
        [b'"', inside @ .., b'"', b']'] => !scan::holds_any(inside, |block| block.is(b'"') | block.is(b'\\')),
        [digits @ .., b']'] => digits.iter().all(u8::is_ascii_digit),
        _ => false,
    };
    if is_key { &address[..start] } else { address }
}

pub fn push_without_keys(out: &mut String, text: &str) {
    out.extend(between_keys(text));
}

/// `text` with `[*]` in place of each instance key.
pub fn starred(text: &str) -> String {
    between_keys(text).collect::<Vec<_>>().join("[*]")
}

pub fn differ_only_in_keys<'t>(first: &str, mut others: impl Iterator<Item = &'t str>) -> bool {
    let parts: Vec<_> = between_keys(first).collect();
    // Each part is known, so only the keys need scanning.
    others.all(|other| {
        let skip_key =
            |rest: &'t str| Some(&rest[unquoted_position(rest, b']').filter(|_| rest.starts_with('['))? + 1..]);
        let after_first = other.strip_prefix(parts[0]);
        after_first.and_then(|rest| parts[1..].iter().try_fold(rest, |rest, part| skip_key(rest)?.strip_prefix(part)))
            == Some("")
    })
}

/// Splits an address whose keys hold no dots into its module calls and the rest. Neither includes the dot between them.
pub fn split_calls(address: &str) -> (&str, &str) {
    let mut rest = address;
    while let Some((_, after)) = rest.strip_prefix("module.").and_then(|call| call.split_once('.')) {
        rest = after;
    }
    (address[..address.len() - rest.len()].trim_end_matches('.'), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_hold_any_text() {
        let address = starred(r#"module.a["]\"[.module.x"].module.b.thing.it[0]"#);
        assert_eq!(split_calls(&address), ("module.a[*].module.b", "thing.it[*]"));
        assert_eq!(split_calls("thing.it"), ("", "thing.it"));
        assert_eq!(starred("fails: a [ is open"), "fails: a [ is open");
    }

    #[test]
    fn only_a_whole_key_is_taken_off_the_end() {
        for key in ["[0]", "[12]", r#"["a"]"#, r#"[""]"#, r#"["]"]"#] {
            assert_eq!(without_last_key(&format!(r#"module.m["k"].thing.it{key}"#)), r#"module.m["k"].thing.it"#);
        }
        for address in ["thing.it", "module.m[0].thing.it", r#"a.b["[0]"]"#, r#"a.b["["]"#, r#"a.b["[\"x"]"#] {
            assert_eq!(without_last_key(address), address);
        }
    }
}
