//! Values and types as JSON, in the form that state files and providers use.
//!
//! The type says how to read the text. Where it is `any`, the text is `{"value": ..., "type": ...}`.

mod decode;
mod encode;
mod reader;
mod recent;
mod string;

pub use decode::{Decoder, decode, decode_implied, decode_stored, decode_type};
pub use encode::{write_type, write_typed};
pub use reader::{Piece, Reader, Token};
pub use recent::Recent;
pub use string::{needs_no_escapes, write_string};
