//! Starting git so that no tracked file chooses what it runs. Anyone who can open a pull request writes those files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Environment;

/// Set by git for its hooks, from which tfwave may be run. They would point our commands at another repository, or at
/// an index that holds only part of the work.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
];

/// Nobody is there to answer a prompt, and a stalled transfer must end. The user's own settings win.
const UNATTENDED: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
    ("GIT_HTTP_LOW_SPEED_TIME", "30"),
];

/// Tracked files can pass for a bare repository, and the user's hooks and monitor are often tracked scripts.
const GUARDS: [&str; 4] =
    ["safe.bareRepository=explicit", "core.hooksPath=/dev/null", "core.fsmonitor=", "maintenance.auto=false"];

/// The user's own git, in `folder`. A command that reads or writes a work tree's files must also deal with the
/// [`Configuration::filters`].
pub(super) fn command(environment: &Environment, folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null()).env_clear().envs(UNATTENDED);
    command.envs(environment.variables.iter().filter(|(name, _)| !REPOSITORY_VARIABLES.contains(&name.as_str())));
    command.args(GUARDS.into_iter().flat_map(|guard| ["-c", guard]));
    command
}

/// Leaves the filter `name` with no program. If it is `required`, git then fails on any file that asks for it.
pub(super) fn disable_filter(command: &mut Command, name: &str, required: bool) {
    // Unlike `-c`, this option takes a key that holds `=`.
    command.env("TFWAVE_NO_FILTER", "").env("TFWAVE_FILTER_REQUIRED", required.to_string());
    command
        .args(["clean", "smudge", "process"].map(|key| format!("--config-env=filter.{name}.{key}=TFWAVE_NO_FILTER")));
    command.arg(format!("--config-env=filter.{name}.required=TFWAVE_FILTER_REQUIRED"));
}

/// The settings that git finds in one folder.
pub(super) struct Configuration(Vec<Setting>);

struct Setting {
    /// As git opened it, if it came from a file.
    file: Option<PathBuf>,
    key: String,
    value: String,
}

impl Configuration {
    pub const LISTING: [&str; 4] = ["config", "--list", "--show-origin", "-z"];

    /// Reads what [`Self::LISTING`] prints. A filter whose name is not UTF-8 could not be disabled, and is refused.
    pub fn parse(listing: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(listing);
        let fields: Vec<_> = text.split_terminator('\0').collect();
        let settings = fields.as_chunks().0.iter().map(|[origin, setting]| {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
            if key.starts_with("filter.") && key.contains(char::REPLACEMENT_CHARACTER) {
                return Err(format!("The git setting {key} has a name that is not UTF-8."));
            }
            Ok(Setting { file: origin.strip_prefix("file:").map(PathBuf::from), key: key.into(), value: value.into() })
        });
        settings.collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|setting| setting.key == key).map(|setting| setting.value.as_str())
    }

    /// The filters that have a program under one of `keys`. A tracked `.gitattributes` can have git run any of them.
    pub fn filters<'c>(&'c self, keys: &'c [&str]) -> impl Iterator<Item = &'c str> {
        let parts = self.0.iter().filter_map(|setting| setting.key.strip_prefix("filter.")?.rsplit_once('.'));
        parts.filter(|(_, key)| keys.contains(key)).map(|(name, _)| name)
    }

    /// Whether any setting comes from a file that the work tree at `top` could track, as through `include.path`.
    pub fn draws_on(&self, top: &Path) -> bool {
        let mut files: Vec<_> = self.0.iter().filter_map(|setting| setting.file.as_deref()).collect();
        files.dedup();
        let mut real = files.into_iter().filter_map(|file| top.join(file).canonicalize().ok());
        real.any(|file| file.starts_with(top) && !file.starts_with(top.join(".git")))
    }
}
