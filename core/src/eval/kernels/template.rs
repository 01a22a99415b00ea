//! Templates. The text of all the lanes goes into the arena in one piece.

use bumpalo::collections::String as BumpString;

use super::{Column, Kernel, Lanes};
use crate::value::Value;

/// A lane with a longer part is left to the definition, which limits the size of a result.
const MAX_PART: usize = 1024;
/// So are the lanes after this much text.
const MAX_TEXT: usize = 16 << 20;

impl<'s, 'a> Kernel<'s, 'a> {
    pub(super) fn template(&mut self, parts: &[Column<'s, 'a>]) -> Lanes<'s, 'a> {
        let mut text = BumpString::with_capacity_in(32 * self.len, self.scratch);
        let mut previous = None;
        let ranges = self.each((0, 0), |lane| {
            // Lanes with the same parts share one string.
            if lane == 0 || parts.iter().any(|part| !part.value(lane).is_same_handle(part.value(lane - 1))) {
                let start = text.len();
                previous =
                    parts.iter().try_for_each(|part| push(&mut text, part.value(lane))).map(|()| (start, text.len()));
            }
            previous
        });
        let arena = self.arena;
        let text = self.arena.str(&text);
        let strings = arena.collect(ranges.iter().map(|&(start, end)| &text[start..end]));
        if !text.is_ascii() {
            strings
                .iter_mut()
                .filter(|string| !string.is_ascii())
                .for_each(|string| *string = arena.normalized(string));
        }
        Lanes::compact(self.scratch.alloc_slice_fill_iter(<[_]>::iter(strings).map(Value::Str)))
    }
}

#[inline]
fn push(text: &mut BumpString<'_>, part: Value<'_>) -> Option<()> {
    match part {
        Value::Str(part) if part.len() <= MAX_PART && text.len() <= MAX_TEXT => text.push_str(part),
        Value::Int(int) => text.push_str(itoa::Buffer::new().format(int)),
        _ => return None,
    }
    Some(())
}
