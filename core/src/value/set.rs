//! Sets, in the order in which Terraform goes through them.

use std::cmp::Ordering;
use std::fmt::Write;

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Marks, Notation, Number, Type, Value};
use crate::arena::Arena;

impl<'a> Arena<'a> {
    /// A set of `items`, which must have the type `element`. Their marks move to the set.
    pub fn set(&self, element: &'a Type<'a>, items: &[Value<'a>]) -> Value<'a> {
        let marks = items.iter().fold(Marks::NONE, |marks, item| marks | item.deep_marks());
        let items = self.collect(items.iter().map(|&item| self.unmark_deep(item)));
        let length = match items.len() {
            length @ (0 | 1) => length,
            _ if element.is_primitive() => arrange_primitives(items),
            _ => arrange_structures(items),
        };
        self.mark(Value::Set(self.seq(element, &items[..length])), marks)
    }
}

impl Value<'_> {
    /// The number by which Terraform files a value in a set. It also records this of a `backend` block.
    pub fn set_hash(self) -> u32 {
        let mut text = String::new();
        write_sort_key(&mut text, self);
        crc32fast::hash(text.as_bytes())
    }
}

/// Known items come first, then unknowns, then null.
fn rank(item: Value<'_>) -> u8 {
    u8::from(!item.is_known()) + 2 * u8::from(item.is_null())
}

fn is_repeat<'a>(item: Value<'a>, of: Value<'a>) -> bool {
    !item.holds_unknown() && item.raw_equals(of)
}

/// Sorts `items`, moves the distinct ones to the front, and returns their number.
fn arrange_primitives(items: &mut [Value<'_>]) -> usize {
    items.sort_by(|&a, &b| compare_primitives(a, b));
    let mut length = 1;
    for index in 1..items.len() {
        if !is_repeat(items[index], items[length - 1]) {
            items[length] = items[index];
            length += 1;
        }
    }
    length
}

#[inline]
fn compare_primitives(a: Value<'_>, b: Value<'_>) -> Ordering {
    match (a, b) {
        (Value::Str(a), Value::Str(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(&b),
        _ => rank(a).cmp(&rank(b)).then_with(|| Number::of(a).cmp(&Number::of(b))),
    }
}

/// As [`arrange_primitives`]. Terraform orders collections by the text that it hashes them by.
fn arrange_structures(items: &mut [Value<'_>]) -> usize {
    let mut text = String::new();
    let mut keyed = Vec::with_capacity(items.len());
    for &item in &*items {
        let start = text.len();
        write_sort_key(&mut text, item);
        keyed.push((start..text.len(), item));
    }
    let key = |(range, item): &(std::ops::Range<usize>, Value<'_>)| (rank(*item), &text.as_bytes()[range.clone()]);
    keyed.sort_by_key(key);
    let mut length = 0;
    // The key rounds numbers, so items that share one may still differ.
    for alike in keyed.chunk_by(|a, b| key(a) == key(b)) {
        let mut seen = super::Distinct::default();
        for &(_, item) in alike {
            if alike.len() == 1 || seen.insert(item) {
                items[length] = item;
                length += 1;
            }
        }
    }
    length
}

fn write_sort_key(out: &mut String, value: Value<'_>) {
    let brackets = match value {
        Value::Marked(marked) => return write_sort_key(out, marked.value),
        Value::Unknown(_) => return out.push('?'),
        Value::Null(_) => return out.push('~'),
        Value::Bool(flag) => return out.push(if flag { 'T' } else { 'F' }),
        Value::Int(int) if int.unsigned_abs() < 10_000_000_000 => return out.push_str(itoa::Buffer::new().format(int)),
        Value::Int(int) => return out.push_str(&Number::Int(int).text(Notation::General, Some(10))),
        Value::Big(big) => return out.push_str(&Number::Big(*big).text(Notation::General, Some(10))),
        Value::Str(text) => return write_quoted(out, text),
        Value::List(_) | Value::Set(_) => ['[', ']'],
        Value::Map(_) => ['{', '}'],
        Value::Tuple(_) | Value::Object(_) => ['<', '>'],
    };
    out.push(brackets[0]);
    for (index, &child) in value.children().iter().enumerate() {
        if let Value::Map(record) = value {
            write_quoted(out, record.keys[index]);
            out.push(':');
        }
        write_sort_key(out, child);
        out.push(';');
    }
    out.push(brackets[1]);
}

/// As Go's `%q` quotes.
fn write_quoted(out: &mut String, text: &str) {
    use GeneralCategoryGroup::{Other, Separator};
    out.push('"');
    for c in text.chars() {
        let code = u32::from(c);
        // Writing to a string cannot fail.
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            ' '..='~' => out.write_char(c),
            '\x07'..='\r' => write!(out, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            '\0'..='\x7f' => write!(out, "\\x{code:02x}"),
            _ if !matches!(c.general_category_group(), Other | Separator) => out.write_char(c),
            '\u{80}'..='\u{ffff}' => write!(out, "\\u{code:04x}"),
            _ => write!(out, "\\U{code:08x}"),
        };
    }
    out.push('"');
}
