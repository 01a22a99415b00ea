//! Running the user's own git, so that their credentials and `insteadOf` rules hold.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tempfile::NamedTempFile;

use super::refs::is_full_id;
use crate::module::source::{Remote, scrub, without_secrets};
use crate::{Environment, Error, Result};

/// Set by git for its hooks, from which tfwave may be run. They would point our commands at the user's repository.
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
    ("GIT_HTTP_LOW_SPEED_TIME", "120"),
];

/// Commands about one repository. Of a user's text, only its URL reaches them, and never where an option could be.
pub(super) struct Git<'a> {
    environment: &'a Environment,
    url: &'a str,
    ssh_key: Option<NamedTempFile>,
    offline: bool,
}

impl<'a> Git<'a> {
    pub fn new(environment: &'a Environment, remote: &'a Remote, offline: bool) -> Result<Self> {
        Ok(Self {
            environment,
            url: &remote.url,
            ssh_key: remote.ssh_key.as_deref().map(key_file).transpose()?,
            offline,
        })
    }

    pub fn list_refs(&self) -> Result<String> {
        self.run(Path::new("/"), &["ls-remote", "--", self.url, "HEAD", "refs/heads/*", "refs/tags/*"])
    }

    /// Fills the empty `folder` with the files of the object `id`, which is in hexadecimal and may be abbreviated.
    pub fn check_out(&self, id: &str, folder: &Path) -> Result<()> {
        let format = if id.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        self.run(folder, &["init", "--quiet", "--template=", format])?;
        // Some servers give out neither a single commit nor a shallow history.
        if !is_full_id(id) || self.run(folder, &["fetch", "--quiet", "--depth=1", "--", self.url, id]).is_err() {
            self.run(folder, &["fetch", "--quiet", "--tags", "--", self.url, "+refs/heads/*:refs/remotes/origin/*"])?;
        }
        self.run(folder, &["checkout", "--quiet", "--detach", id, "--"])?;
        if folder.join(".gitmodules").exists() {
            let origin = format!("remote.origin.url={}", self.url);
            self.run(folder, &["-c", &origin, "submodule", "--quiet", "update", "--init", "--recursive"])?;
        }
        fs::remove_dir_all(folder.join(".git")).map_err(Error::of_io("tidy", folder))
    }

    fn run(&self, folder: &Path, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.current_dir(folder).stdin(Stdio::null()).env_clear().envs(UNATTENDED);
        command
            .envs(self.environment.variables.iter().filter(|(name, _)| !REPOSITORY_VARIABLES.contains(&name.as_str())));
        if self.offline {
            command.env("GIT_ALLOW_PROTOCOL", "file");
        }
        if let Some(key) = &self.ssh_key {
            let ssh = self.environment.get("GIT_SSH_COMMAND").unwrap_or("ssh");
            command.env("TFWAVE_SSH_KEY", key.path()).env("GIT_SSH_COMMAND", format!("{ssh} -i \"$TFWAVE_SSH_KEY\""));
        }
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false"]).args(arguments);
        let output = command
            .output()
            .map_err(|error| Error::new(format!("Cannot run git, which git sources need: {error}.")))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let complaint = scrub(&String::from_utf8_lossy(&output.stderr));
        Err(Error::new(format!("git could not fetch {}: {complaint}", without_secrets(self.url))))
    }
}

fn key_file(encoded: &str) -> Result<NamedTempFile> {
    let key = BASE64_STANDARD.decode(encoded).map_err(|_| Error::new("The source's sshkey is not in base 64."))?;
    NamedTempFile::new()
        .and_then(|mut file| file.write_all(&key).map(|()| file))
        .map_err(|error| Error::new(format!("Cannot hand the source's sshkey to ssh: {error}.")))
}
