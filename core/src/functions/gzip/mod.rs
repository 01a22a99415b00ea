//! Gzip, byte for byte as Go's standard library writes it at the default level.
//!
//! Any compressor would do for whoever unpacks the result, but a plan compares it with what Terraform stored,
//! and other bytes would show as a change. So every choice that the format leaves open is made as Go makes it.

mod block;
mod huffman;

use self::block::{Bits, Token};

const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const WINDOW: usize = 1 << 15;
const HASH_BITS: u32 = 17;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
const TOKENS_IN_BLOCK: usize = 1 << 14;
/// A match this long is taken without looking for a better one at the next byte.
const LAZY_BELOW: usize = 16;
/// A match this long ends the search.
const LONG_ENOUGH: usize = 128;
const MAX_TRIES: usize = 128;
/// How far back the shortest match may lie.
const NEAR: usize = 4096;

pub(super) fn compress(input: &[u8]) -> Vec<u8> {
    let mut bits = Bits::after(HEADER.to_vec());
    deflate(&mut bits, input);
    // Terraform flushes and then closes, and each writes an empty block.
    bits.stored_block(&[], false);
    bits.stored_block(&[], true);
    let mut bytes = bits.into_bytes();
    bytes.extend([crc32fast::hash(input), input.len() as u32].map(u32::to_le_bytes).as_flattened());
    bytes
}

fn deflate(bits: &mut Bits, input: &[u8]) {
    let mut history = History::new(input);
    let mut tokens = Vec::new();
    let mut block_start = 0;
    // The match at the byte before `at`, if there is such a byte still to write. Its length is 0 if it has none.
    let mut pending: Option<(usize, usize)> = None;
    let mut at = 0;
    while at < input.len() || pending.is_some() {
        let (length, distance) = pending.unwrap_or_default();
        history.slide(at);
        let candidate = history.insert(at).filter(|_| length < LAZY_BELOW && input.len() - at > length);
        let found = candidate.map(|candidate| history.longest_match(at, candidate)).unwrap_or_default();

        let written_to = if length > 0 && found.0 <= length {
            tokens.push(Token::Match { length, distance });
            let end = at - 1 + length;
            (at + 1..end).for_each(|skipped| _ = history.insert(skipped));
            (pending, at) = (None, end);
            end
        } else {
            tokens.extend(pending.map(|_| Token::Literal(input[at - 1])));
            (pending, at) = ((at < input.len()).then_some(found), at + 1);
            at - 1
        };
        if tokens.len() == TOKENS_IN_BLOCK || (written_to == input.len() && !tokens.is_empty()) {
            bits.block(&tokens, (block_start >= history.start).then(|| &input[block_start..written_to]));
            tokens.clear();
            block_start = written_to;
        }
    }
}

/// Where each sequence of four bytes has been seen.
struct History<'i> {
    input: &'i [u8],
    /// Go holds two windows of the input at a time, from here, and cannot look before them.
    start: usize,
    /// The latest position for each hash, and the one before each position, plus one. Zero is none.
    latest: Vec<u32>,
    earlier: Vec<u32>,
}

impl<'i> History<'i> {
    fn new(input: &'i [u8]) -> Self {
        Self { input, start: 0, latest: vec![0; 1 << HASH_BITS], earlier: vec![0; WINDOW] }
    }

    fn slide(&mut self, at: usize) {
        let end = self.start + 2 * WINDOW;
        if end < self.input.len() && at + MIN_MATCH + MAX_MATCH > end {
            self.start += WINDOW;
        }
    }

    /// Records the bytes at `at`, and returns the last position with the same hash.
    fn insert(&mut self, at: usize) -> Option<usize> {
        let bytes = self.input.get(at..)?.first_chunk()?;
        let hash = u32::from_be_bytes(*bytes).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let previous = std::mem::replace(&mut self.latest[hash as usize], at as u32 + 1);
        self.earlier[at % WINDOW] = previous;
        (previous as usize).checked_sub(1)
    }

    /// The length and distance of the best match for `at` among `candidate` and those before it; zeros if none.
    fn longest_match(&self, at: usize, candidate: usize) -> (usize, usize) {
        let wanted = &self.input[at..self.input.len().min(at + MAX_MATCH)];
        let oldest = at.saturating_sub(WINDOW).max(self.start);
        let before = |&position: &usize| (self.earlier[position % WINDOW] as usize).checked_sub(1);
        let chain = std::iter::successors(Some(candidate), |position| before(position).filter(|_| *position > oldest));
        let mut best = (0, 0);
        for position in chain.take_while(|&position| position >= oldest).take(MAX_TRIES) {
            let length = wanted.iter().zip(&self.input[position..]).take_while(|(a, b)| a == b).count();
            if length > best.0 && (length > MIN_MATCH || (length == MIN_MATCH && at - position <= NEAR)) {
                best = (length, at - position);
                if length >= LONG_ENOUGH.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }
}
