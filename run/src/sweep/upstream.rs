//! Where a root gets the outputs of others: their stored states or, in a cascade, their plans.

use std::path::Path;
use std::time::Duration;

use tfwave_backends::{Encryption, RootStates, Store};
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::EvalError;
use tfwave_core::host::{self, RemoteStates};
use tfwave_core::value::Value;
use tfwave_loader::{Dependencies, Root};

use super::cascade::Reader;

/// What one Terragrunt unit's `dependency` blocks read.
#[derive(Clone, Copy)]
pub struct UnitOutputs<'s> {
    pub command: &'static str,
    pub running: Option<&'static str>,
    pub store: &'s Store,
    pub time_limit: Option<Duration>,
    pub reader: Option<Reader<'s>>,
}

impl<'s> UnitOutputs<'s> {
    /// For a unit that is only looked at: it runs no hook, and reads no other unit's plan.
    pub fn as_stored(store: &'s Store, time_limit: Option<Duration>) -> Self {
        Self { command: "plan", running: None, store, time_limit, reader: None }
    }
}

impl Dependencies for UnitOutputs<'_> {
    fn command(&self) -> &'static str {
        self.command
    }

    fn running(&self) -> Option<&'static str> {
        self.running
    }

    fn planned<'a>(&'a self, arena: &Arena<'a>, folder: &Path) -> Result<Option<Value<'a>>, EvalError> {
        self.reader.map_or(Ok(None), |reader| reader.unit_outputs(arena, folder))
    }

    fn stored<'a>(
        &self,
        arena: &Arena<'a>,
        unit: &Root,
        backend: &str,
        config: Value<'a>,
        encryption: Option<&Encryption>,
    ) -> Result<Option<Value<'a>>, EvalError> {
        let states = self.store.root(&unit.folder, &unit.env).with_encryption(encryption).within(self.time_limit);
        let workspace = states.workspace(backend, config);
        states.outputs(arena, backend, config, workspace.as_ref().unwrap_or(&unit.workspace))
    }
}

/// What one root's `terraform_remote_state` blocks read in a cascade.
#[derive(Clone, Copy)]
pub struct CascadingStates<'s> {
    pub stored: RootStates<'s>,
    pub reader: Reader<'s>,
}

impl host::Cascade for CascadingStates<'_> {
    fn exported_as(&self) -> Option<&str> {
        self.reader.exported_as()
    }

    fn planned<'a>(
        &'a self,
        arena: &Arena<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError> {
        self.reader.state_outputs(arena, &self.stored.address(backend, config, workspace))
    }
}
