//! `sops_decrypt_file`, by the user's `sops`.

use std::path::{Path, PathBuf};

use path_clean::PathClean;
use tfwave_core::value::{Cause, Type};
use tfwave_fetch::Memo;

use super::functions::{Answer, failure};
use super::{Checked, Config};

/// The files that a run has decrypted, each once. They are held in memory alone.
#[derive(Default)]
pub(crate) struct Secrets(Memo<PathBuf, Result<String, String>>);

impl<'a> Config<'_, 'a> {
    pub(super) fn decrypt(&self, path: &str) -> Checked<Answer<'a>> {
        let (reading, shared) = (self.reading, &self.reading.repository.terragrunt);
        let named = self.folder().join(path).clean();
        let (file, name) = (reading.real(&named), reading.show(&named));
        if !file.is_file() {
            return Ok(Err(failure(format!("There is no file at {name}."))));
        }
        let unknown = || reading.lacking(&Type::String, Cause::Data, &format!("sops_decrypt_file({name:?})"));
        if shared.aws.is_none() && reading.is_lenient {
            return Ok(Ok(unknown()));
        }
        let env = self.ambient()?;
        let folder = file.parent().unwrap_or(Path::new("/"));
        let words = ["sops", "--decrypt", &file.to_string_lossy()];
        Ok(match shared.secrets.0.get(&file, || reading.output(&words, folder, &env)) {
            Ok(text) => Ok(reading.arena.string(&text)),
            Err(_) if reading.is_lenient => Ok(unknown()),
            Err(problem) => Err(failure(format!("{name} cannot be decrypted. {problem}"))),
        })
    }
}
