//! `run_cmd`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tfwave_fetch::{Environment, Memo};

/// The commands of one run. Like Terragrunt, it runs each once in each folder.
#[derive(Default)]
pub(crate) struct Commands(Memo<(Option<PathBuf>, Vec<String>), Result<String, String>>);

impl Commands {
    /// What the command prints, or why it failed. `words` may start with Terragrunt's options.
    pub fn output(&self, environment: &Environment, folder: &Path, words: &[&str]) -> Result<String, String> {
        let is_option = |word: &&&str| {
            matches!(**word, "--terragrunt-quiet" | "--terragrunt-global-cache" | "--terragrunt-no-cache")
        };
        let (options, words) = words.split_at(words.iter().take_while(is_option).count());
        if options.contains(&"--terragrunt-no-cache") {
            return run(environment, folder, words);
        }
        let scope = (!options.contains(&"--terragrunt-global-cache")).then(|| folder.to_owned());
        self.0.get(&(scope, words.iter().map(|&word| word.to_owned()).collect()), || run(environment, folder, words))
    }
}

/// The arguments may be secret, so a message names only the program. What it says of itself goes to stderr.
fn run(environment: &Environment, folder: &Path, words: &[&str]) -> Result<String, String> {
    let [program, arguments @ ..] = words else { return Err("It is given no command.".to_owned()) };
    let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
    command.args(arguments).current_dir(folder).env_clear().envs(&environment.variables);
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("{program} cannot be started: {error}."))?;
    if !output.status.success() {
        return Err(format!("{program} ended with {}.", output.status));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}
