//! The programs that a repository names, such as those of `run_cmd`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tfwave_fetch::Memo;

/// The commands of one run. Like Terragrunt, it runs each once in each folder.
#[derive(Default)]
pub(crate) struct Commands(Memo<(Option<PathBuf>, Vec<String>), Result<String, String>>);

impl Commands {
    /// What `run` makes of the command, which may start with Terragrunt's options.
    pub fn remember(
        &self,
        folder: &Path,
        words: &[&str],
        run: impl FnOnce(&[&str]) -> Result<String, String>,
    ) -> Result<String, String> {
        let is_option = |word: &&&str| {
            matches!(**word, "--terragrunt-quiet" | "--terragrunt-global-cache" | "--terragrunt-no-cache")
        };
        let (options, words) = words.split_at(words.iter().take_while(is_option).count());
        let is_global = options.contains(&"--terragrunt-global-cache");
        match options.contains(&"--terragrunt-no-cache") {
            true if is_global => Err("It cannot both use the global cache and use none.".to_owned()),
            true => run(words),
            false => {
                let scope = (!is_global).then(|| folder.to_owned());
                self.0.get(&(scope, words.iter().map(|&word| word.to_owned()).collect()), || run(words))
            }
        }
    }
}

/// `program`, to be started in `folder` with just these `variables`. What it says of itself goes to stderr.
pub(crate) fn command(program: &str, folder: &Path, variables: &BTreeMap<String, String>) -> Command {
    let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
    command.current_dir(folder).env_clear().envs(variables).stdin(Stdio::null()).stderr(Stdio::inherit());
    command
}

/// What the command prints, or why it failed. The arguments may be secret, so a message names only the program.
pub(crate) fn output(words: &[&str], folder: &Path, variables: &BTreeMap<String, String>) -> Result<String, String> {
    let [program, arguments @ ..] = words else { return Err("It is given no command.".to_owned()) };
    let output = command(program, folder, variables).args(arguments).output();
    let output = output.map_err(|error| format!("{program} cannot be started: {error}."))?;
    if !output.status.success() {
        return Err(format!("{program} ended with {}.", output.status));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
