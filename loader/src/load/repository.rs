//! What discovery and loading share.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;
use tfwave_backends::{KeyCache, Locator, ModuleBuckets};
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_fetch::{Environment, Fetcher};

use super::Wrapper;
use crate::config::Config;
use crate::disk::{Disk, Folder, Links, show};
use crate::owners::OwnerFiles;
use crate::root::Root;
use crate::root::engine::VersionFiles;
use crate::terraform_flags::{TerraformCommand, TerraformFlags};

/// The user's files and `tfwave.toml`, as one run sees them.
pub struct Repository {
    pub environment: Environment,
    pub config: Config,
    /// Tells where a backend keeps a state.
    pub locator: Locator,
    /// What the process's `TF_CLI_ARGS` variables say to `terraform_commands`.
    pub cli_args: TerraformFlags,
    /// The Terraform commands that this run stands for.
    terraform_commands: &'static [TerraformCommand],
    pub disk: Disk,
    pub links: Links,
    pub(crate) version_files: VersionFiles,
    pub(crate) owner_files: OwnerFiles,
    /// For when the run is online, and offline. Its loaders share one, so that a source is looked up once.
    fetchers: [OnceLock<Arc<Fetcher>>; 2],
    /// The keys of encrypted states. Its loaders share them, so that each is derived once.
    pub(super) keys: Arc<KeyCache>,
    wrapper: Option<Box<dyn Wrapper>>,
    /// Folders that discovery read and found not to be roots.
    modules: Mutex<HashMap<OsString, Arc<Folder>>>,
}

impl Repository {
    /// Reads `config_file`, or else the nearest `tfwave.toml`.
    pub fn open(environment: Environment, config_file: Option<&Path>) -> Result<Self, Box<Diagnostic>> {
        Self::open_on(Disk::default(), environment, config_file)
    }

    /// The same repository on another `disk`, with no wrapper yet. `config_file` is as for [`Self::open`].
    pub fn reopen_on(&self, disk: Disk, config_file: Option<&Path>) -> Result<Self, Box<Diagnostic>> {
        let mut other = Self::open_on(disk, self.environment.clone(), config_file)?;
        other.cli_args = self.cli_args.clone();
        other.terraform_commands = self.terraform_commands;
        let config_text = |it: &Self| it.config.file().and_then(|file| it.disk.read_text(file, "").ok());
        if other.config.folder == self.config.folder && config_text(&other) == config_text(self) {
            other.fetchers = [false, true].map(|offline| self.fetcher(offline).into());
        }
        Ok(other)
    }

    fn open_on(disk: Disk, environment: Environment, config_file: Option<&Path>) -> Result<Self, Box<Diagnostic>> {
        let config = Config::find(&disk, &environment.current_folder, config_file)?;
        Ok(Self {
            locator: Locator::new(environment.clone()),
            environment,
            config,
            cli_args: TerraformFlags::default(),
            terraform_commands: &[],
            links: disk.links(),
            disk,
            version_files: VersionFiles::default(),
            owner_files: OwnerFiles::default(),
            fetchers: Default::default(),
            keys: Arc::default(),
            wrapper: None,
            modules: Mutex::default(),
        })
    }

    /// Takes the flags that `TF_CLI_ARGS` and its kin give to `commands`.
    pub fn obey_cli_args(&mut self, commands: &'static [TerraformCommand]) -> Result<(), Box<Diagnostic>> {
        self.terraform_commands = commands;
        self.cli_args = TerraformFlags::of_environment(commands, |name| self.environment.get(name)).map_err(refused)?;
        Ok(())
    }

