//! The loops that vector instructions speed up.
//!
//! Each is compiled once for each instruction set below, and the best that the processor has is chosen at run time.
//! All the slices of one call cover the same lanes.

use multiversion::multiversion;

macro_rules! vectorised {
    ($($function:item)*) => {$(
        #[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
        $function
    )*};
}

vectorised! {
    /// Sets a bit of `out` for each pair that passes `test`.
    pub(super) fn compare<F: Fn(i64, i64) -> bool>(a: &[i64], b: &[i64], out: &mut [u64], test: F) {
        for ((a, b), word) in a.chunks(64).zip(b.chunks(64)).zip(out) {
            *word = a.iter().zip(b).enumerate().fold(0, |word, (bit, (&a, &b))| word | u64::from(test(a, b)) << bit);
        }
    }

    /// `apply` gives a result, and a number that is negative if the result is wrong. Returns whether all are right.
    pub(super) fn combine<F: Fn(i64, i64) -> (i64, i64)>(a: &[i64], b: &[i64], out: &mut [i64], apply: F) -> bool {
        let mut doubts = 0;
        for ((&a, &b), out) in a.iter().zip(b).zip(out) {
            let (result, doubt) = apply(a, b);
            *out = result;
            doubts |= doubt;
        }
        doubts >= 0
    }

    /// Takes from `then` where `mask` is set, and from `otherwise` where it is not.
    pub(super) fn select(mask: &[u64], then: &[i64], otherwise: &[i64], out: &mut [i64]) {
        for (((word, then), otherwise), out) in mask.iter().zip(then.chunks(64)).zip(otherwise.chunks(64)).zip(out.chunks_mut(64)) {
            for (bit, ((&then, &otherwise), out)) in then.iter().zip(otherwise).zip(out).enumerate() {
                *out = if word >> bit & 1 == 1 { then } else { otherwise };
            }
        }
    }

    pub(super) fn logic<F: Fn([u64; 3]) -> u64>(masks: [&[u64]; 3], out: &mut [u64], apply: F) {
        let [a, b, c] = masks;
        for (((&a, &b), &c), out) in a.iter().zip(b).zip(c).zip(out) {
            *out = apply([a, b, c]);
        }
    }
}
