//! Fetches the states that a cohort's `terraform_remote_state` blocks read in one wave, side by side.
//!
//! Each block is put off for a wave, in which it says what it will read. The first to come back fetches all of those
//! states into the run's store, where the rest then find them.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tfwave_backends::RootStates;
use tfwave_core::address::InstanceAddress;
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::EvalError;
use tfwave_core::host::{Cascade, RemoteStates};
use tfwave_core::value::{Type, Value, json};
use tfwave_fetch::side_by_side;
use tfwave_loader::Root;

/// A root's name and workspace.
type RootName = (String, String);

fn name_of(root: &Root) -> RootName {
    (root.name.clone(), root.workspace.clone())
}

/// The reads of one cohort.
#[derive(Default)]
pub struct Gathering<'s> {
    postponed: Mutex<Postponed<'s>>,
    /// The store forgets an error that may pass, but a read must not have all its tries twice. Locked while fetching.
    errors: Mutex<HashMap<Read, EvalError>>,
}

#[derive(Default)]
struct Postponed<'s> {
    readers: HashSet<(RootName, String)>,
    unfetched: Vec<(Read, RootStates<'s>)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Read {
    root: RootName,
    backend: String,
    /// JSON, with its type.
    config: String,
    workspace: String,
}

impl Read {
    fn new<'a>(root: &Root, arena: &Arena<'a>, backend: &str, config: Value<'a>, workspace: &str) -> Self {
        let mut text = Vec::new();
        json::write_typed(&mut text, arena, if config.is_null() { Value::EMPTY_OBJECT } else { config }, &Type::Any);
        Self {
            root: name_of(root),
            backend: backend.to_owned(),
            config: String::from_utf8_lossy(&text).into_owned(),
            workspace: workspace.to_owned(),
        }
    }

    fn fetch(&self, states: &RootStates<'_>) -> Option<EvalError> {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let config = json::decode(&arena, &self.config, &Type::Any).ok()?;
        states.outputs(&arena, &self.backend, config, &self.workspace).err()
    }
}

impl Gathering<'_> {
    /// Fetches what has been put off, and gives the errors so far.
    fn fetch(&self) -> MutexGuard<'_, HashMap<Read, EvalError>> {
        let mut errors = lock(&self.errors);
        let unfetched = std::mem::take(&mut lock(&self.postponed).unfetched);
        let met = side_by_side(&unfetched, |(read, states)| read.fetch(states));
        errors.extend(unfetched.into_iter().zip(met).filter_map(|((read, _), error)| Some((read, error?))));
        errors
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What one root's `terraform_remote_state` blocks read.
#[derive(Clone, Copy)]
pub struct GatheredStates<'s> {
    pub root: &'s Root,
    pub stored: RootStates<'s>,
    pub gathering: &'s Gathering<'s>,
    pub cascade: Option<&'s dyn Cascade>,
}

impl RemoteStates for GatheredStates<'_> {
    fn postpones<'a>(
        &self,
        arena: &Arena<'a>,
        reader: InstanceAddress<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> bool {
        if backend == "local" {
            return false;
        }
        let mut postponed = lock(&self.gathering.postponed);
        let is_new = postponed.readers.insert((name_of(self.root), reader.to_string()));
        if is_new {
            postponed
                .unfetched
                .push((Read::new(self.root, arena, backend, config, workspace), self.stored.for_reader(reader)));
        }
        is_new
    }

    fn outputs_for<'a>(
        &self,
        arena: &Arena<'a>,
        reader: InstanceAddress<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError> {
        Self { stored: self.stored.for_reader(reader), ..*self }.outputs(arena, backend, config, workspace)
    }

    fn outputs<'a>(
        &self,
        arena: &Arena<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError> {
        if backend != "local"
            && let Some(error) = self.gathering.fetch().get(&Read::new(self.root, arena, backend, config, workspace))
        {
            return Err(error.clone());
        }
        self.stored.outputs(arena, backend, config, workspace)
    }

    fn cascade(&self) -> Option<&dyn Cascade> {
        self.cascade
    }
}
