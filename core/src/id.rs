//! Typed 32-bit ids, and the tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Defines a `u32` id that prints as its prefix and number, such as `n17`.
macro_rules! define_id {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $crate::id::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                debug_assert!(u32::try_from(index).is_ok());
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    };
}
pub(crate) use define_id;

/// A slice that only ids of type `I` can index.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a, I, T> {
    pub rows: &'a [T],
    id: PhantomData<I>,
}

impl<'a, I: Id, T> Table<'a, I, T> {
    pub const fn new(rows: &'a [T]) -> Self {
        Self { rows, id: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Like indexing, but the row outlives the table handle.
    #[inline]
    pub fn at(&self, id: I) -> &'a T {
        &self.rows[id.index()]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (I, &'a T)> + Clone + use<'a, I, T> {
        self.rows.iter().enumerate().map(|(index, row)| (I::new(index), row))
    }

    /// Finds a row in a table that is sorted by `key_of`.
    pub fn find<K: Ord>(&self, key: K, key_of: impl FnMut(&'a T) -> K) -> Option<I> {
        self.rows.binary_search_by_key(&key, key_of).ok().map(I::new)
    }
}

impl<I: Id, T> Default for Table<'_, I, T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<I: Id, T> Index<I> for Table<'_, I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.rows[id.index()]
    }
}

/// A growing table that only ids of type `I` can index.
pub(crate) struct IdVec<I, T> {
    rows: Vec<T>,
    id: PhantomData<I>,
}

impl<I: Id, T> IdVec<I, T> {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn push(&mut self, row: T) -> I {
        self.rows.push(row);
        I::new(self.rows.len() - 1)
    }

    pub fn extend(&mut self, rows: impl IntoIterator<Item = T>) {
        self.rows.extend(rows);
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = I> + use<I, T> {
        (0..self.rows.len()).map(I::new)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.rows.iter()
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<R: IntoIterator<Item = T>>(rows: R) -> Self {
        Self { rows: Vec::from_iter(rows), id: PhantomData }
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.rows[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.rows[id.index()]
    }
}
