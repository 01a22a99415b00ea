//! Reading text files, and saying what is wrong with those that are not.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_core::id::Id;
use tfwave_core::ir::{FileId, SourceFile, Span};
use tfwave_core::limits::{Limit, Limits};

use super::Disk;
use crate::syntax::{self, Bump, Source};

/// Room to read most files in one call.
const USUAL_BYTES: usize = 32 << 10;

/// Gives the size of a regular file. Opening anything else, such as a pipe, could wait for ever.
pub fn check_regular(path: &Path) -> io::Result<u64> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(metadata.len()),
        Ok(metadata) if metadata.is_dir() => Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder")),
        Ok(_) => Err(io::Error::other("it is a pipe, socket or device, not a regular file")),
        Err(error) if error.kind() == io::ErrorKind::NotFound && path.is_symlink() => {
            Err(io::Error::new(error.kind(), "it is a symbolic link to something that does not exist"))
        }
        Err(error) => Err(error),
    }
}

impl Disk {
    /// The text of the file at `path`, which messages call `name`.
    pub fn read_text(&self, path: &Path, name: &str) -> Result<String, Box<Diagnostic>> {
        self.read_source(path, name, &Limits::default())
    }

    /// As [`Self::read_text`], for a file that may be large enough for its limit to have been raised.
    pub fn read_source(&self, path: &Path, name: &str, limits: &Limits) -> Result<String, Box<Diagnostic>> {
        self.read_with(&mut Vec::new(), path, name, false, limits[Limit::FileSize])
    }

    /// Reads by way of `buffer`. A listing that `is_regular` saves a look at the file.
    pub(super) fn read_with(
        &self,
        buffer: &mut Vec<u8>,
        path: &Path,
        name: &str,
        is_regular: bool,
        largest: usize,
    ) -> Result<String, Box<Diagnostic>> {
        buffer.clear();
        buffer.reserve(USUAL_BYTES);
        let mut is_too_large = || {
            let path = &*self.locate(path)?;
            let largest = largest as u64;
            io::Result::Ok(
                (!is_regular && check_regular(path)? > largest)
                    || File::open(path)?.take(largest + 1).read_to_end(buffer)? as u64 > largest,
            )
        };
        let refusal = |code, detail| Err(Diagnostic::error(code, detail).at(place_after(name, "")).into());
        match is_too_large() {
            Ok(false) => {}
            Ok(true) => {
                let error = Limit::FileSize.passed(largest);
                return refusal(error.code(), error.detail().to_owned());
            }
            Err(error) => return refusal(Code::UnreadableFile, format!("The file {name} cannot be read: {error}.")),
        }
        str::from_utf8(buffer)
            .map(str::to_owned)
            .or_else(|_| without_stray_bytes(buffer).ok_or_else(|| not_utf8(name, buffer)))
    }
}

/// Terraform does not look inside a comment, so a Latin-1 byte there is no error. Each becomes a `?`.
#[cold]
fn without_stray_bytes(bytes: &[u8]) -> Option<String> {
    const ONLY_FIT_FOR_A_COMMENT: &str = " ${} ";
    let replaced = |stand_in: &str| -> String {
        bytes.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &stand_in.repeat(chunk.invalid().len())).collect()
    };
    let probe = replaced(ONLY_FIT_FOR_A_COMMENT);
    let parses = syntax::parse_body(&Bump::new(), Source::file(FileId::new(0), &probe, &Limits::default())).is_ok();
    parses.then(|| replaced("?"))
}

fn not_utf8(name: &str, bytes: &[u8]) -> Box<Diagnostic> {
    let cause = match bytes {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "is saved as UTF-16",
        _ => "has a byte here that is not UTF-8",
    };
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let detail = format!("The file {name} {cause}. Save it as UTF-8.");
    Diagnostic::error(Code::InvalidTextEncoding, detail).at(place_after(name, valid)).into()
}

/// A place without its line, which may hold a secret.
pub fn private_place(file: &SourceFile<'_>, span: Span) -> Place {
    Place { line_text: String::new(), ..Place::new(".", file, span) }
}

/// The private place at the end of `text`.
pub fn place_after(name: &str, text: &str) -> Place {
    let end = text.len() as u32;
    private_place(&SourceFile { name, text }, Span { file: FileId::new(0), start: end, end })
}
