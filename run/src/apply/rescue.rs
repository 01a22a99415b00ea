//! A file for a state that its backend has not taken, and the way from there to the backend.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tfwave_backends::Sealer;
use tfwave_core::ir::Dialect;
use tfwave_loader::Root;

/// Linux keeps it in memory, so it has room when the only disk is full.
const MEMORY_FOLDER: &str = "/dev/shm";

pub struct Rescue<'r> {
    root: &'r Root,
    dialect: Dialect,
    has_workspaces: bool,
    /// If the state is encrypted, so is the file.
    sealer: Option<Sealer>,
    file: Option<PathBuf>,
    /// Why the file lacks the latest state.
    failure: Option<io::Error>,
}

impl<'r> Rescue<'r> {
    pub fn new(root: &'r Root, dialect: Dialect, has_workspaces: bool, sealer: Option<Sealer>) -> Self {
        Self { root, dialect, has_workspaces, sealer, file: None, failure: None }
    }

    pub fn keep(&mut self, state: &[u8]) {
        match self.keep_somewhere(state) {
            Ok(path) => {
                self.file.take_if(|earlier| *earlier == path);
                self.discard();
                self.file = Some(path);
            }
            Err(error) => self.failure = Some(error),
        }
    }

    fn keep_somewhere(&self, state: &[u8]) -> io::Result<PathBuf> {
        let sealed = self.sealer.as_ref().map(|sealer| sealer.seal(state)).transpose().map_err(io::Error::other)?;
        let state = sealed.as_deref().unwrap_or(state);
        (self.keep_in(&self.root.folder, state))
            .or_else(|_| self.keep_in(&std::env::temp_dir(), state))
            .or_else(|error| self.keep_in(Path::new(MEMORY_FOLDER), state).map_err(|_| error))
    }

    /// Writes over no file but its own, since an old one may be all that there is of another state.
    fn keep_in(&self, folder: &Path, state: &[u8]) -> io::Result<PathBuf> {
        let mut file = tempfile::Builder::new().prefix(".errored").tempfile_in(folder)?;
        file.write_all(state).and_then(|()| file.as_file().sync_data())?;
        if let Some(path) = self.file.as_ref().filter(|path| path.parent() == Some(folder)) {
            return Ok(file.persist(path).map(|_| path.clone())?);
        }
        let mut number = 1;
        loop {
            let name = if number == 1 { "errored.tfstate".to_owned() } else { format!("errored.{number}.tfstate") };
            match file.persist_noclobber(folder.join(&name)) {
                Ok(_) => return Ok(folder.join(name)),
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.file,
                Err(failed) => return Err(failed.error),
            }
            number += 1;
        }
    }

    /// For when the state is somewhere better.
    pub fn discard(&mut self) {
        self.failure = None;
        if let Some(path) = self.file.take() {
            _ = std::fs::remove_file(path);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Says where the state is, and how to restore it.
    pub fn advice(&self) -> String {
        self.whereabouts(|path| {
            format!(
                "Before anything else, mend the cause and run this in the root's folder, giving `init` the flags that \
                 you usually do:\n{}",
                self.commands(path).join("\n")
            )
        })
    }

    /// The same for when another process may have written the backend's state.
    pub fn advice_to_merge(&self) -> String {
        self.whereabouts(|_| {
            format!(
                "Do not push it, which would discard what the other process wrote. Compare it with `{} state pull`, \
                 import the objects that only the file has, and plan again.",
                self.tool()
            )
        })
    }

    fn whereabouts(&self, advice: impl FnOnce(&Path) -> String) -> String {
        let loss = self.failure.as_ref().map(|error| {
            format!("Nor can it be kept in a file: {error}. Changes that were not reported as done are in no state.")
        });
        let Some(path) = &self.file else { return loss.unwrap_or_default() };
        let kept = loss.map_or("The state".to_owned(), |loss| format!("{loss} A state with the others"));
        format!("{kept} is kept in {}. {}", path.display(), advice(path))
    }

    fn tool(&self) -> &'static str {
        match self.dialect {
            _ if self.root.is_wrapped() => "terragrunt run --",
            Dialect::Terraform => "terraform",
            Dialect::Tofu => "tofu",
        }
    }

    fn commands(&self, path: &Path) -> Vec<String> {
        let tool = self.tool();
        let quoted = |text: &str| shlex::try_quote(text).map(String::from).unwrap_or_default();
        let workspace = quoted(&self.root.workspace);
        let path = quoted(&path.to_string_lossy());
        // Any other workspace may be the selected one, and this one may have no state yet.
        let select = match self.root.workspace.as_str() {
            "default" => format!("{tool} workspace select default"),
            _ => format!("{tool} workspace select {workspace} || {tool} workspace new {workspace}"),
        };
        let select = self.has_workspaces.then_some(select);
        // OpenTofu pushes only a state that is in the clear.
        let push = match self.sealer {
            None => format!("{tool} state push {path}"),
            Some(_) => format!("tfwave decrypt --workspace {workspace} {path} | {tool} state push -"),
        };
        [format!("{tool} init")].into_iter().chain(select).chain([push]).collect()
    }
}
