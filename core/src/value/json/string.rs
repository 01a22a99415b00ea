//! Quoting strings as Go does, which also escapes what HTML and JavaScript would trip over.
//!
//! A plan is mostly short strings that need no escapes. Those are copied as two overlapping blocks of a fixed size,
//! which takes neither a loop nor a call to `memcpy`.

use crate::scan::{self, Block, Found};

pub fn write_string(out: &mut Vec<u8>, text: &str) {
    let bytes = text.as_bytes();
    let is_written = match bytes.len() {
        16..=32 => write_short::<16>(out, bytes),
        8..16 => write_short::<8>(out, bytes),
        4..8 => write_short::<4>(out, bytes),
        2..4 => write_short::<2>(out, bytes),
        33..=64 => write_short::<32>(out, bytes),
        _ => false,
    };
    if !is_written {
        write_any(out, text);
    }
}

/// A quick test that [`write_string`] would only put quotes around `text`. It is false of all text outside ASCII.
#[inline]
pub fn needs_no_escapes(text: &str) -> bool {
    !scan::holds_any(text.as_bytes(), is_suspect)
}

/// The bytes that need an escape, or are part of a character outside ASCII, which may.
#[inline(always)]
fn is_suspect(block: Block) -> Found {
    let is_markup = block.is(b'&') | block.is(b'<') | block.is(b'>');
    !block.is_between(b' ', 0x7f) | block.is(b'"') | block.is(b'\\') | is_markup
}

/// `bytes` are from `N` to `2 * N` long. Returns false, having written nothing, if they may need an escape.
#[inline(always)]
fn write_short<const N: usize>(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
    let (Some(head), Some(tail)) = (bytes.first_chunk::<N>(), bytes.last_chunk::<N>()) else { return false };
    if scan::holds_any(bytes, is_suspect) {
        return false;
    }
    let start = out.len();
    out.extend_from_slice(&[b'"'; 66][..2 * N + 2]);
    let inside = &mut out[start + 1..][..bytes.len()];
    inside[..N].copy_from_slice(head);
    inside[bytes.len() - N..].copy_from_slice(tail);
    out.truncate(start + bytes.len() + 2);
    true
}

#[inline(never)]
fn write_any(out: &mut Vec<u8>, text: &str) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    let mut rest = text.as_bytes();
    loop {
        let clean = scan::length_before(rest, is_suspect);
        out.extend_from_slice(&rest[..clean]);
        rest = match &rest[clean..] {
            [] => return out.push(b'"'),
            [b'"', after @ ..] => {
                out.extend_from_slice(br#"\""#);
                after
            }
            suspect => {
                let mut chars = text[text.len() - suspect.len()..].chars();
                chars.next().into_iter().for_each(|c| write_char(out, c));
                chars.as_str().as_bytes()
            }
        };
    }
}

fn write_char(out: &mut Vec<u8>, c: char) {
    match c {
        '"' | '\\' => out.extend_from_slice(&[b'\\', c as u8]),
        '\x08' => out.extend_from_slice(b"\\b"),
        '\x0c' => out.extend_from_slice(b"\\f"),
        '\n' => out.extend_from_slice(b"\\n"),
        '\r' => out.extend_from_slice(b"\\r"),
        '\t' => out.extend_from_slice(b"\\t"),
        '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
            out.extend_from_slice(b"\\u");
            out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[c as usize >> shift & 15]));
        }
        _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_character_at_any_place_is_written_as_it_is_alone() {
        for odd in ('\0'..='\x7f').chain(['é', '€', '\u{2028}']) {
            let mut escaped = Vec::new();
            write_char(&mut escaped, odd);
            for (before, after) in (0..40).flat_map(|before| (0..40).step_by(3).map(move |after| (before, after))) {
                let (before, after) = ("a".repeat(before), "b".repeat(after));
                let mut written = b"[".to_vec();
                write_string(&mut written, &format!("{before}{odd}{after}"));
                assert_eq!(needs_no_escapes(&format!("{before}{odd}{after}")), escaped.len() == 1);
                assert_eq!(written, [b"[\"", before.as_bytes(), &escaped, after.as_bytes(), b"\""].concat());
            }
        }
    }
}
