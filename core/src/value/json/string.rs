//! Quoting strings as Go does, which also escapes what HTML and JavaScript would trip over.
//!
//! A plan is mostly short strings that need no escapes. Those are checked and copied as two overlapping blocks of a
//! fixed size, which takes neither a loop nor a call to `memcpy`.

pub fn write_string(out: &mut Vec<u8>, text: &str) {
    let bytes = text.as_bytes();
    let is_written = match bytes.len() {
        2..4 => write_short::<2>(out, bytes),
        4..8 => write_short::<4>(out, bytes),
        8..16 => write_short::<8>(out, bytes),
        16..=32 => write_short::<16>(out, bytes),
        _ => false,
    };
    if !is_written {
        write_any(out, text);
    }
}

/// Whether [`write_string`] would only put quotes around `text`.
#[inline]
pub fn needs_no_escapes(text: &str) -> bool {
    !has_suspect(text.as_bytes())
}

/// The two line separators start with 0xe2.
#[inline(always)]
fn is_suspect(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\') | (byte | 2 == b'>') | (byte == b'&') | (byte == 0xe2)
}

/// No early exit, so that the scan is vectorised.
#[inline(always)]
fn has_suspect(bytes: &[u8]) -> bool {
    bytes.iter().fold(false, |found, &byte| found | is_suspect(byte))
}

/// `bytes` are from `N` to `2 * N` long. Returns false, having written nothing, if they may need an escape.
#[inline(always)]
fn write_short<const N: usize>(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
    let (Some(head), Some(tail)) = (bytes.first_chunk::<N>(), bytes.last_chunk::<N>()) else { return false };
    let mut both = [b' '; 32];
    both[..N].copy_from_slice(head);
    both[N..2 * N].copy_from_slice(tail);
    if has_suspect(&both[..16.max(2 * N)]) {
        return false;
    }
    let start = out.len();
    out.extend_from_slice(&[b'"'; 34][..2 * N + 2]);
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
        let blocks = text.as_bytes().as_chunks::<16>().0.iter();
        let clean = 16 * blocks.take_while(|block| !has_suspect(*block)).count();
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
        for odd in ['x', '"', '\\', '\n', '\0', '<', '>', '&', '=', 'é', '€', '\u{2028}'] {
            let mut escaped = Vec::new();
            write_char(&mut escaped, odd);
            for (before, after) in (0..40).flat_map(|before| (0..40).map(move |after| (before, after))) {
                let (before, after) = ("a".repeat(before), "b".repeat(after));
                let mut written = b"[".to_vec();
                write_string(&mut written, &format!("{before}{odd}{after}"));
                assert_eq!(written, [b"[\"", before.as_bytes(), &escaped, after.as_bytes(), b"\""].concat());
            }
        }
    }
}
