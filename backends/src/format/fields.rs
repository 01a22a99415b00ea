//! JSON objects whose members stay text, so that numbers keep their digits and unfamiliar fields survive.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tfwave_core::value::json::write_string;

/// Each member is JSON with no space between its tokens.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Fields(BTreeMap<String, Vec<u8>>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = BTreeMap::<String, &RawValue>::deserialize(deserializer)?;
        Ok(Self(members.into_iter().map(|(name, json)| (name, compact(json.get()))).collect()))
    }
}

impl Fields {
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    /// `None` removes the member.
    pub fn set(&mut self, name: &str, json: impl Into<Option<Vec<u8>>>) {
        match json.into() {
            Some(json) => self.0.insert(name.to_owned(), json),
            None => self.0.remove(name),
        };
    }

    /// Writes the members in `order`, and then any others. `supplied` stands in for those that it names.
    pub fn write(&self, out: &mut Vec<u8>, order: &[&str], supplied: &[(&str, Option<&[u8]>)]) {
        let others = self.0.keys().map(String::as_str).filter(|name| !order.contains(name));
        let json_of = |name| supplied.iter().find(|given| given.0 == name).map_or(self.get(name), |given| given.1);
        let members = order.iter().copied().chain(others).filter_map(|name| Some((name, json_of(name)?)));
        write_each(out, b"{}", members, |out, (name, json)| {
            write_string(out, name);
            out.push(b':');
            out.extend_from_slice(json);
        });
    }
}

pub(super) fn write_each<T>(
    out: &mut Vec<u8>,
    [open, close]: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(*open);
    for (index, item) in items.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(out, item);
    }
    out.push(*close);
}

pub(super) fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out);
    out
}

pub(super) fn string(text: &str) -> Vec<u8> {
    written(|out| write_string(out, text))
}

/// Each byte of `json`, with whether it is part of a string.
fn scan(json: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    json.iter().scan((false, false), |(is_inside, is_escaped), &byte| {
        let is_quote = byte == b'"' && !*is_escaped;
        *is_escaped = byte == b'\\' && !*is_escaped;
        *is_inside ^= is_quote;
        Some((byte, *is_inside || is_quote))
    })
}

pub(super) fn compact(json: &str) -> Vec<u8> {
    let kept = scan(json.as_bytes()).filter(|&(byte, is_text)| is_text || !byte.is_ascii_whitespace());
    kept.map(|(byte, _)| byte).collect()
}

/// Lays out compact JSON as Terraform does.
pub(super) fn indented(json: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(json.len() * 2);
    let mut depth = 0;
    let mut has_just_opened = false;
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    for (byte, is_text) in scan(json) {
        let closes = !is_text && matches!(byte, b'}' | b']');
        depth -= usize::from(closes);
        if closes != has_just_opened {
            new_line(&mut out, depth);
        }
        out.push(byte);
        has_just_opened = !is_text && matches!(byte, b'{' | b'[');
        depth += usize::from(has_just_opened);
        match byte {
            b',' if !is_text => new_line(&mut out, depth),
            b':' if !is_text => out.push(b' '),
            _ => {}
        }
    }
    out.push(b'\n');
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_leaves_strings_and_numbers_alone() {
        let laid_out = "{\n  \"a \\\\\": [],\n  \"b\\\", {\": [\n    1.10,\n    {}\n  ]\n}\n";
        assert_eq!(compact(laid_out), br#"{"a \\":[],"b\", {":[1.10,{}]}"#);
        assert_eq!(indented(&compact(laid_out)), laid_out.as_bytes());
    }
}
