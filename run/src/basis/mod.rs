//! What a root's plan rests on, and whether that has moved on since.

mod files_read;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tfwave_backends::{Draft, StateAddress};
use tfwave_core::apply::Pattern;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::host::Files;
use tfwave_core::id::Table;
use tfwave_core::ir::{ModuleTree, VariableId};
use tfwave_core::job::{Given, Job};
use tfwave_core::state::State;
use tfwave_core::value::{Type, Value, json};
use tfwave_providers::MadeFiles;

use crate::digest::digest;
pub use files_read::{FileLog, FilesRead};

type Variables<'a> = Table<'a, VariableId, Option<Given<'a>>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Basis {
    /// A digest of the text of every module.
    modules: String,
    files: FilesRead,
    /// The files that data sources made, each with a digest. A plan of the first release has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    made: Vec<(String, String)>,
    /// Those that were given a value.
    variables: BTreeMap<String, Variable>,
    /// By source address.
    pub providers: BTreeMap<String, Release>,
    /// A digest of the settings that say where the state is.
    backend: String,
    /// A digest of the whole address of a state on a server, which the environment has a say in too. A plan of the
    /// first release has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    lineage: String,
    serial: u64,
    /// A digest, since an edit by hand need not raise the serial.
    state: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Variable {
    /// JSON, with its type.
    Value(String),
    /// An input of a Terragrunt unit, which may come from another unit. So it is worked out again, and must agree.
    Input(Pattern),
    /// It is never saved, and must be given again.
    Ephemeral,
}

/// What a root's providers were, and what they left on disk.
#[derive(Default)]
pub struct Provided {
    /// By source address.
    pub releases: BTreeMap<String, Release>,
    pub made: Vec<(String, String)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub version: String,
    /// Of the executable.
    pub digest: String,
}

fn moved_on(what: &str, detail: String) -> Box<Diagnostic> {
    let error = Diagnostic::error(Code::ChangedSincePlan, format!("{detail} Nothing was changed. Plan again."));
    Box::new(error.with_summary(format!("{what} changed since the plan")))
}

fn other_state() -> Box<Diagnostic> {
    moved_on("Backend", "Its settings now name another state.".into())
}

impl Basis {
    /// `is_input` says of a variable's name whether a Terragrunt unit's own settings may have given it.
    pub fn new<'a>(
        arena: &Arena<'a>,
        job: &Job<'a>,
        backend: (&str, Value<'a>),
        address: &StateAddress,
        log: &FileLog,
        provided: Provided,
        is_input: impl Fn(&str) -> bool,
    ) -> Self {
        let variables = job.tree.module.declared.variables.iter().filter_map(|(id, variable)| {
            let Given { value, place } = job.variables[id]?;
            let saved = match value {
                _ if variable.ephemeral => Variable::Ephemeral,
                _ if place.is_none() && is_input(variable.name) => Variable::Input(Pattern::of(value)),
                _ => {
                    let mut text = Vec::new();
                    json::write_typed(&mut text, arena, value, &Type::Any);
                    Variable::Value(String::from_utf8_lossy(&text).into_owned())
                }
            };
            Some((variable.name.to_owned(), saved))
        });
        Self {
            modules: digest_modules(job.tree),
            files: log.so_far(),
            variables: variables.collect(),
            made: provided.made,
            providers: provided.releases,
            backend: digest_backend(backend),
            address: digest_address(address),
            lineage: job.state.lineage.to_owned(),
            serial: job.state.serial,
            state: digest_state(arena, job.state),
        }
    }

    pub fn check_configuration(&self, tree: &ModuleTree<'_>) -> Result<(), Box<Diagnostic>> {
        if digest_modules(tree) == self.modules {
            return Ok(());
        }
        Err(moved_on(
            "Configuration",
            "A file of the root, or of a module that it calls, is no longer the same.".into(),
        ))
    }