    /// Like [`Self::cli_args`], with the root's own environment.
    pub(crate) fn cli_args_of(&self, root: &Root) -> Result<Cow<'_, TerraformFlags>, Box<Diagnostic>> {
        if !root.env.iter().any(|(name, _)| TerraformFlags::is_variable(name)) {
            return Ok(Cow::Borrowed(&self.cli_args));
        }
        let own = |name: &str| root.env.iter().rfind(|(own, _)| own == name).map(|(_, text)| text.as_str());
        let variable = |name: &str| own(name).or_else(|| self.environment.get(name));
        let flags = TerraformFlags::of_environment(self.terraform_commands, variable).map_err(refused)?;
        match flags.planning.differences(&self.cli_args.planning).next() {
            Some(flag) => Err(refused(format!(
                "This root's own TF_CLI_ARGS variables change {flag}, which tfwave takes only for a whole run."
            ))),
            None => Ok(Cow::Owned(flags)),
        }
    }

    /// Arenas that hold what is made in them to the limits of `tfwave.toml`.
    pub fn arenas(&self) -> Arenas {
        Arenas::new(self.config.limits)
    }

    /// Has `wrapper` find and load the roots that it runs Terraform for.
    pub fn set_wrapper(&mut self, wrapper: impl Wrapper + 'static) {
        self.wrapper = Some(Box::new(wrapper));
    }

    pub fn wrapper(&self) -> Option<&dyn Wrapper> {
        self.wrapper.as_deref()
    }

    pub(crate) fn wrapper_of(&self, root: &Root) -> Option<&dyn Wrapper> {
        self.wrapper().filter(|_| root.is_wrapped())
    }

    /// Whether `folder` has files for Terraform or for the wrapper.
    pub fn has_configuration(&self, folder: &Folder) -> bool {
        folder.has_terraform_files() || self.wrapper().is_some_and(|wrapper| wrapper.marks(folder))
    }

    pub fn list(&self, folder: &Path) -> io::Result<Folder> {
        Folder::list(&self.disk, folder.to_owned(), &self.config.limits)
    }

    pub fn fetcher(&self, offline: bool) -> Arc<Fetcher> {
        let make = || {
            let fetcher = Fetcher::new(self.environment.clone(), self.config.mirrors.clone(), offline);
            Arc::new(fetcher.with_buckets(ModuleBuckets::new(self.environment.clone())))
        };
        Arc::clone(self.fetchers[usize::from(offline)].get_or_init(make))
    }

    /// The folder that holds all of the repository: that of `tfwave.toml`, the git work tree, or the current one.
    pub fn top(&self) -> Option<PathBuf> {
        let here = &*self.environment.current_folder;
        let work_tree = || here.ancestors().find(|folder| folder.join(".git").exists());
        let configured = self.config.folder.as_deref().filter(|folder| here.starts_with(folder));
        Some(configured.or_else(work_tree).unwrap_or(here).to_owned()).filter(|top| top.parent().is_some())
    }

    /// The absolute `path` from the current folder.
    pub fn name_of(&self, path: &Path) -> String {
        show(&pathdiff::diff_paths(path, &self.environment.current_folder).unwrap_or_default())
    }

    pub(crate) fn keep_module(&self, folder: Arc<Folder>) {
        self.modules.lock().unwrap_or_else(PoisonError::into_inner).insert(folder.path.clone().into(), folder);
    }

    /// Lists a module's folder, unless discovery did.
    pub(crate) fn take_module(&self, path: &Path) -> io::Result<Arc<Folder>> {
        let kept = self.modules.lock().unwrap_or_else(PoisonError::into_inner).remove(path.as_os_str());
        kept.map_or_else(|| self.list(path).map(Arc::new), Ok)
    }

    /// Where `terraform init` keeps its files for the root `folder`, as a path from it, if it may have been run there.
    pub(crate) fn data_folder(&self, folder: &Folder) -> Option<PathBuf> {
        self.environment.get("TF_DATA_DIR").or(folder.has(".terraform").then_some(".terraform")).map(PathBuf::from)
    }
}

fn refused(detail: String) -> Box<Diagnostic> {
    Diagnostic::error(Code::UnsupportedTerraformFlags, detail).into()
}
