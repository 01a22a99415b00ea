//! Bump allocation shared between threads.
//!
//! Everything stored here is `Copy`, so nothing in an arena owns heap memory or needs dropping.

use std::cell::Cell;

use bumpalo_herd::{Herd, Member};

use crate::limits::Limits;
use crate::value::{Shape, Value};

/// One lifetime tier: the run's frozen data, or one cohort's. Dropping it frees all of it at once.
#[derive(Default)]
pub struct Arenas {
    herd: Herd,
    limits: Limits,
}

impl Arenas {
    /// Arenas for what is made from the user's files, which is held to `limits`.
    pub fn new(limits: Limits) -> Self {
        Self { herd: Herd::new(), limits }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// An allocator for the calling thread. What it allocates outlives it.
    pub fn lend(&self) -> Arena<'_> {
        let last_shape = Cell::default();
        let last_unknown = Cell::new(Value::DYNAMIC);
        Arena { member: self.herd.get(), limits: Cell::new(&self.limits), used: Cell::new(0), last_shape, last_unknown }
    }

    /// Frees every value and keeps the largest chunks for the next cohort.
    pub fn reset(&mut self) {
        self.herd.reset();
    }
}

/// One thread's allocator. Constructors of values and types are methods of it.
pub struct Arena<'a> {
    member: Member<'a>,
    limits: Cell<&'a Limits>,
    used: Cell<usize>,
    /// The lanes of a batch mostly make the same shape or unknown as the lane before, and then share it.
    pub(crate) last_shape: Cell<Shape<'a>>,
    pub(crate) last_unknown: Cell<Value<'a>>,
}

impl<'a> Arena<'a> {
    #[inline]
    pub fn limits(&self) -> &'a Limits {
        self.limits.get()
    }

    /// Holds what `work` makes here to other `limits`.
    pub(crate) fn within<T>(&self, limits: &'a Limits, work: impl FnOnce() -> T) -> T {
        let own = self.limits.replace(limits);
        let result = work();
        self.limits.set(own);
        result
    }

    /// The bytes that were allocated since this was lent.
    #[inline]
    pub(crate) fn used(&self) -> usize {
        self.used.get()
    }

    #[inline]
    fn counted<T: ?Sized>(&self, allocated: &'a mut T) -> &'a mut T {
        self.used.update(|used| used + size_of_val(allocated));
        allocated
    }

    #[inline]
    pub fn alloc<T: Copy>(&self, item: T) -> &'a T {
        self.counted(self.member.alloc(item))
    }

    #[inline]
    pub fn str(&self, text: &str) -> &'a str {
        self.counted(self.member.alloc_str(text))
    }

    #[inline]
    pub fn slice<T: Copy>(&self, items: &[T]) -> &'a mut [T] {
        self.counted(self.member.alloc_slice_copy(items))
    }

    #[inline]
    pub fn collect<T: Copy>(&self, items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> &'a mut [T] {
        self.counted(self.member.alloc_slice_fill_iter(items))
    }

    /// A copy of `items` with `last` after them.
    pub fn appended<T: Copy>(&self, items: &[T], last: T) -> &'a [T] {
        self.collect((0..items.len() + 1).map(|index| items.get(index).copied().unwrap_or(last)))
    }

    /// Maps `items` into the arena, stopping at the first error.
    #[inline]
    pub(crate) fn try_map<T: Copy, E>(
        &self,
        items: &[T],
        mut map: impl FnMut(T) -> Result<T, E>,
    ) -> Result<&'a mut [T], E> {
        let mapped = self.slice(items);
        for item in mapped.iter_mut() {
            *item = map(*item)?;
        }
        Ok(mapped)
    }
}
