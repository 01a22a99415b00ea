//! Where Terraform and OpenTofu each keep their settings and plugins.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Environment;

/// Whose settings and rules a [`Fetcher`](crate::Fetcher) follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tool {
    #[default]
    Terraform,
    Tofu,
}

impl Tool {
    /// The files of the CLI configuration, which may not exist. One that the environment names stands in for all.
    pub(crate) fn settings_files(self, environment: &Environment) -> Vec<PathBuf> {
        if let Some(named) = environment.get("TF_CLI_CONFIG_FILE").or(environment.get("TERRAFORM_CONFIG")) {
            return vec![environment.current_folder.join(named)];
        }
        let Some(home) = environment.home().map(Path::new) else { return Vec::new() };
        let main = self.tofu_only(home.join(".tofurc")).into_iter().chain([home.join(".terraformrc")]);
        let xdg = self.xdg_folder(environment, "XDG_CONFIG_HOME");
        let main = main.chain(xdg.as_ref().map(|folder| folder.join("tofurc"))).find(|file| file.exists());
        let folder = [home.join(".terraform.d")].into_iter().chain(xdg).find(|folder| folder.exists());

        let entries = folder.into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let is_settings =
            |path: &PathBuf| [".tfrc", ".tfrc.json"].iter().any(|end| path.to_string_lossy().ends_with(end));
        let mut others: Vec<_> = entries.filter(is_settings).collect();
        others.sort();
        main.into_iter().chain(others).collect()
    }

    /// The user's own folders of providers and credentials helpers.
    pub(crate) fn plugin_folders(self, environment: &Environment) -> impl Iterator<Item = PathBuf> {
        let own = environment.home().map(|home| Path::new(home).join(".terraform.d"));
        own.into_iter().chain(self.xdg_folder(environment, "XDG_DATA_HOME")).map(|folder| folder.join("plugins"))
    }

    /// OpenTofu looks in an XDG folder only if its `variable` is set.
    fn xdg_folder(self, environment: &Environment, variable: &str) -> Option<PathBuf> {
        self.tofu_only(Path::new(environment.get(variable)?).join("opentofu"))
    }

    fn tofu_only(self, path: PathBuf) -> Option<PathBuf> {
        (self == Tool::Tofu).then_some(path)
    }
}
