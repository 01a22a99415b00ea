//! What stands before a value on its first line.

use hashbrown::HashMap;
use tfwave_core::address::Quoted;
use tfwave_core::arena::Arena;
use tfwave_core::value::Shape;

/// A longer name does not move its neighbours' values.
const WIDEST_ALIGNED: usize = 60;

#[derive(Clone, Copy)]
pub struct Label<'l> {
    name: &'l str,
    is_quoted: bool,
    /// The spaces that line it up with its neighbours.
    padding: usize,
    joiner: &'static str,
}

impl<'l> Label<'l> {
    pub const NONE: Self = Self { name: "", is_quoted: false, padding: 0, joiner: "" };

    pub fn verbatim(text: &'l str) -> Self {
        Self { name: text, ..Self::NONE }
    }

    /// `name = `
    pub fn assigning(name: &'l str) -> Self {
        Self { name, joiner: " = ", ..Self::NONE }
    }

    /// `name `
    pub fn of_block(name: &'l str) -> Self {
        Self { name, joiner: " ", ..Self::NONE }
    }

    /// The same as [`Self::assigning`], but in quotes where a configuration would have them.
    pub fn of_member(name: &'l str, is_in_map: bool) -> Self {
        Self { is_quoted: is_in_map || !is_identifier(name), ..Self::assigning(name) }
    }

    /// How many characters a member's name takes.
    pub fn width(self) -> usize {
        match self.is_quoted {
            false => self.name.len(),
            true if Quoted(self.name).is_verbatim() => self.name.len() + 2,
            true => Quoted(self.name).to_string().chars().count(),
        }
    }

    pub fn padded(self, padding: usize) -> Self {
        Self { padding, ..self }
    }

    #[inline]
    pub fn push_to(self, text: &mut String) {
        if self.is_quoted {
            _ = Quoted(self.name).write_to(text);
        } else {
            text.push_str(self.name);
        }
        for _ in 0..self.padding {
            text.push(' ');
        }
        if !self.joiner.is_empty() {
            text.push_str(self.joiner);
        }
    }
}

/// The width that names of these `widths` are padded to.
pub fn common_width(widths: impl Iterator<Item = usize>) -> usize {
    widths.filter(|&width| width <= WIDEST_ALIGNED).max().unwrap_or(0)
}

/// The labels of a shape's members, lined up, by where the shape lies in memory and which of them are shown.
#[derive(Default)]
pub struct Labels<'a>(HashMap<(usize, usize, Shown), &'a [&'a str]>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shown {
    Keys,
    Attributes,
    /// A bit for each position.
    SomeAttributes(u64),
}

impl<'a> Labels<'a> {
    #[inline]
    pub fn of(&mut self, arena: &Arena<'a>, shape: Shape<'a>, is_map: bool) -> &'a [&'a str] {
        self.get(arena, shape, if is_map { Shown::Keys } else { Shown::Attributes })
    }

    /// Those of the attributes whose `positions` have their bit set.
    #[inline]
    pub fn of_some(&mut self, arena: &Arena<'a>, shape: Shape<'a>, positions: u64) -> &'a [&'a str] {
        self.get(arena, shape, Shown::SomeAttributes(positions))
    }

    fn get(&mut self, arena: &Arena<'a>, shape: Shape<'a>, shown: Shown) -> &'a [&'a str] {
        self.0.entry((shape.as_ptr().addr(), shape.len(), shown)).or_insert_with(|| {
            let is_shown = |at: usize| !matches!(shown, Shown::SomeAttributes(positions) if positions >> at & 1 == 0);
            let keys = shape.iter().enumerate().filter(|&(at, _)| is_shown(at));
            let labels: Vec<_> = keys.map(|(_, key)| Label::of_member(key, shown == Shown::Keys)).collect();
            let width = common_width(labels.iter().map(|label| label.width()));
            let mut text = String::with_capacity(width + 3);
            arena.collect(labels.iter().map(|label| {
                text.clear();
                label.padded(width.saturating_sub(label.width())).push_to(&mut text);
                arena.str(&text)
            }))
        })
    }
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}
