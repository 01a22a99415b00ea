//! Reading a root's own state, and telling a new root from one whose state was left behind.

use tfwave_backends::RootStates;
use tfwave_core::address::Mode;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::state::State;
use tfwave_core::value::Value;
use tfwave_loader::{Loaded, Repository};

use super::LOCAL_BACKEND;
use crate::links::{KeptBackend, show_state};
use crate::wording::Count;

/// What was found where a root's backend keeps its state.
pub struct OwnState<'a> {
    /// For people.
    pub location: String,
    pub stored: Option<State<'a>>,
    /// How to read it again, with no secret. Only for a sweep that may become a baseline.
    pub backend: Option<KeptBackend>,
}

pub(super) struct StateReader<'r, 'a> {
    pub repository: &'r Repository,
    pub states: &'r RootStates<'r>,
    pub arena: &'r Arena<'a>,
    pub workspace: &'r str,
}

impl<'a> StateReader<'_, 'a> {
    pub fn read(&self, loaded: &Loaded<'a>, keeps_backend: bool) -> Result<OwnState<'a>, Box<Diagnostic>> {
        let (kind, settings) = loaded.backend.unwrap_or(LOCAL_BACKEND);
        let stored = self.states.read(self.arena, kind, settings, self.workspace).map_err(Diagnostic::from)?;
        let address = self.states.address(kind, settings, self.workspace);
        let location = show_state(self.repository, &address);
        if stored.is_none_or(|state| managed_objects(state) == 0) {
            loaded.former_backends.iter().try_for_each(|&former| self.check_moved(former, &location))?;
        }
        let keep = || KeptBackend::new(self.repository, self.arena, (kind, settings), self.workspace, &address);
        Ok(OwnState { location, stored, backend: keeps_backend.then(|| keep().without_secrets()) })
    }

    /// A plan from nothing would create a second copy of each object that the former backend still has.
    fn check_moved(&self, (kind, settings): (&str, Value<'a>), location: &str) -> Result<(), Box<Diagnostic>> {
        let finding = match self.states.read(self.arena, kind, settings, self.workspace) {
            Ok(state) => match state.map_or(0, managed_objects) {
                0 => return Ok(()),
                objects => format!("has {}.", Count(objects, "object")),
            },
            Err(error) => format!("cannot be read. {}", Diagnostic::from(error).detail),
        };
        let former = show_state(self.repository, &self.states.address(kind, settings, self.workspace));
        let detail = format!(
            "There are no objects at {location}, but the state that this root had before, at {former}, {finding} Move \
             it with `terraform init -migrate-state`. If it no longer belongs to this root, take the local state file \
             or .terraform out of the root's folder."
        );
        Err(Diagnostic::error(Code::StateHasNotBeenMoved, detail).into())
    }
}

/// For a root that fails because its workspace is `default`, which nobody chose.
pub(super) fn ask_for_workspace(states: &RootStates<'_>, (kind, settings): (&str, Value<'_>)) -> Diagnostic {
    let existing = match states.workspaces(kind, settings) {
        Ok(listed) if listed.named.is_empty() => "Its backend has no other workspace yet.".to_owned(),
        Ok(listed) => format!("Its backend has {}.", listed.named.join(", ")),
        Err(error) => format!("Its backend's workspaces cannot be listed. {}", Diagnostic::from(error).detail),
    };
    let detail = format!(
        "This root fails because terraform.workspace is \"default\". Choose a workspace with --workspace, or with \
         `workspaces` in tfwave.toml. {existing}"
    );
    Diagnostic::error(Code::NoWorkspaceWasChosen, detail)
}

pub fn managed_objects(state: State<'_>) -> usize {
    state.objects.iter().filter(|object| object.address.resource.mode == Mode::Managed).count()
}
