//! Hashing what is too large to hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};

use sha2::Digest;

/// The digest of all of `file`, in hexadecimal. Leaves the file at its start.
pub(crate) fn of_file<D: Digest>(mut file: &File) -> io::Result<String> {
    let mut digest = D::new();
    let mut reader = BufReader::with_capacity(1 << 18, file);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        digest.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    file.rewind()?;
    Ok(hex::encode(digest.finalize()))
}
