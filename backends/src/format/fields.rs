//! JSON objects whose members stay text, so that numbers keep their digits and unfamiliar fields survive.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tfwave_core::scan;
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

/// Each string in `json`, with its quotes, and each byte outside them.
fn pieces(mut json: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = if *json.first()? == b'"' { string_length(json) } else { 1 };
        json.split_off(..length)
    })
}

fn string_length(json: &[u8]) -> usize {
    let mut length = 1;
    while let Some(rest) = json.get(length..) {
        length += scan::length_before(rest, |block| block.is(b'"') | block.is(b'\\'));
        if json.get(length) == Some(&b'"') {
            return length + 1;
        }
        length += 2;
    }
    json.len()
}

pub(super) fn compact(json: &str) -> Vec<u8> {
    let kept = pieces(json.as_bytes()).filter(|piece| !piece[0].is_ascii_whitespace());
    let mut out = Vec::with_capacity(json.len());
    kept.for_each(|piece| out.extend_from_slice(piece));
    out.shrink_to_fit();
    out
}

/// Lays out compact JSON as Terraform does.
pub(super) fn indented(json: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(json.len() * 3);
    let mut depth = 0;
    let mut has_just_opened = false;
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    for piece in pieces(json) {
        let closes = matches!(piece, b"}" | b"]");
        depth -= usize::from(closes);
        if closes != has_just_opened {
            new_line(&mut out, depth);
        }
        out.extend_from_slice(piece);
        has_just_opened = matches!(piece, b"{" | b"[");
        depth += usize::from(has_just_opened);
        match piece {
            b"," => new_line(&mut out, depth),
            b":" => out.push(b' '),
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

    #[test]
    fn layout_is_that_of_a_pretty_printer() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = || -> String {
            (0..rng.usize(..40)).map(|_| rng.choice("\"\\{]:, aé".chars().collect::<Vec<_>>()).unwrap()).collect()
        };
        for _ in 0..200 {
            let json = serde_json::json!({text(): [text(), {text(): [[], 1]}], text(): text()});
            assert_eq!(compact(&format!("{json:#}")), json.to_string().as_bytes());
            assert_eq!(indented(json.to_string().as_bytes()), format!("{json:#}\n").as_bytes());
        }
    }
}
