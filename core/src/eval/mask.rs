//! One bit for each lane, in 64-bit words. The bits past the last lane mean nothing.

use std::iter::successors;

use bumpalo::Bump;

#[inline]
pub(super) fn cleared(scratch: &Bump, lanes: usize) -> &mut [u64] {
    scratch.alloc_slice_fill_copy(lanes.div_ceil(64), 0)
}

#[inline]
pub(super) fn get(mask: &[u64], lane: usize) -> bool {
    mask[lane / 64] >> (lane % 64) & 1 == 1
}

#[inline]
pub(super) fn set(mask: &mut [u64], lane: usize) {
    mask[lane / 64] |= 1 << (lane % 64);
}

/// The lanes whose bits are set, in order.
#[inline]
pub(super) fn ones(mask: &[u64], lanes: usize) -> impl Iterator<Item = usize> {
    let of_word = |(index, &word): (usize, &u64)| {
        let rests = successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1))).take_while(|&rest| rest != 0);
        rests.map(move |rest| 64 * index + rest.trailing_zeros() as usize)
    };
    mask.iter().enumerate().flat_map(of_word).take_while(move |&lane| lane < lanes)
}

/// Whether every lane has the same bit as the first.
pub(super) fn is_uniform(mask: &[u64], lanes: usize) -> bool {
    let expected = u64::MAX * (mask[0] & 1);
    let (whole, rest) = mask.split_at(lanes / 64);
    whole.iter().all(|&word| word == expected) && rest.iter().all(|word| (word ^ expected) << (64 - lanes % 64) == 0)
}
