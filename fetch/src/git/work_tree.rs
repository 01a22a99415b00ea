//! Asking git about the user's own checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::guard::{self, Configuration};
use crate::side_by_side::side_by_side;
use crate::{Environment, Error, Result, process};

/// Room for a partial clone to fetch what it lacks, which it does in silence.
const PATIENCE: Duration = Duration::from_secs(300);

/// A git work tree, whose commands run no program that its tracked files could choose. An error is what git says.
pub struct WorkTree<'a> {
    environment: &'a Environment,
    top: PathBuf,
    filters: Vec<String>,
    /// A partial clone fetches what it lacks, with whatever programs its settings name.
    may_fetch: bool,
}

impl<'a> WorkTree<'a> {
    /// The nearest folder at or above `folder` that has a `.git`, a name that git never tracks. Left to search by
    /// itself, git would stop at any tracked folder that looks like a bare repository, and obey its `config`.
    pub fn top_of(folder: &Path) -> Option<PathBuf> {
        let is_top = |folder: &&Path| folder.join(".git").is_file() || folder.join(".git/HEAD").exists();
        folder.canonicalize().ok()?.ancestors().find(is_top).map(Path::to_owned)
    }

    /// `top` comes from [`Self::top_of`].
    pub fn open(environment: &'a Environment, top: PathBuf) -> Result<Self> {
        let bare = Self { environment, top, filters: Vec::new(), may_fetch: false };
        let configuration = Configuration::parse(&bare.run(&Configuration::LISTING)?).map_err(Error::new)?;
        let filters = configuration.filters(&["clean", "smudge", "process"]).map(str::to_owned).collect();
        Ok(Self { filters, may_fetch: !configuration.draws_on(&bare.top), ..bare })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// git at the top, with no command named yet. It must not be let into submodules, which have filters of their own.
    pub fn command(&self) -> Command {
        let mut command = guard::command(self.environment, &self.top);
        for filter in &self.filters {
            guard::disable_filter(&mut command, filter, false);
        }
        if !self.may_fetch {
            command.env("GIT_ALLOW_PROTOCOL", "");
        }
        command.arg("--no-optional-locks");
        command
    }

    /// What git prints.
    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = process::output(self.command().args(arguments), PATIENCE);
        let output = output.map_err(|error| Error::new(format!("git cannot be run: {error}.")))?;
        if !output.status.success() {
            return Err(Error::new(String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(output.stdout)
    }

    /// What was added, edited or deleted since `commit`, committed or not. A submodule counts as one file.
    pub fn changed_since(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let plainly = ["--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];
        let of_tracked = [&["diff", "-z", "--name-only"][..], &plainly, &[commit, "--"]].concat();
        let of_untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
        // Each of the three looks at every file.
        let questions = [&of_tracked[..], &of_untracked, &["ls-files", "-z", "--stage"]];
        let answers: Vec<_> = side_by_side(&questions, |it| self.run(it)).into_iter().collect::<Result<_>>()?;
        let mut changed: Vec<_> = answers[..2].iter().flat_map(|it| records(it)).map(|name| self.path(name)).collect();
        for submodule in self.submodules(&answers[2]) {
            if !Self::open(self.environment, submodule.clone())?.changed_since("HEAD")?.is_empty() {
                changed.push(submodule);
            }
        }
        Ok(changed)
    }

    /// Those in the listing of the `index` that are checked out.
    fn submodules(&self, index: &[u8]) -> Vec<PathBuf> {
        let links = records(index).filter(|entry| entry.starts_with(b"160000 "));
        let folders = links.filter_map(|entry| Some(self.path(entry.splitn(2, |&byte| byte == b'\t').nth(1)?)));
        folders.filter(|folder| Self::top_of(folder).as_ref() == Some(folder)).collect()
    }

    fn path(&self, name: &[u8]) -> PathBuf {
        self.top.join(OsStr::from_bytes(name))
    }
}

pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}
