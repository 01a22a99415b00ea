//! Flags that are meant for Terraform itself: those in `TF_CLI_ARGS`, and those that a wrapper adds.
//!
//! One that can change an answer is obeyed, one that cannot is passed over, and any other is refused by name.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use tfwave_core::functions::parse_duration;

#[derive(Clone)]
pub enum VariableFlag {
    Value { name: String, text: String },
    File(PathBuf),
}

const VARIABLE: &str = "TF_CLI_ARGS";

/// Flags without a value that leave every answer as it is.
///
/// Those that move a state are among them, because a root whose state has yet to be moved fails anyway.
const HARMLESS_SWITCHES: [&str; 14] = [
    "compact-warnings",
    "concise",
    "consolidate-errors",
    "consolidate-warnings",
    "force-copy",
    "get",
    "ignore-remote-version",
    "input",
    "json",
    "lock",
    "migrate-state",
    "no-color",
    "show-sensitive",
    "suppress-forget-errors",
];

/// Flags with a value that leave every answer as it is.
const HARMLESS_SETTINGS: [&str; 4] = ["deprecation", "lockfile", "out", "test-directory"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerraformCommand {
    Init,
    Plan,
    /// Also `destroy`.
    Apply,
}

/// What some flags ask for. Later ones win.
#[derive(Clone, Default)]
pub struct TerraformFlags {
    pub variables: Vec<VariableFlag>,
    pub backend_config: Vec<String>,
    /// Disregard the backend that `.terraform` records.
    pub reconfigure: bool,
    /// Disregard the versions in the lock file.
    pub upgrade: bool,
    pub planning: PlanningFlags,
    pub detailed_exitcode: bool,
    pub auto_approve: bool,
    /// For `apply`.
    pub parallelism: Option<NonZero<usize>>,
    pub plan_parallelism: Option<NonZero<usize>>,
    /// For `apply`, since no other command locks.
    pub lock_timeout: Option<Duration>,
}

/// The flags that say which plan to make. They hold for all the roots of a run.
#[derive(Clone, Default, PartialEq)]
pub struct PlanningFlags {
    pub target: Vec<String>,
    pub replace: Vec<String>,
    pub destroy: bool,
    pub refresh_only: bool,
    pub skip_refresh: bool,
}

impl PlanningFlags {
    /// The names of the flags in which the two differ.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = &'static str> + use<> {
        let flags = [
            ("-target", self.target != other.target),
            ("-replace", self.replace != other.replace),
            ("-destroy", self.destroy != other.destroy),
            ("-refresh-only", self.refresh_only != other.refresh_only),
            ("-refresh", self.skip_refresh != other.skip_refresh),
        ];
        flags.into_iter().filter_map(|(name, differs)| differs.then_some(name))
    }
}

impl TerraformFlags {
    /// Reads a duration such as `1m30s`. As in Terraform, a negative one is no time at all.
    pub fn parse_timeout(text: &str) -> Option<Duration> {
        Some(Duration::from_nanos(parse_duration(text)?.try_into().unwrap_or(0)))
    }

