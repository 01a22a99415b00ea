//! Dictionary columns: a few distinct entries, and for each lane the code of its own.
//!
//! They come from spreading a module's value over its instances or a loop's items, and from searching the arguments of
//! a call for repeats. A pure op over them runs once for each entry, whether or not it has a kernel.

use std::hash::{BuildHasher, Hasher};
use std::ptr;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use hashbrown::{DefaultHashBuilder, HashTable};
use smallvec::SmallVec;

use super::{Batch, Column, Evaluator, Lanes};
use crate::value::Value;

/// In a smaller batch, the codes cost more than they save.
const MIN_LANES: usize = 8;

/// After each this many lanes, a search that has found hardly any repeats gives up.
const PROBE_LANES: usize = 64;

/// Which lanes of a batch go together. Columns that share one can be combined entry by entry.
#[derive(Debug)]
pub(crate) struct Coding<'s> {
    /// For each lane, its entry.
    pub codes: &'s [u32],
    /// For each entry, the first lane that has it. So every entry is in use, and these are in order.
    pub firsts: &'s [u32],
}

#[derive(Debug)]
pub(crate) struct Dictionary<'s, 'a> {
    pub coding: &'s Coding<'s>,
    pub entries: &'s [Value<'a>],
}

impl<'s> Coding<'s> {
    /// One entry for each run of lanes that have the same `key`. `None` if the runs are too short to pay.
    pub fn of_runs<T, K: PartialEq>(scratch: &'s Bump, lanes: &[T], key: impl Fn(&T) -> K) -> Option<&'s Self> {
        if lanes.len() < MIN_LANES {
            return None;
        }
        let codes = scratch.alloc_slice_fill_copy(lanes.len(), 0);
        let firsts = scratch.alloc_slice_fill_copy(lanes.len() * 3 / 4, 0);
        let mut code = 0;
        for (before, [a, b]) in lanes.array_windows().enumerate() {
            if key(a) != key(b) {
                code += 1;
                *firsts.get_mut(code)? = before as u32 + 1;
            }
            codes[before + 1] = code as u32;
        }
        Some(scratch.alloc(Self { codes, firsts: &firsts[..=code] }))
    }

    /// The coding of all the `operands` that are not the same in every lane, if they have one.
    pub(super) fn shared_by(operands: &[Column<'s, '_>]) -> Option<&'s Self> {
        let mut shared = None;
        for operand in operands.iter().filter(|operand| !operand.is_uniform()) {
            let Lanes::Dictionary(&Dictionary { coding, .. }) = operand.lanes else { return None };
            if operand.has_errors() || !ptr::eq(*shared.get_or_insert(coding), coding) {
                return None;
            }
        }
        shared
    }

    /// One entry for each distinct combination of `operands`. `None` if hardly any repeats.
    pub(super) fn search(scratch: &'s Bump, operands: &[Column<'s, '_>], len: usize) -> Option<&'s Self> {
        let is_searchable = |operand: &Column<'_, '_>| !operand.has_errors() && operand.lanes.as_struct().is_none();
        if len < 2 * MIN_LANES || !operands.iter().all(is_searchable) {
            return None;
        }
        let varying: SmallVec<[_; 4]> = operands.iter().filter(|operand| !operand.is_uniform()).collect();
        let builder = DefaultHashBuilder::default();
        let hash = |lane: u32| {
            let mut hasher = builder.build_hasher();
            varying.iter().for_each(|operand| operand.value(lane as usize).hash_shallow(&mut hasher));
            hasher.finish()
        };
        let are_alike = |a: u32, b: u32| {
            varying.iter().all(|operand| operand.value(a as usize).is_interchangeable(operand.value(b as usize)))
        };
        let is_hopeless = |entries: usize, lanes: usize| entries > lanes * 7 / 8;

        let codes = scratch.alloc_slice_fill_copy(len, 0);
        let mut firsts = BumpVec::new_in(scratch);
        let mut table = HashTable::<(u64, u32)>::with_capacity(len.min(2 * PROBE_LANES));
        for lane in 0..len as u32 {
            let hash = hash(lane);
            let known = table.find(hash, |&(other, code)| other == hash && are_alike(firsts[code as usize], lane));
            codes[lane as usize] = known.map(|entry| entry.1).unwrap_or_else(|| {
                let code = firsts.len() as u32;
                firsts.push(lane);
                table.insert_unique(hash, (hash, code), |entry| entry.0);
                code
            });
            let seen = lane as usize + 1;
            if (seen.is_multiple_of(PROBE_LANES) || seen == len) && is_hopeless(firsts.len(), seen) {
                return None;
            }
        }
        Some(scratch.alloc(Self { codes, firsts: firsts.into_bump_slice() }))
    }

    /// The column that has, in all the lanes of each entry, what `value` gives for the first of them.
    pub fn column<'a>(&'s self, scratch: &'s Bump, mut value: impl FnMut(usize) -> Value<'a>) -> Lanes<'s, 'a> {
        self.spread(scratch, scratch.alloc_slice_fill_iter(self.firsts.iter().map(|&lane| value(lane as usize))))
    }

    pub(super) fn spread<'a>(&'s self, scratch: &'s Bump, entries: &'s [Value<'a>]) -> Lanes<'s, 'a> {
        match Lanes::compact(entries) {
            same @ Lanes::Same(_) => same,
            _ => Lanes::Dictionary(scratch.alloc(Dictionary { coding: self, entries })),
        }
    }
}

impl<'s, 'a> Evaluator<'s, 'a> {
    /// Whether one lane may be computed on behalf of others.
    ///
    /// An unknown's origin belongs to its lane, and a limit to its root. So the first of either ends all sharing.
    #[inline]
    pub(super) fn can_share(&self) -> bool {
        !self.has_traced.get() && !self.ledger.has_overrun() && self.scope.allows_dictionaries()
    }

    /// Runs a pure op on the first lane of each entry. An entry's error belongs to all its lanes.
    ///
    /// `None` if it turns out that each lane needs a result of its own.
    pub(super) fn run_on_entries(
        &self,
        coding: &'s Coding<'s>,
        operands: &[Column<'s, 'a>],
        batch: &Batch<'s, 'a>,
        run: impl FnOnce(&[Column<'s, 'a>], &Batch<'s, 'a>) -> Column<'s, 'a>,
    ) -> Option<Column<'s, 'a>> {
        let entries_of = |operand: &Column<'s, 'a>| match operand.lanes {
            Lanes::Same(_) => *operand,
            Lanes::Dictionary(own) if ptr::eq(own.coding, coding) => Column::of(Lanes::Values(own.entries)),
            lanes => Column::of(lanes.gather(coding.firsts, self.scratch)),
        };
        let operands: SmallVec<[_; 4]> = operands.iter().map(entries_of).collect();
        let result = run(&operands, &batch.narrow(coding.firsts, self.scratch));
        self.can_share().then(|| result.spread(coding, self.scratch))
    }
}
