//! `before_hook`, `after_hook` and `error_hook`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_fetch::Turnstile;

use super::Config;
use super::block::Block;
use super::errors::{ErrorRules, Patterns};
use crate::commands::command;
use crate::error::{Checked, UnitError};

/// The steps on the way to any command, in their order.
pub(crate) const READ_CONFIG: &str = "terragrunt-read-config";
pub(crate) const COPY_SOURCE: &str = "init-from-module";
pub(crate) const INIT: &str = "init";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Before,
    After,
    Error,
}

const KINDS: [(&str, Kind); 3] =
    [("before_hook", Kind::Before), ("after_hook", Kind::After), ("error_hook", Kind::Error)];

/// A hook as it is written, with one of the steps that it is for.
pub(crate) struct Declared<'c, 'a> {
    block: Block<'c, 'a>,
    kind: Kind,
    step: &'static str,
}

impl Declared<'_, '_> {
    /// Whether it runs ahead of the command, and so may change what the command does.
    pub fn prepares(&self) -> bool {
        self.kind == Kind::Before || self.kind == Kind::After && self.is_on_the_way()
    }

    fn is_on_the_way(&self) -> bool {
        [READ_CONFIG, COPY_SOURCE, INIT].contains(&self.step)
    }

    /// Whether it belongs to setting up the working folder, which is done once.
    pub fn initializes(&self) -> bool {
        [COPY_SOURCE, INIT].contains(&self.step)
    }

    pub fn address(&self) -> String {
        self.block.address("")
    }

    pub fn place(&self) -> Place {
        self.block.place("")
    }

    /// The words of its command, with those of any script in it. None if they are unknown.
    pub fn words(&self) -> Vec<String> {
        let words = self.block.texts("execute").unwrap_or_default().into_iter();
        words.flat_map(|word| shlex::split(word).into_iter().flatten().chain([word.to_owned()])).collect()
    }

    pub fn step(&self) -> &'static str {
        self.step
    }
}

impl<'a> Config<'_, 'a> {
    /// The hooks that Terragrunt might run for `command`, and on the way to it.
    pub fn hooks_for(&self, command: &'static str) -> Checked<Vec<Declared<'_, 'a>>> {
        let mut found = Vec::new();
        let Some(terraform) = self.block("terraform")? else { return Ok(found) };
        for step in [READ_CONFIG, COPY_SOURCE, INIT, command] {
            for (name, kind) in KINDS.into_iter().filter(|&(_, kind)| step != READ_CONFIG || kind == Kind::After) {
                for block in terraform.nested(name) {
                    let is_wanted = block.texts("commands")?.contains(&step)
                        && match block.flag("if") {
                            Err(UnitError::Unknown(_)) if self.reading.is_lenient => true,
                            condition => condition? != Some(false),
                        };
                    found.extend(is_wanted.then_some(Declared { block, kind, step }));
                }
            }
        }
        Ok(found)
    }
}

struct Hook {
    kind: Kind,
    step: &'static str,
    address: String,
    place: Place,
    words: Vec<String>,
    folder: PathBuf,
    variables: BTreeMap<String, String>,
    turns: Arc<Turnstile>,
    runs_on_error: bool,
    hides_stdout: bool,
    on_errors: Patterns,
}

/// Something that went wrong, with all that Terragrunt's patterns would be tried on.
pub(crate) struct HookError {
    pub error: Diagnostic,
    text: String,
}

impl HookError {
    pub fn of(error: Diagnostic) -> Self {
        Self { text: format!("Error: {}\n\n{}\n", error.summary, error.detail), error }
    }

    pub fn text_of(failures: &[Self]) -> String {
        failures.iter().map(|failure| failure.text.as_str()).collect()
    }
}

/// The hooks that are to be run for one command.
#[derive(Default)]
pub(crate) struct Hooks {
    all: Vec<Hook>,
    pub(crate) rules: ErrorRules,
}

