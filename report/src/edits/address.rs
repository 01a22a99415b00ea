//! Instance addresses, as the text that summaries hold.

/// The parts of `text` between its instance keys, such as `[0]` and `["a"]`.
fn between_keys(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(start) = text.bytes().position(|byte| byte == b'[') else { return Some(text) };
        let Some(length) = unquoted_position(&text[start..], b']') else { return Some(text) };
        rest = Some(&text[start + length + 1..]);
        Some(&text[..start])
    })
}

/// Where `wanted` first appears outside double quotes.
pub fn unquoted_position(text: &str, wanted: u8) -> Option<usize> {
    let mut is_quoted = false;
    let mut bytes = text.bytes().enumerate();
    while let Some((position, byte)) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => _ = bytes.next(),
            _ if byte == wanted && !is_quoted => return Some(position),
            _ => {}
        }
    }
    None
}

pub fn push_without_keys(out: &mut String, text: &str) {
    out.extend(between_keys(text));
}

/// `text` with `[*]` in place of each instance key.
pub fn starred(text: &str) -> String {
    between_keys(text).collect::<Vec<_>>().join("[*]")
}

pub fn differ_only_in_keys(a: &str, b: &str) -> bool {
    between_keys(a).eq(between_keys(b))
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
}
