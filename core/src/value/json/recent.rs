//! What was lately made of some pieces of a JSON text, which repeats itself.

use smallvec::SmallVec;

use super::{Piece, Reader};
use crate::diagnostic::EvalError;

const MOST_KEPT: usize = 16;

pub struct Recent<'t, T> {
    kept: SmallVec<[(Piece<'t>, T); MOST_KEPT]>,
    /// Where the last one was found or put. A text mostly repeats that, or goes round in the same order as before.
    last: usize,
    /// The next to make way.
    oldest: usize,
}

impl<T> Default for Recent<'_, T> {
    fn default() -> Self {
        Self { kept: SmallVec::new(), last: 0, oldest: 0 }
    }
}

impl<'t, T: Copy> Recent<'t, T> {
    /// Passes over the next value if it is one of the pieces that are kept.
    #[inline]
    pub fn find(&mut self, reader: &mut Reader<'t>) -> Option<(Piece<'t>, T)> {
        let kept = &self.kept[..];
        self.last = (self.last..kept.len()).chain(0..self.last).find(|&at| reader.eat_repeat(kept[at].0))?;
        Some(kept[self.last])
    }

    /// What `read` makes of the next value, or made of the same text before.
    pub fn read(
        &mut self,
        reader: &mut Reader<'t>,
        read: impl FnOnce(&mut Reader<'t>) -> Result<T, EvalError>,
    ) -> Result<(Piece<'t>, T), EvalError> {
        if let Some(found) = self.find(reader) {
            return Ok(found);
        }
        let (made, piece) = reader.with_piece(read)?;
        self.last = self.oldest;
        self.oldest = (self.oldest + 1) % MOST_KEPT;
        match self.kept.get_mut(self.last) {
            Some(old) => *old = (piece, made),
            None => self.kept.push((piece, made)),
        }
        Ok((piece, made))
    }
}