impl Hooks {
    /// `folder` is the working folder, and `env` what the unit adds to the environment.
    pub fn new(
        config: &Config<'_, '_>,
        declared: &[Declared<'_, '_>],
        folder: &Path,
        env: &[(String, String)],
    ) -> Checked<Self> {
        let hook = |Declared { block, kind, step }: &Declared<'_, '_>| {
            let words: Vec<_> = block.texts("execute")?.into_iter().map(str::to_owned).collect();
            if words.first().is_none_or(String::is_empty) {
                return Err(block.invalid("execute", "names no program"));
            }
            let mut variables: BTreeMap<_, _> = config.inputs()?.exported(config.reading.arena).collect();
            variables.extend(config.reading.repository.environment.variables.clone());
            variables.extend(env.iter().cloned().chain(config.environment(step)?));
            let context =
                [("TF_PATH", config.binary().unwrap_or("terraform")), ("COMMAND", step), ("HOOK_NAME", block.label)];
            variables.extend(context.map(|(name, text)| (format!("TG_CTX_{name}"), text.to_owned())));
            let usual = if [READ_CONFIG, COPY_SOURCE].contains(step) { config.folder() } else { folder };
            let chosen = block.text("working_dir")?.filter(|path| !path.is_empty());
            Ok(Hook {
                kind: *kind,
                step,
                address: block.address(""),
                place: block.place("execute"),
                words: with_tflint_settings(words, config.folder()),
                folder: chosen.map_or_else(|| usual.to_owned(), |path| config.folder().join(path)),
                variables,
                turns: Arc::clone(&config.reading.terragrunt.programs),
                runs_on_error: block.flag("run_on_error")? == Some(true),
                hides_stdout: block.flag("suppress_stdout")? == Some(true),
                on_errors: Patterns::of(block, "on_errors", false)?,
            })
        };
        Ok(Self { all: declared.iter().map(hook).collect::<Checked<_>>()?, rules: config.error_rules()? })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has_any(&self, step: &str) -> bool {
        self.all.iter().any(|hook| hook.step == step)
    }

    /// Does `work` between the hooks for `step`.
    pub fn around<T>(&self, step: &str, work: impl FnOnce() -> Checked<T>) -> Checked<T> {
        self.begin(step)?;
        let result = work();
        let error = result.as_ref().err().cloned().map(UnitError::into_diagnostic);
        let mut failures = Vec::from_iter(error.map(HookError::of));
        self.conclude(step, &mut failures);
        let value = result?;
        failures.into_iter().next().map_or(Ok(value), |failure| Err(Box::new(failure.error).into()))
    }

    /// Runs the hooks that come before `step`. If one fails, it runs the others that a failure calls for.
    pub fn begin(&self, step: &str) -> Checked<()> {
        let mut failures = Vec::new();
        self.run(Kind::Before, step, &mut failures);
        if !failures.is_empty() {
            self.conclude(step, &mut failures);
        }
        failures.into_iter().next().map_or(Ok(()), |failure| Err(Box::new(failure.error).into()))
    }

    /// Runs the hooks that come after `step`, which has had `failures`, and adds theirs.
    pub(crate) fn conclude(&self, step: &str, failures: &mut Vec<HookError>) {
        let known = failures.len();
        self.run(Kind::After, step, failures);
        // The failure of an `after_hook` calls for no `error_hook`.
        let text = HookError::text_of(&failures[..known]);
        let hooks = self.all.iter().filter(|hook| (hook.kind, hook.step) == (Kind::Error, step));
        failures.extend(
            hooks.filter(|it| known > 0 && it.on_errors.matches(&text)).filter_map(|it| Some(*it.run().err()?)),
        );
    }

    fn run(&self, kind: Kind, step: &str, failures: &mut Vec<HookError>) {
        for hook in self.all.iter().filter(|hook| (hook.kind, hook.step) == (kind, step)) {
            if failures.is_empty() || hook.runs_on_error {
                failures.extend(self.run_with_retries(hook).err().map(|failure| *failure));
            }
        }
    }

    fn run_with_retries(&self, hook: &Hook) -> Result<(), Box<HookError>> {
        let mut attempts = 0;
        loop {
            let Err(failure) = hook.run() else { return Ok(()) };
            attempts += 1;
            std::thread::sleep(self.rules.pause_after(&failure.text, attempts).ok_or(failure)?);
        }
    }
}

impl Hook {
    /// Its arguments and output may be secret, so they go only to stderr, and never into a diagnostic.
    fn run(&self) -> Result<(), Box<HookError>> {
        let program = &self.words[0];
        let fail = |reason: String, said: &str| {
            let error =
                Diagnostic::error(Code::HookFailed, format!("{} runs {program}, which {reason}.", self.address));
            let mut failure = HookError::of(error.at(self.place.clone()));
            failure.text += said;
            Box::new(failure)
        };
        let mut command = command(program, &self.folder, &self.variables);
        let output = self.turns.pass(|| command.args(&self.words[1..]).stderr(Stdio::piped()).output());
        let output = output.map_err(|error| fail(format!("cannot be started: {error}"), ""))?;
        let shown = if self.hides_stdout { &[][..] } else { &output.stdout };
        _ = io::stderr().write_all(&[shown, &output.stderr].concat());
        if output.status.success() {
            return Ok(());
        }
        let code = output.status.code().map(|code| format!("exit status {code}")).unwrap_or_default();
        let said = format!("{}\n{code}\n", String::from_utf8_lossy(&[output.stderr, output.stdout].concat()));
        Err(fail(format!("ended with {}", output.status), &said))
    }
}

/// Terragrunt gives `tflint` the nearest settings above the unit, and a flag of its own is not passed on.
fn with_tflint_settings(mut words: Vec<String>, unit: &Path) -> Vec<String> {
    if words[0] == "tflint" {
        words.retain(|word| word != "--terragrunt-external-tflint");
        let nearest = unit.ancestors().map(|folder| folder.join(".tflint.hcl")).find(|file| file.is_file());
        let wanted = nearest.filter(|_| !words.iter().any(|word| word.starts_with("--config")));
        words.extend(wanted.map(|file| format!("--config={}", file.display())));
    }
    words
}
