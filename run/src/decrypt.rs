//! Decrypting what was saved for a root whose state is encrypted. The keys come from the root's own settings.

use std::path::Path;

use rayon::prelude::*;
use tfwave_backends::{Encryption, RootStates};
use tfwave_core::diagnostic::Code;
use tfwave_loader::{Loader, Root};

use crate::error::Error;
use crate::key::RootKey;
use crate::saved::{Merged, WrappedKey};
use crate::session::Session;
use crate::summary::Summary;
use crate::sweep::with_encryption;

impl Session<'_> {
    /// Gives `saved` the key to the private files of each of these roots that has one.
    pub fn unlock(&self, saved: &mut Merged, summaries: &[Summary]) -> Result<(), Error> {
        let mut wrapped = Vec::new();
        for summary in summaries {
            wrapped.extend(saved.wrapped_key(summary)?.map(|key| (RootKey::from(summary), key)));
        }
        let roots = self.roots_named(wrapped.iter().map(|(root, _)| root))?;
        let unwrap = |(name, wrapped): (RootKey, WrappedKey)| {
            let root = roots.get(&name).ok_or_else(|| cannot_decrypt(&name, "Its folder is no longer a root."))?;
            let key = self.with_encryption(root, &wrapped.backend_config, |states, encryption| {
                let methods = encryption.for_saved_plan();
                if methods.is_empty() {
                    return Err(cannot_decrypt(&name, NO_SETTINGS));
                }
                states.open_file_key(&methods, wrapped.envelope.as_bytes()).map_err(|it| cannot_decrypt(&name, it))
            })?;
            Ok((name, key))
        };
        saved.add_keys(wrapped.into_par_iter().map(unwrap).collect::<Result<Vec<_>, Error>>()?);
        Ok(())
    }

    /// The state in `file`, which was encrypted for the root in the current folder.
    pub fn decrypt(&mut self, file: &Path) -> Result<Vec<u8>, Error> {
        let bytes = std::fs::read(file)
            .map_err(|error| Error::refused(Code::CannotReadState, format!("{}: {error}.", file.display())))?;
        let [root] = &self.workspaces_of(Path::new("."), &[])?[..] else {
            return Err(Error::refused(Code::NoWorkspaceWasChosen, "This root has several. Give --workspace."));
        };
        self.with_encryption(root, &[], |states, encryption| match encryption.state.is_empty() {
            true => Err(cannot_decrypt(&RootKey::of(root), NO_SETTINGS)),
            false => states.decrypt(&bytes).map_err(|error| cannot_decrypt(&RootKey::of(root), error)),
        })
    }

    fn with_encryption<T>(
        &self,
        root: &Root,
        backend_config: &[String],
        work: impl FnOnce(RootStates<'_>, &Encryption) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let arenas = self.repository.arenas();
        let loader = Loader::new(&arenas, self.repository, self.inputs(backend_config));
        with_encryption(&loader, root, None, work).map_err(|diagnostics| {
            let why = diagnostics.iter().find(|it| it.is_error()).map_or("", |error| &error.detail);
            cannot_decrypt(&RootKey::of(root), why)
        })?
    }
}

const NO_SETTINGS: &str = "The root has no settings for encryption now. Give the same ones as before.";

fn cannot_decrypt(root: &RootKey, why: impl std::fmt::Display) -> Error {
    Error::refused(Code::EncryptedState, format!("The file for {root} cannot be opened. {why}"))
}
