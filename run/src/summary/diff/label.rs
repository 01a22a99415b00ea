//! What stands before a value on its first line.

use tfwave_core::address::Quoted;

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
        text.push_str(self.joiner);
    }
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}