    /// What the `TF_CLI_ARGS` variables say to `commands`. The error is a sentence, which quotes no value.
    pub fn of_environment<'v>(
        commands: &[TerraformCommand],
        variable: impl Fn(&str) -> Option<&'v str>,
    ) -> Result<Self, String> {
        let own = commands.iter().map(|command| {
            let suffix = match command {
                TerraformCommand::Init => "init",
                TerraformCommand::Plan => "plan",
                TerraformCommand::Apply => "apply",
            };
            (format!("{VARIABLE}_{suffix}"), std::slice::from_ref(command))
        });
        // Terraform puts the general variable's flags after a command's own, so they win.
        let general =
            (VARIABLE.to_owned(), &[TerraformCommand::Init, TerraformCommand::Plan, TerraformCommand::Apply][..]);
        let mut flags = Self::default();
        for (name, commands) in own.chain([general]) {
            let Some(text) = variable(&name) else { continue };
            let words = shlex::split(text).ok_or_else(|| format!("{name} has a quote that is not closed."))?;
            flags.read(commands, words.iter().map(String::as_str)).map_err(|error| format!("{name} {error}."))?;
        }
        Ok(flags)
    }

    pub fn is_variable(name: &str) -> bool {
        name.starts_with(VARIABLE)
    }

    /// Adds the flags among `words`, each of which must suit one of `commands`.
    ///
    /// The error completes a sentence about where the words come from, and quotes no value.
    pub fn read<'w>(
        &mut self,
        commands: &[TerraformCommand],
        words: impl IntoIterator<Item = &'w str>,
    ) -> Result<(), String> {
        let [inits, plans, applies] =
            [TerraformCommand::Init, TerraformCommand::Plan, TerraformCommand::Apply].map(|it| commands.contains(&it));
        let evaluates = plans || applies;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let flag = Flag::parse(word)?;
            match flag.name {
                "var" if evaluates => self.variables.push(assignment(flag.value(&mut words)?)?),
                "var-file" if evaluates => self.variables.push(VariableFlag::File(flag.value(&mut words)?.into())),
                "target" if evaluates => self.planning.target.push(flag.value(&mut words)?.to_owned()),
                "replace" if evaluates => self.planning.replace.push(flag.value(&mut words)?.to_owned()),
                "destroy" if evaluates => self.planning.destroy = flag.is_on()?,
                "refresh-only" if evaluates => self.planning.refresh_only = flag.is_on()?,
                "refresh" if evaluates => self.planning.skip_refresh = !flag.is_on()?,
                "detailed-exitcode" if plans => self.detailed_exitcode = flag.is_on()?,
                "auto-approve" if applies => self.auto_approve = flag.is_on()?,
                "parallelism" if evaluates => {
                    let count = flag.value(&mut words)?.parse();
                    let count = Some(count.map_err(|_| "has a -parallelism that is not a count")?);
                    self.parallelism = count.filter(|_| applies).or(self.parallelism);
                    self.plan_parallelism = count.filter(|_| plans).or(self.plan_parallelism);
                }
                "lock-timeout" if applies => {
                    let timeout = Self::parse_timeout(flag.value(&mut words)?);
                    self.lock_timeout = Some(timeout.ok_or("has a -lock-timeout that is not a duration such as 5m")?);
                }
                "lock-timeout" => drop(flag.value(&mut words)?),
                "backend-config" if inits => self.backend_config.push(flag.value(&mut words)?.to_owned()),
                "reconfigure" if inits => self.reconfigure = flag.is_on()?,
                "upgrade" if inits => self.upgrade = flag.is_on()?,
                "backend" if inits && flag.is_on()? => {}
                // The variables of `init` must be given to the plan again.
                "var" | "var-file" | "parallelism" => drop(flag.value(&mut words)?),
                name if HARMLESS_SETTINGS.contains(&name) => drop(flag.value(&mut words)?),
                name if HARMLESS_SWITCHES.contains(&name) => {}
                name => return Err(format!("has -{name}, which tfwave does not support there")),
            }
        }
        Ok(())
    }
}

/// One word in the syntax of Go's `flag` package.
struct Flag<'w> {
    name: &'w str,
    attached: Option<&'w str>,
}

impl<'w> Flag<'w> {
    fn parse(word: &'w str) -> Result<Self, String> {
        let body = word.strip_prefix("--").or_else(|| word.strip_prefix('-'));
        let body = body.ok_or("has a word that is neither a flag nor a flag's value")?;
        let (name, attached) = body.split_once(['=', ' ']).map_or((body, None), |(name, value)| (name, Some(value)));
        Ok(Self { name, attached })
    }

    fn value(&self, rest: &mut impl Iterator<Item = &'w str>) -> Result<&'w str, String> {
        self.attached.or_else(|| rest.next()).ok_or_else(|| format!("has -{} with no value", self.name))
    }

    fn is_on(&self) -> Result<bool, String> {
        match self.attached {
            None | Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(true),
            Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(false),
            Some(_) => Err(format!("has a -{} that is neither true nor false", self.name)),
        }
    }
}

fn assignment(text: &str) -> Result<VariableFlag, String> {
    let (name, text) = text.split_once('=').ok_or("has a -var that is not NAME=VALUE")?;
    Ok(VariableFlag::Value { name: name.to_owned(), text: text.to_owned() })
}
