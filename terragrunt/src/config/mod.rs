//! What Terragrunt's files say.
//!
//! A [`Config`] is one file with those that it includes. Nothing in it is evaluated until it is asked for, so
//! discovery reads little, and a unit's state can be found without the outputs of the units that it depends on.

mod applying;
mod arguments;
mod block;
mod comparing;
mod copying;
mod credentials;
mod dependency;
mod errors;
mod exposed;
mod features;
mod files;
mod functions;
mod generate;
pub(crate) mod hooks;
mod inputs;
mod layers;
mod reading;
mod schema;
mod secrets;
mod selection;
mod source;
mod stack;
mod workdir;

use std::path::PathBuf;
use std::sync::Arc;

pub use comparing::says_the_same;
pub(crate) use files::UnitFiles;
pub(crate) use generate::RemoteState;
pub(crate) use inputs::{UnitInputs, as_variable};
pub(crate) use layers::Config;
pub(crate) use reading::{Reading, Upstreams};
pub use secrets::Secrets;
pub(crate) use source::{Origin, Package};
pub(crate) use stack::Stacks;
use tfwave_backends::Store;
use tfwave_fetch::{Memo, Turnstile};
use tfwave_loader::Repository;
pub(crate) use workdir::{Source, Workdir};

use crate::commands::Commands;

/// What reading units may do, besides reading files. The default is to fetch sources, and nothing else.
#[derive(Clone, Copy, Default)]
pub struct Permissions {
    /// Lets `run_cmd` and hooks run the programs that the repository names, so many at once.
    pub programs_at_once: Option<usize>,
    /// Lets units ask AWS who they are, assume roles, and decrypt files.
    pub uses_credentials: bool,
    /// Has discovery take the templates of stacks from the cache alone.
    pub is_offline: bool,
}

/// What all the units of a run share. It is the [wrapper](tfwave_loader::Wrapper) of their repository.
pub struct Terragrunt {
    /// `None` unless the programs that the repository names may be run.
    pub(crate) commands: Option<Commands>,
    /// Many more units may be loading than there are cores, but their programs take turns.
    programs: Arc<Turnstile>,
    /// Through which to ask AWS. `None` for a command that uses no credentials.
    credentials: Option<Store>,
    is_offline: bool,
    pub(crate) stacks: Stacks,
    /// By file. They are held in memory alone.
    decrypted: Memo<PathBuf, Result<String, String>>,
}

impl Terragrunt {
    pub fn new(repository: &Repository, permissions: Permissions) -> Self {
        let Permissions { programs_at_once, uses_credentials, is_offline } = permissions;
        Self {
            commands: programs_at_once.map(|_| Commands::default()),
            programs: Arc::new(programs_at_once.map(Turnstile::new).unwrap_or_default()),
            credentials: uses_credentials.then(|| Store::new(repository.fetcher(is_offline))),
            is_offline,
            stacks: Stacks::on(repository.disk.clone()),
            decrypted: Memo::default(),
        }
    }
}
