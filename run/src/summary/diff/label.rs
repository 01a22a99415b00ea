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

/// The labels of all the members of a shape, lined up, by where the shape lies in memory.
#[derive(Default)]
pub struct Labels<'a>(HashMap<(usize, usize, bool), &'a [&'a str]>);

impl<'a> Labels<'a> {
    pub fn of(&mut self, arena: &Arena<'a>, shape: Shape<'a>, is_map: bool) -> &'a [&'a str] {
        self.0.entry((shape.as_ptr().addr(), shape.len(), is_map)).or_insert_with(|| {
            let labels = shape.iter().map(|key| Label::of_member(key, is_map));
            let width = common_width(labels.clone().map(Label::width));
            let mut text = String::with_capacity(width + 3);
            arena.collect(labels.map(|label| {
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
