//! What discovery and loading share.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashMap;
use tfwave_backends::Locator;
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_fetch::Environment;

use crate::config::Config;
use crate::disk::{Folder, Links, show};
use crate::terragrunt::Commands;

/// The user's files and `tfwave.toml`, as one run sees them.
pub struct Repository {
    pub environment: Environment,
    pub config: Config,
    /// Tells where a backend keeps a state.
    pub locator: Locator,
    pub(crate) links: Links,
    /// `None` unless Terragrunt's `run_cmd` may run programs.
    pub(crate) commands: Option<Commands>,
    /// Folders that discovery read and found not to be roots.
    modules: Mutex<HashMap<OsString, Arc<Folder>>>,
}

impl Repository {
    /// Reads `config_file`, or else the nearest `tfwave.toml`.
    pub fn open(environment: Environment, config_file: Option<&Path>) -> Result<Self, Box<Diagnostic>> {
        let config = Config::find(&environment.current_folder, config_file)?;
        let locator = Locator::new(environment.clone());
        Ok(Self { environment, config, locator, links: Links::default(), commands: None, modules: Mutex::default() })
    }

    /// Arenas that hold what is made in them to the limits of `tfwave.toml`.
    pub fn arenas(&self) -> Arenas {
        Arenas::new(self.config.limits)
    }

    /// Lets Terragrunt's `run_cmd` run the programs that the repository names.
    pub fn allow_commands(&mut self) {
        self.commands.get_or_insert_default();
    }

    /// The folder that holds all of the repository: that of `tfwave.toml`, the git work tree, or the current one.
    pub(crate) fn top(&self) -> Option<PathBuf> {
        let here = &*self.environment.current_folder;
        let work_tree = || here.ancestors().find(|folder| folder.join(".git").exists());
        let configured = self.config.folder.as_deref().filter(|folder| here.starts_with(folder));
        Some(configured.or_else(work_tree).unwrap_or(here).to_owned()).filter(|top| top.parent().is_some())
    }

    /// The absolute `path` from the current folder.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        show(&pathdiff::diff_paths(path, &self.environment.current_folder).unwrap_or_default())
    }

    pub(crate) fn keep_module(&self, folder: Arc<Folder>) {
        self.modules.lock().unwrap_or_else(PoisonError::into_inner).insert(folder.path.clone().into(), folder);
    }

    /// Lists a module's folder, unless discovery did.
    pub(crate) fn take_module(&self, path: &Path) -> io::Result<Arc<Folder>> {
        let kept = self.modules.lock().unwrap_or_else(PoisonError::into_inner).remove(path.as_os_str());
        kept.map_or_else(|| Folder::list(path.to_owned(), &self.config.limits).map(Arc::new), Ok)
    }

    /// Where `terraform init` keeps its files for the root `folder`, as a path from it, if it may have been run there.
    pub(crate) fn data_folder(&self, folder: &Folder) -> Option<PathBuf> {
        self.environment.get("TF_DATA_DIR").or(folder.has(".terraform").then_some(".terraform")).map(PathBuf::from)
    }
}
