//! What the engine is asked to do.

use crate::address::Address;
use crate::diagnostic::Place;
use crate::host::{Files, RemoteStates, Syntax};
use crate::id::Table;
use crate::ir::{ModuleTree, VariableId};
use crate::provider::Plugins;
use crate::state::State;
use crate::value::Value;

/// One root in one workspace.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub tree: &'a ModuleTree<'a>,
    pub workspace: Workspace<'a>,
    /// What was given for each of the root module's variables, before conversion.
    pub variables: Table<'a, VariableId, Option<Given<'a>>>,
    pub state: State<'a>,
    pub files: &'a dyn Files,
    pub syntax: &'a dyn Syntax,
    pub remote_states: &'a dyn RemoteStates,
    pub plugins: &'a dyn Plugins,
}

/// What `terraform.workspace` reads as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workspace<'a> {
    Chosen(&'a str),
    /// `default`, since none was chosen. If the root fails because of that, its outcome says so.
    Implied,
    /// One that only the backend could name. This is for `expand` alone.
    Unknown,
}

impl<'a> Workspace<'a> {
    pub fn name(self) -> Option<&'a str> {
        match self {
            Workspace::Chosen(name) => Some(name),
            Workspace::Implied => Some("default"),
            Workspace::Unknown => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Given<'a> {
    pub value: Value<'a>,
    /// Where a file sets the value; `None` for a flag or the environment.
    pub place: Option<&'a (dyn Locate + 'a)>,
}

/// A place that is resolved only if an error needs it.
pub trait Locate: Sync + std::fmt::Debug {
    fn place(&self) -> Place;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// List the instances of a first plan. No provider is started, and missing inputs become unknowns.
    Expand,
    Plan,
    Destroy,
    RefreshOnly,
}

/// The settings that all the jobs of a run share.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub goal: Goal,
    pub refresh: bool,
    pub targets: &'a [Address<'a>],
    pub replace: &'a [Address<'a>],
    /// `plantimestamp()`, in RFC 3339.
    pub timestamp: &'a str,
    /// The address of a value to explain, such as `module.net.local.zones`.
    pub explain: Option<&'a str>,
}