    pub fn check_backend(&self, backend: (&str, Value<'_>)) -> Result<(), Box<Diagnostic>> {
        if digest_backend(backend) == self.backend {
            return Ok(());
        }
        Err(other_state())
    }

    pub fn check_address(&self, address: &StateAddress) -> Result<(), Box<Diagnostic>> {
        if self.address.is_none() || self.address == digest_address(address) { Ok(()) } else { Err(other_state()) }
    }

    pub fn check_files(&self, files: &dyn Files) -> Result<(), Box<Diagnostic>> {
        let Some(path) = self.files.first_changed(files) else { return Ok(()) };
        Err(moved_on("Configuration", format!("A function read {path}, which is no longer the same.")))
    }

    /// `folder_for` gives the folder in which a provider would open a path.
    pub fn check_made_files<'f>(
        &self,
        folder_for: impl Fn(&str) -> Result<&'f Path, String>,
    ) -> Result<(), Box<Diagnostic>> {
        for (path, planned) in &self.made {
            let folder = folder_for(path).map_err(|why| Diagnostic::error(Code::ModuleCannotBeInstalled, why))?;
            let fate = match MadeFiles::digest(&folder.join(path)) {
                Ok(digest) if digest == *planned => continue,
                Ok(_) => "has since been written over. If two data sources, workspaces or roots make it, give each \
                          a path of its own"
                    .to_owned(),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    "is missing. Apply where the plan was made, or bring such files along with it".to_owned()
                }
                Err(error) => format!("cannot be read: {error}"),
            };
            return Err(moved_on("File", format!("A data source made {path} for the plan, and it {fate}.")));
        }
        Ok(())
    }

    pub fn check_providers(&self, now: &BTreeMap<String, Release>) -> Result<(), Box<Diagnostic>> {
        let Some((source, then)) = self.providers.iter().find(|&(source, then)| now.get(source) != Some(then)) else {
            return Ok(());
        };
        let found = now.get(source).map(|now| &now.version).filter(|&version| *version != then.version);
        let found = found.map_or("another build of it".to_owned(), |version| format!("version {version}"));
        Err(moved_on("Provider", format!("The plan used {source} {}, and the root now gets {found}.", then.version)))
    }

    pub fn check_state<'a>(&self, arena: &Arena<'a>, state: State<'a>) -> Result<(), Box<Diagnostic>> {
        let detail = match (state.lineage, state.serial) {
            ("", _) if !self.lineage.is_empty() => "The state that the plan was made from is gone.".to_owned(),
            (lineage, _) if lineage != self.lineage && self.lineage.is_empty() => "There was none then.".to_owned(),
            (lineage, _) if lineage != self.lineage => "It is another state, with another lineage.".to_owned(),
            (_, serial) if serial != self.serial => format!("Its serial was {}, and is now {serial}.", self.serial),
            _ if digest_state(arena, state) != self.state => "It was edited, though its serial is the same.".to_owned(),
            _ => return Ok(()),
        };
        Err(moved_on("State", detail))
    }

    /// The root's variables as they were for the plan. Those in `now` supply what could not be saved.
    pub fn restore_variables<'a>(&self, arena: &Arena<'a>, tree: &ModuleTree<'a>, now: Variables<'a>) -> Variables<'a> {
        Table::new(arena.collect(tree.module.declared.variables.iter().map(|(id, variable)| {
            match self.variables.get(variable.name) {
                Some(Variable::Value(text)) => {
                    json::decode(arena, text, &Type::Any).ok().map(|value| Given { value, place: None })
                }
                None if !variable.ephemeral => None,
                _ => now[id],
            }
        })))
    }

    /// Has [`Self::restore_variables`] take each of `names` as it is now.
    pub fn let_vary(&mut self, names: &[String]) {
        self.variables.extend(names.iter().map(|name| (name.clone(), Variable::Input(Pattern::of(Value::DYNAMIC)))));
    }

    /// `is_flagged` says of a variable's name whether `apply` was given a `--var` for it.
    pub fn check_variables<'a>(
        &self,
        arena: &Arena<'a>,
        tree: &ModuleTree<'a>,
        now: Variables<'a>,
        is_flagged: impl Fn(&str) -> bool,
    ) -> Result<(), Box<Diagnostic>> {
        let restored = self.restore_variables(arena, tree, now);
        for (id, variable) in tree.module.declared.variables.iter() {
            let name = variable.name;
            let given = now[id].map(|given| given.value);
            let fits = |pattern: &Pattern| given.is_some_and(|value| pattern.check(arena, value, None).is_ok());
            let agrees = match self.variables.get(name) {
                Some(Variable::Ephemeral) if given.is_none() => {
                    let detail = format!(
                        "var.{name} is ephemeral, so the plan does not hold it. Give it again, as for the plan."
                    );
                    return Err(Diagnostic::error(Code::NoValueForVariable, detail).into());
                }
                Some(Variable::Input(pattern)) => fits(pattern),
                _ if variable.ephemeral || !is_flagged(name) => true,
                _ => restored[id]
                    .map(|then| then.value)
                    .or(variable.default)
                    .is_some_and(|then| fits(&Pattern::of(then))),
            };
            if !agrees {
                return Err(moved_on("Variable", format!("var.{name} now has another value.")));
            }
        }
        Ok(())
    }
}

pub fn digest_modules(root: &ModuleTree<'_>) -> String {
    digest(root.walk().map(|tree| format!("{:x} {}", tree.module.fingerprint, tree.path)))
}

/// Credentials may change, and so may a local state's absolute path when another machine applies.
fn digest_backend((backend, config): (&str, Value<'_>)) -> String {
    let setting = |name| config.as_record()?.get(name)?.as_str();
    digest(
        [backend]
            .into_iter()
            .chain(["bucket", "key", "workspace_key_prefix"].map(|it| setting(it).unwrap_or_default())),
    )
}

fn digest_address(address: &StateAddress) -> Option<String> {
    address.is_on_server().then(|| digest(address.parts().map(Option::unwrap_or_default)))
}

fn digest_state<'a>(arena: &Arena<'a>, state: State<'a>) -> String {
    let mut draft = Draft::default();
    draft.absorb(arena, state);
    digest([draft.compact()])
}
