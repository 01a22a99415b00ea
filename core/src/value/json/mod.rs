//! Values and types as JSON, in the form that state files and providers use.
//!
//! The type says how to read the text. Where it is `any`, the text is `{"value": ..., "type": ...}`.

mod decode;
mod encode;
mod reader;
mod string;

pub use decode::{Decoder, decode, decode_implied, decode_stored, decode_type};
pub use encode::{write_type, write_typed};
pub use reader::{Piece, Reader, Token};
pub use string::{needs_no_escapes, write_string};

/// A word with `byte` in each of its places, for looking at eight bytes of text at once.
#[inline(always)]
pub(crate) const fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}
