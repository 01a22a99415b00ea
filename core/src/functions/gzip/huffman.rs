//! Prefix codes of limited length.

use std::cmp::Reverse;

/// The code of each symbol, with its bits in the order in which they are written.
pub(super) struct Code {
    pub lengths: Vec<u8>,
    pub bits: Vec<u16>,
}

impl Code {
    /// The canonical code with these lengths: RFC 1951, section 3.2.2.
    pub fn with_lengths(lengths: Vec<u8>) -> Self {
        let mut bits = vec![0; lengths.len()];
        let mut next = 0u16;
        for length in 1..=15 {
            next <<= 1;
            for symbol in (0..lengths.len()).filter(|&symbol| lengths[symbol] == length) {
                bits[symbol] = next.reverse_bits() >> (16 - length);
                next += 1;
            }
        }
        Self { lengths, bits }
    }

    /// The best code for symbols that occur so many times, found by package-merge.
    pub fn for_counts(counts: &[usize], max_length: usize) -> Self {
        let mut used: Vec<_> = (0..counts.len()).filter(|&symbol| counts[symbol] > 0).collect();
        used.sort_by_key(|&symbol| counts[symbol]);

        // Each level lists weights, and whether each is a package of two from the level before. Packages win ties.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..max_length.min(used.len() - 1).max(1) {
            let pairs = levels.last().map_or(&[][..], |level| level.as_chunks().0);
            let packages = pairs.iter().map(|[a, b]| (a.0 + b.0, true));
            let mut level: Vec<_> = used.iter().map(|&symbol| (counts[symbol], false)).chain(packages).collect();
            level.sort_by_key(|&(weight, is_package)| (weight, Reverse(is_package)));
            levels.push(level);
        }

        let mut lengths = vec![0; counts.len()];
        let mut wanted = (2 * used.len() - 2).max(1);
        for level in levels.iter().rev() {
            let packages = level[..wanted].iter().filter(|(_, is_package)| *is_package).count();
            used[..wanted - packages].iter().for_each(|&symbol| lengths[symbol] += 1);
            wanted = 2 * packages;
        }
        Self::with_lengths(lengths)
    }

    /// How many bits symbols that occur so many times take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, &length)| count * usize::from(length)).sum()
    }
}
