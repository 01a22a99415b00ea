//! Searching text sixteen bytes at a time, with the vector instructions that every processor has.
//!
//! The runs that parsers and writers look over are too short to pay for a call, so all of this is inlined.

use std::ops::{BitOr, Not};

use wide::u8x16;

const WIDTH: usize = 16;

/// Sixteen bytes of text.
#[derive(Clone, Copy)]
pub struct Block(u8x16);

/// Which bytes of a block passed a test: those whose top bit is set here.
#[derive(Clone, Copy)]
pub struct Found(u8x16);

impl Block {
    #[inline(always)]
    pub fn is(self, byte: u8) -> Found {
        Found(self.0.simd_eq(u8x16::splat(byte)))
    }

    /// Both ends are included.
    #[inline(always)]
    pub fn is_between(self, low: u8, high: u8) -> Found {
        let above_low = self.0 - u8x16::splat(low);
        Found(above_low.min(u8x16::splat(high - low)).simd_eq(above_low))
    }

    #[inline(always)]
    pub fn is_outside_ascii(self) -> Found {
        Found(self.0)
    }
}

impl BitOr for Found {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Found {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// A bit for each byte that passes `test`, from the lowest.
#[inline(always)]
fn bits(block: [u8; WIDTH], test: impl Fn(Block) -> Found) -> u32 {
    test(Block(u8x16::from_array(block))).0.to_bitmask()
}

/// How many bytes come before the first that passes `test`, or all of them.
#[inline(always)]
pub fn length_before(bytes: &[u8], test: impl Fn(Block) -> Found + Copy) -> usize {
    let mut length = 0;
    while let Some(&block) = bytes[length..].first_chunk() {
        match bits(block, test) {
            0 => length += WIDTH,
            found => return length + found.trailing_zeros() as usize,
        }
    }
    length + length_in_tail(&bytes[length..], test)
}

#[inline(never)]
fn length_in_tail(tail: &[u8], test: impl Fn(Block) -> Found) -> usize {
    let mut block = [0; WIDTH];
    block[..tail.len()].copy_from_slice(tail);
    tail.len().min(bits(block, test).trailing_zeros() as usize)
}

/// Whether any byte passes `test`. Short text is covered by its two ends, which may overlap.
#[inline(always)]
pub fn holds_any(bytes: &[u8], test: impl Fn(Block) -> Found + Copy) -> bool {
    if let Some(&last) = bytes.last_chunk() {
        return bits(last, test) != 0 || bytes.as_chunks().0.iter().any(|&block| bits(block, test) != 0);
    }
    let block = if let (Some(&head), Some(&tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(head)) | u128::from(u64::from_le_bytes(tail)) << 64
    } else if let (Some(&head), Some(&tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from(u32::from_le_bytes(head)) | u64::from(u32::from_le_bytes(tail)) << 32)
    } else if let [first, ..] = *bytes {
        u128::from(u32::from_le_bytes([first, bytes[bytes.len() / 2], bytes[bytes.len() - 1], 0]))
    } else {
        return false;
    };
    let filled = match bytes.len() {
        ..4 => 0b111,
        4..8 => 0xff,
        _ => 0xffff,
    };
    bits(block.to_le_bytes(), test) & filled != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_is_found_at_any_place_in_text_of_any_length() {
        let test = |block: Block| block.is(0) | !(block.is_between(b'0', b'z') | block.is_outside_ascii());
        for length in 0..=35 {
            let plain = vec![b'a'; length];
            assert_eq!((length_before(&plain, test), holds_any(&plain, test)), (length, false));
            for (place, byte) in (0..length).flat_map(|place| (0..=u8::MAX).map(move |byte| (place, byte))) {
                let mut bytes = plain.clone();
                bytes[place] = byte;
                let passes = !matches!(byte, b'0'..=b'z' | 0x80..);
                assert_eq!(length_before(&bytes, test), if passes { place } else { length }, "{bytes:?}");
                assert_eq!(holds_any(&bytes, test), passes, "{bytes:?}");
            }
        }
    }
}
