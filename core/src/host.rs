//! What evaluation asks of the world outside. Each root has its own implementation of these.

use std::io;

use crate::address::InstanceAddress;
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::ir::{Dialect, Snippet};
use crate::value::Value;

/// The disk as one root sees it: relative paths start at its folder, and `~` is the user's home.
pub trait Files: Sync {
    /// The root's folder, absolute. It is `path.cwd`.
    fn folder(&self) -> &str;

    fn home(&self) -> Option<&str>;

    /// Refuses anything but a regular file, and one past the limit as [`io::ErrorKind::FileTooLarge`].
    fn read(&self, path: &str) -> io::Result<Vec<u8>>;

    /// False if nothing is there, and an error if something other than a regular file is.
    fn exists(&self, path: &str) -> io::Result<bool>;

    /// The regular files under `folder`, at most `max_depth` levels down, as paths from it with `/`.
    /// A missing folder has none.
    fn list(&self, folder: &str, max_depth: usize) -> io::Result<Vec<String>>;
}

/// Lowers text that turns up during evaluation.
pub trait Syntax: Sync {
    fn dialect(&self) -> Dialect {
        Dialect::Terraform
    }

    /// The text of `templatefile` or `templatestring`.
    fn template<'a>(&'a self, text: &str) -> Result<&'a Snippet<'a>, EvalError>;

    /// The values in the text of a `.tfvars` file, as an object.
    fn variables<'a>(&self, arena: &Arena<'a>, text: &str) -> Result<Value<'a>, EvalError>;
}

/// Reads other roots' outputs for `terraform_remote_state`.
pub trait RemoteStates: Sync {
    /// The outputs as an object with no marks, or `None` if no state is stored there.
    ///
    /// `config` is an object or map, wholly known and unmarked.
    fn outputs<'a>(
        &self,
        arena: &Arena<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError>;

    /// The same for the `terraform_remote_state` at `reader`, which may have a key of its own to decrypt them.
    fn outputs_for<'a>(
        &self,
        arena: &Arena<'a>,
        _reader: InstanceAddress<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError> {
        self.outputs(arena, backend, config, workspace)
    }

    /// Whether `reader` should ask for these outputs in a later wave, so that many states can be fetched together.
    ///
    /// It is true at most once for each reader.
    fn postpones<'a>(
        &self,
        _arena: &Arena<'a>,
        _reader: InstanceAddress<'a>,
        _backend: &str,
        _config: Value<'a>,
        _workspace: &str,
    ) -> bool {
        false
    }

    /// `None` unless roots read one another's planned outputs.
    fn cascade(&self) -> Option<&dyn Cascade> {
        None
    }
}

/// One root's place among roots that read one another's planned outputs.
pub trait Cascade: Sync {
    /// The root's name, if others may read its outputs.
    fn exported_as(&self) -> Option<&str>;

    /// Like [`RemoteStates::outputs`], with unknowns. `None` if no root of the run has that state.
    fn planned<'a>(
        &'a self,
        arena: &Arena<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError>;
}
