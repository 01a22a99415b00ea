//! The files of a wrapper, each parsed and lowered once.

use std::ffi::OsString;
use std::path::Path;

use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::ir::SourceFile;
use tfwave_fetch::Memo;

use crate::disk::{Disk, private_place};
use crate::lower::{self, Document, Grammar};

pub struct Documents<'a> {
    arenas: &'a Arenas,
    by_path: Memo<OsString, Result<&'a Document<'a>, Box<Diagnostic>>>,
}

impl<'a> Documents<'a> {
    pub fn new(arenas: &'a Arenas) -> Self {
        Self { arenas, by_path: Memo::default() }
    }

    /// `original` is the file on `disk` that `path` stands for. An error's place names the file by `path`.
    pub fn get(
        &self,
        disk: &Disk,
        grammar: &Grammar,
        path: &Path,
        original: &Path,
    ) -> Result<&'a Document<'a>, Box<Diagnostic>> {
        self.by_path.get(path.as_os_str(), || {
            let arena = self.arenas.lend();
            let name = arena.str(&path.to_string_lossy());
            let file = SourceFile { name, text: arena.str(&disk.read_source(original, name, arena.limits())?) };
            lower::document(&arena, file, grammar).map_err(|error| {
                Diagnostic::error(error.code, error.detail).at(private_place(&file, error.span)).into()
            })
        })
    }
}
