//! Quoting strings as Go does, which also escapes what HTML and JavaScript would trip over.
//!
//! A plan is mostly short strings that need no escapes. Those are checked and copied as two overlapping blocks of a
//! fixed size, which takes neither a loop nor a call to `memcpy`.

use super::repeated;

pub fn write_string(out: &mut Vec<u8>, text: &str) {
    let bytes = text.as_bytes();
    let is_written = match bytes.len() {
        2..4 => write_short::<2>(out, bytes),
        4..8 => write_short::<4>(out, bytes),
        8..16 => write_short::<8>(out, bytes),
        16..=32 => write_short::<16>(out, bytes),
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
    let bytes = text.as_bytes();
    match bytes.last_chunk::<8>() {
        Some(last) => !has_suspect(bytes.as_chunks::<8>().0.iter().chain([last])),
        None => !bytes.iter().any(|&byte| is_suspect(byte)),
    }
}

/// Whether `byte` needs an escape, or is part of a character outside ASCII, which may.
#[inline(always)]
fn is_suspect(byte: u8) -> bool {
    matches!(byte, ..b' ' | b'"' | b'&' | b'<' | b'>' | b'\\' | 0x80..)
}

/// [`is_suspect`] for eight bytes at a time. Each test makes a byte borrow, which sets its top bit.
#[inline(always)]
fn has_suspect<'w>(words: impl IntoIterator<Item = &'w [u8; 8]>) -> bool {
    let found = words.into_iter().fold(0, |found, word| {
        let word = u64::from_le_bytes(*word);
        let is = |word: u64, byte| (word ^ repeated(byte)).wrapping_sub(repeated(1));
        // `"` and `&` differ in one bit, and so do `<` and `>`.
        let signs = is(word | repeated(4), b'&') | is(word | repeated(2), b'>') | is(word, b'\\');
        found | word | word.wrapping_sub(repeated(b' ')) | signs
    });
    found & repeated(0x80) != 0
}

/// `bytes` are from `N` to `2 * N` long. Returns false, having written nothing, if they may need an escape.
#[inline(always)]
fn write_short<const N: usize>(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
    let (Some(head), Some(tail)) = (bytes.first_chunk::<N>(), bytes.last_chunk::<N>()) else { return false };
    let mut both = [b' '; 64];
    both[..N].copy_from_slice(head);
    both[N..2 * N].copy_from_slice(tail);
    if has_suspect(both[..8.max(2 * N)].as_chunks().0) {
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
fn write_any(out: &mut Vec<u8>, mut text: &str) {
    out.push(b'"');
    loop {
        let words = text.as_bytes().as_chunks::<8>().0.iter();
        let clean = 8 * words.take_while(|&word| !has_suspect([word])).count();
        let clean = clean + text.as_bytes()[clean..].iter().take_while(|&&byte| !is_suspect(byte)).count();
        out.extend_from_slice(&text.as_bytes()[..clean]);
        let mut rest = text[clean..].chars();
        let Some(suspect) = rest.next() else { return out.push(b'"') };
        write_char(out, suspect);
        text = rest.as_str();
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
