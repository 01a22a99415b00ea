//! Fetching with the user's own git, so that their credentials and `insteadOf` rules hold.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tempfile::{NamedTempFile, TempDir};

use super::guard::{self, Configuration};
use super::local::{self, Local};
use super::refs::is_full_id;
use crate::source::{Remote, scrub, without_secrets};
use crate::{Environment, Error, Result, process};

/// How long a command that talks to a server may go without a sign of progress.
const TRANSFER_PATIENCE: Duration = Duration::from_secs(60);
/// Git LFS downloads its files in silence.
const CHECKOUT_PATIENCE: Duration = Duration::from_secs(300);

/// Commands about one repository. Of a user's text, only its URL reaches them, and never where an option could be.
pub(super) struct Git<'a> {
    environment: &'a Environment,
    url: &'a str,
    place: Place,
    ssh_key: Option<NamedTempFile>,
    offline: bool,
}

/// Where git is sent for the repository.
enum Place {
    Url,
    Clone(PathBuf),
    StandIn(TempDir),
}

impl<'a> Git<'a> {
    pub fn new(environment: &'a Environment, remote: &'a Remote, offline: bool) -> Result<Self> {
        let place = match remote.local().transpose()? {
            None => Place::Url,
            Some(Local::Clone(folder)) => Place::Clone(folder),
            Some(Local::Bare(bare)) => Place::StandIn(local::stand_in(&bare).map_err(Error::of_io("read", &bare))?),
        };
        let ssh_key = remote.ssh_key.as_deref().map(key_file).transpose()?;
        Ok(Self { environment, url: &remote.url, place, ssh_key, offline })
    }

    pub fn list_refs(&self) -> Result<String> {
        let mut command = self.command(Path::new("/"));
        command.args(["ls-remote", "--"]).arg(self.address()).args(["HEAD", "refs/heads/*", "refs/tags/*"]);
        Ok(String::from_utf8_lossy(&self.run(&mut command)?).into_owned())
    }

    /// Fills the empty `folder` with the files of the object `id`, which is in hexadecimal and may be abbreviated.
    pub fn check_out(&self, id: &str, folder: &Path) -> Result<()> {
        let format = if id.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        self.run(self.command(folder).args(["init", "--quiet", "--template=", format]))?;
        let fetch = |extent: &str, wanted: &str| {
            // `--keep` has git report its progress on a small pack too.
            let mut command = self.command(folder);
            self.run(command.args(["fetch", "--progress", "--keep", extent, "--"]).arg(self.address()).arg(wanted))
        };
        // Some servers give out neither a single commit nor a shallow history.
        if !is_full_id(id) || fetch("--depth=1", id).is_err() {
            fetch("--tags", "+refs/heads/*:refs/remotes/origin/*")?;
        }
        let listing = self.run(self.command(folder).args(Configuration::LISTING))?;
        let configuration = Configuration::parse(&listing).map_err(Error::new)?;
        let mut checkout = self.writer(folder, &configuration);
        self.run_within(checkout.args(["checkout", "--quiet", "--detach", id, "--"]), CHECKOUT_PATIENCE)?;
        if folder.join(".gitmodules").exists() {
            let mut command = self.writer(folder, &configuration);
            // Allowing `file` alone must not lift git's own ban on submodules that lie on this machine.
            if self.offline && configuration.get("protocol.file.allow") != Some("always") {
                command.env("GIT_ALLOW_PROTOCOL", "");
            }
            command.args(["submodule", "update", "--init", "--recursive", "--progress"]);
            self.run_within(&mut command, CHECKOUT_PATIENCE)?;
        }
        fs::remove_dir_all(folder.join(".git")).map_err(Error::of_io("tidy", folder))
    }

    fn address(&self) -> &OsStr {
        match &self.place {
            Place::Url => self.url.as_ref(),
            Place::Clone(folder) => folder.as_os_str(),
            Place::StandIn(folder) => folder.path().as_os_str(),
        }
    }

    /// For a command that writes a commit's files. It fails if their attributes ask for any filter but Git LFS.
    fn writer(&self, folder: &Path, configuration: &Configuration) -> Command {
        let mut command = self.command(folder);
        for filter in configuration.filters(&["smudge", "process"]).filter(|&name| name != "lfs") {
            guard::disable_filter(&mut command, filter, true);
        }
        command.arg("-c").arg(format!("remote.origin.url={}", self.url));
        command
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = guard::command(self.environment, folder);
        command.env("GIT_NO_LAZY_FETCH", "1");
        if self.offline {
            command.env("GIT_ALLOW_PROTOCOL", "file");
        }
        if let Some(key) = &self.ssh_key {
            let ssh = self.environment.get("GIT_SSH_COMMAND").unwrap_or("ssh");
            command.env("TFWAVE_SSH_KEY", key.path()).env("GIT_SSH_COMMAND", format!("{ssh} -i \"$TFWAVE_SSH_KEY\""));
        }
        command
    }

    fn run(&self, command: &mut Command) -> Result<Vec<u8>> {
        self.run_within(command, TRANSFER_PATIENCE)
    }

    fn run_within(&self, command: &mut Command, patience: Duration) -> Result<Vec<u8>> {
        // An OpenSSH server starts to drop connections when more than ten are logging in.
        static RUNNING: crate::Turnstile = crate::Turnstile::new(10);
        let reason = match RUNNING.pass(|| process::output(command, patience)) {
            Ok(output) if output.status.success() => return Ok(output.stdout),
            Ok(output) => scrub(&without_progress(&String::from_utf8_lossy(&output.stderr))),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => format!("{error}."),
            Err(error) => return Err(Error::new(format!("Cannot run git, which git sources need: {error}."))),
        };
        Err(Error::new(format!("git could not fetch {}: {reason}", without_secrets(self.url))))
    }
}

/// A meter rewrites its line after a carriage return. Of each line, only what was written last is kept.
fn without_progress(text: &str) -> String {
    text.lines().filter_map(|line| line.rsplit('\r').next()).collect::<Vec<_>>().join("\n")
}

fn key_file(encoded: &str) -> Result<NamedTempFile> {
    let key = BASE64_STANDARD.decode(encoded).map_err(|_| Error::new("The source's sshkey is not in base 64."))?;
    NamedTempFile::new()
        .and_then(|mut file| file.write_all(&key).map(|()| file))
        .map_err(|error| Error::new(format!("Cannot hand the source's sshkey to ssh: {error}.")))
}
