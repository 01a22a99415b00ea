//! Numbers and lists in sentences, for diagnostics and reports alike.

use std::fmt::{self, Display};

/// A number with commas between its thousands.
pub struct Grouped(pub usize);

impl Display for Grouped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0..1000 => write!(f, "{}", self.0),
            number => write!(f, "{},{:03}", Grouped(number / 1000), number % 1000),
        }
    }
}

/// A number and a noun with a regular plural.
pub struct Count<'a>(pub usize, pub &'a str);

impl Display for Count<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", Grouped(self.0), self.1, if self.0 == 1 { "" } else { "s" })
    }
}

/// The first `shown` of `names` with commas between them, and how many more there are.
pub fn some_of(names: impl ExactSizeIterator<Item = impl Display>, shown: usize) -> String {
    let left_out = names.len().saturating_sub(shown);
    let list = names.take(shown).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    if left_out == 0 { list } else { format!("{list} and {} more", Grouped(left_out)) }
}
