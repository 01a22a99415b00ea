//! The blocks of the DEFLATE format: RFC 1951, section 3.2.

use std::iter::repeat_n;

use super::huffman::Code;

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

#[derive(Clone, Copy)]
pub(super) enum Token {
    Literal(u8),
    Match { length: usize, distance: usize },
}

/// A symbol of some code, and the plain bits that follow it.
#[derive(Clone, Copy)]
struct Symbol {
    index: usize,
    extra: usize,
    extra_bits: usize,
}

impl Symbol {
    fn bare(index: usize) -> Self {
        Self { index, extra: 0, extra_bits: 0 }
    }

    /// Lengths and distances are coded like floating-point numbers that keep `kept` bits after the leading one.
    fn scaled(first: usize, value: usize, kept: u32) -> Self {
        let extra_bits = value.max(1).ilog2().saturating_sub(kept) as usize;
        Self {
            index: first + (extra_bits << kept) + (value >> extra_bits),
            extra: value % (1 << extra_bits),
            extra_bits,
        }
    }
}

impl Token {
    /// The symbol for the literal or length, and the one for the distance.
    fn symbols(self) -> (Symbol, Option<Symbol>) {
        match self {
            Token::Literal(byte) => (Symbol::bare(byte.into()), None),
            Token::Match { length, distance } => {
                let length = if length == 258 { Symbol::bare(285) } else { Symbol::scaled(257, length - 3, 2) };
                (length, Some(Symbol::scaled(0, distance - 1, 1)))
            }
        }
    }
}

/// How often each symbol occurs, up to the last that does.
fn count<'s>(symbols: impl Iterator<Item = &'s Symbol>) -> Vec<usize> {
    let mut counts = Vec::new();
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.index + 1), 0);
        counts[symbol.index] += 1;
    }
    counts
}

/// The description of a block's own codes.
struct Header {
    runs: Vec<Symbol>,
    code: Code,
    code_lengths: Vec<u8>,
}

impl Header {
    fn new(literals: &Code, distances: &Code) -> Self {
        let mut runs = Vec::new();
        for run in [&literals.lengths[..], &distances.lengths].concat().chunk_by(|a, b| a == b) {
            let length = Symbol::bare(run[0].into());
            let mut left = run.len();
            if run[0] != 0 {
                runs.push(length);
                left -= 1;
            }
            while left >= 3 {
                let (index, least, most, extra_bits) = match (run[0], left) {
                    (0, 11..) => (18, 11, 138, 7),
                    (0, _) => (17, 3, 10, 3),
                    _ => (16, 3, 6, 2),
                };
                runs.push(Symbol { index, extra: left.min(most) - least, extra_bits });
                left -= left.min(most);
            }
            runs.extend(repeat_n(length, left));
        }
        let code = Code::for_counts(&count(runs.iter()), 7);
        let mut code_lengths = LENGTH_CODE_ORDER.map(|symbol| code.lengths.get(symbol).copied().unwrap_or(0)).to_vec();
        while code_lengths.len() > 4 && code_lengths.last() == Some(&0) {
            code_lengths.pop();
        }
        Self { runs, code, code_lengths }
    }

    fn cost(&self) -> usize {
        let runs = self.runs.iter().map(|run| usize::from(self.code.lengths[run.index]) + run.extra_bits);
        5 + 5 + 4 + 3 * self.code_lengths.len() + runs.sum::<usize>()
    }
}

pub(super) struct Bits {
    bytes: Vec<u8>,
    partial: usize,
    partial_bits: usize,
}

impl Bits {
    pub fn after(bytes: Vec<u8>) -> Self {
        Self { bytes, partial: 0, partial_bits: 0 }
    }

    /// The last block must have been a stored one, which ends on a whole byte.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn push(&mut self, value: usize, bits: usize) {
        self.partial |= value << self.partial_bits;
        self.partial_bits += bits;
        while self.partial_bits >= 8 {
            self.bytes.push(self.partial as u8);
            self.partial >>= 8;
            self.partial_bits -= 8;
        }
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.push(code.bits[symbol.index].into(), code.lengths[symbol.index].into());
        self.push(symbol.extra, symbol.extra_bits);
    }

    pub fn stored_block(&mut self, data: &[u8], last: bool) {
        self.push(last.into(), 3);
        self.push(0, (8 - self.partial_bits) % 8);
        self.push(data.len(), 16);
        self.push(data.len() ^ 0xffff, 16);
        self.bytes.extend(data);
    }

    /// Writes `tokens` in the smallest of the three kinds of block. `data` is what they stand for, if it is at hand.
    pub fn block(&mut self, tokens: &[Token], data: Option<&[u8]>) {
        let end = (Symbol::bare(END_OF_BLOCK), None);
        let symbols: Vec<_> = tokens.iter().map(|token| token.symbols()).chain([end]).collect();
        let literal_counts = count(symbols.iter().map(|pair| &pair.0));
        let mut distance_counts = count(symbols.iter().flat_map(|pair| &pair.1));
        if distance_counts.is_empty() {
            distance_counts.push(1);
        }

        let own = [Code::for_counts(&literal_counts, 15), Code::for_counts(&distance_counts, 15)];
        let fixed_literals = [(8, 144), (9, 112), (7, 24), (8, 8)].into_iter().flat_map(|(bits, n)| repeat_n(bits, n));
        let fixed = [Code::with_lengths(fixed_literals.collect()), Code::with_lengths(vec![5; 30])];
        let header = Header::new(&own[0], &own[1]);
        let cost =
            |[literals, distances]: &[Code; 2]| literals.cost(&literal_counts) + distances.cost(&distance_counts);
        let (own_cost, fixed_cost) = (header.cost() + cost(&own), cost(&fixed));

        let extra_bits: usize = symbols.iter().map(|(a, b)| a.extra_bits + b.map_or(0, |b| b.extra_bits)).sum();
        let coded_cost = 3 + own_cost.min(fixed_cost) + extra_bits;
        if let Some(data) = data.filter(|data| data.len() <= 0xffff && (data.len() + 5) * 8 < coded_cost) {
            return self.stored_block(data, false);
        }
        let [literals, distances] = if own_cost < fixed_cost {
            self.header(&header, &own);
            own
        } else {
            self.push(0b010, 3);
            fixed
        };
        for (literal, distance) in symbols {
            self.symbol(&literals, literal);
            if let Some(distance) = distance {
                self.symbol(&distances, distance);
            }
        }
    }

    fn header(&mut self, header: &Header, [literals, distances]: &[Code; 2]) {
        self.push(0b100, 3);
        self.push(literals.lengths.len() - 257, 5);
        self.push(distances.lengths.len() - 1, 5);
        self.push(header.code_lengths.len() - 4, 4);
        header.code_lengths.iter().for_each(|&length| self.push(length.into(), 3));
        header.runs.iter().for_each(|&run| self.symbol(&header.code, run));
    }
}
