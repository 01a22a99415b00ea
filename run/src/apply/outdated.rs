//! The outputs that one round of `apply` has changed, as they were when its plans read them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tfwave_backends::Encryption;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::EvalError;
use tfwave_core::state::State;
use tfwave_core::value::{Type, Value, json};
use tfwave_loader::{Dependencies, Root};

use crate::sweep::UnitOutputs;

/// By real folder, the name of each root whose outputs have changed, and those outputs as JSON with their types.
#[derive(Default)]
pub struct FormerOutputs(Mutex<BTreeMap<PathBuf, (String, String)>>);

impl FormerOutputs {
    pub fn note<'a>(&self, arena: &Arena<'a>, root: &Root, former: State<'a>) {
        let mut outputs: Vec<_> = former.outputs.iter().map(|output| (output.name, output.value)).collect();
        let mut text = Vec::new();
        json::write_typed(&mut text, arena, arena.object_from(&mut outputs), &Type::Any);
        self.roots().insert(real_folder(root), (root.name.clone(), String::from_utf8_lossy(&text).into_owned()));
    }

    pub fn is_empty(&self) -> bool {
        self.roots().is_empty()
    }

    fn roots(&self) -> MutexGuard<'_, BTreeMap<PathBuf, (String, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn real_folder(root: &Root) -> PathBuf {
    root.folder.canonicalize().unwrap_or_else(|_| root.folder.clone())
}

/// What a Terragrunt unit's `dependency` blocks gave when it was planned.
pub struct AsPlanned<'s> {
    former: &'s FormerOutputs,
    stored: UnitOutputs<'s>,
    changed: Mutex<BTreeSet<String>>,
}

impl<'s> AsPlanned<'s> {
    pub fn new(former: &'s FormerOutputs, stored: UnitOutputs<'s>) -> Self {
        Self { former, stored, changed: Mutex::default() }
    }

    /// The units that were asked for, and whose outputs have changed.
    pub fn changed(&self) -> Vec<String> {
        self.changed.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

impl Dependencies for AsPlanned<'_> {
    fn planned<'a>(&'a self, _: &Arena<'a>, _: &Path) -> Result<Option<Value<'a>>, EvalError> {
        Ok(None)
    }

    fn stored<'a>(
        &self,
        arena: &Arena<'a>,
        unit: &Root,
        backend: &str,
        config: Value<'a>,
        encryption: Option<&Encryption>,
    ) -> Result<Option<Value<'a>>, EvalError> {
        let Some((name, outputs)) = self.former.roots().get(&real_folder(unit)).cloned() else {
            return self.stored.stored(arena, unit, backend, config, encryption);
        };
        self.changed.lock().unwrap_or_else(PoisonError::into_inner).insert(name);
        json::decode(arena, &outputs, &Type::Any).map(Some)
    }
}
