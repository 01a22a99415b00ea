//! Which state each root owns, and the roots that would overwrite each other's.

use std::collections::BTreeMap;
use std::path::Path;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use tfwave_backends::StateAddress;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::{Cohort, Dependencies, Inputs, Loader, Repository, Root, some_of};

use super::Graph;

/// So many roots share their arenas, and the Terragrunt files that they include.
const ROOTS_AT_ONCE: usize = 32;

/// What comparing the places of some roots' states has shown.
#[derive(Default)]
pub struct SharedStates {
    /// For each root that keeps its state in the same place as another does, by name and workspace.
    errors: BTreeMap<String, BTreeMap<String, String>>,
    /// The names of the roots whose states are not local.
    on_servers: HashSet<String>,
}

impl SharedStates {
    /// Uses the current rayon pool. Without `dependencies`, a unit whose backend needs them is not compared.
    pub fn among(loader: &Loader<'_>, roots: &[Root], dependencies: Option<&dyn Dependencies>) -> Self {
        if roots.len() < 2 {
            return Self::default();
        }
        Self::of(loader.repository(), roots, &states_of(loader, roots, dependencies))
    }

    /// `states` has the place of the state of each of `roots`.
    fn of(repository: &Repository, roots: &[Root], states: &[StateAddress]) -> Self {
        let mut shared = Self::default();
        let mut owners: HashMap<&StateAddress, Vec<&Root>> = HashMap::new();
        for (state, root) in states.iter().zip(roots).filter(|(state, _)| state.is_known()) {
            owners.entry(state).or_default().push(root);
        }
        let on_servers = states.iter().zip(roots).filter(|(state, _)| state.is_on_server());
        shared.on_servers = on_servers.map(|(_, root)| root.name.clone()).collect();
        for (state, owners) in owners.into_iter().filter(|(_, owners)| owners.len() > 1) {
            let names: Vec<_> = owners.iter().map(|root| root.label()).collect();
            let detail = format!(
                "These roots keep their state in one place, {}: {}. Each would destroy or lose the objects of the \
                 others. Give each a state of its own, or leave out those that are not meant to be applied.",
                show_state(repository, state),
                some_of(&names).unwrap_or_default()
            );
            for root in owners {
                shared.errors.entry(root.name.clone()).or_default().insert(root.workspace.clone(), detail.clone());
            }
        }
        shared
    }

    pub fn is_on_server(&self, root: &Root) -> bool {
        self.on_servers.contains(&root.name)
    }

    pub fn error_of(&self, root: &Root) -> Option<Diagnostic> {
        Some(Diagnostic::error(Code::RootsShareState, self.errors.get(&root.name)?.get(&root.workspace)?))
    }
}

impl Graph<'_> {
    /// Compares the states of `roots`, with no second look at those that the graph has. Uses the current rayon pool.
    pub fn shared_states(&self, inputs: Inputs, roots: &[Root]) -> SharedStates {
        let surveyed: HashMap<_, _> = self
            .roots
            .iter()
            .zip(&self.surveys)
            .map(|(root, survey)| ((&root.name, &root.workspace), &survey.state))
            .collect();
        let state = |root: &Root| surveyed.get(&(&root.name, &root.workspace)).map(|&state| state.clone());
        let others: Vec<_> = roots.iter().filter(|root| state(root).is_none()).cloned().collect();
        let arenas = self.repository.arenas();
        let mut others = states_of(&Loader::new(&arenas, self.repository, inputs), &others, None).into_iter();
        let states: Vec<_> = roots.iter().filter_map(|root| state(root).or_else(|| others.next())).collect();
        SharedStates::of(self.repository, roots, &states)
    }
}

/// Where `root` keeps its state, as far as its backend alone can tell.
pub(super) fn state_of<'a>(
    loader: &'a Loader<'_>,
    cohort: &Cohort<'a>,
    root: &'a Root,
    dependencies: Option<&'a dyn Dependencies>,
) -> StateAddress {
    loader.own_backend(cohort, root, dependencies).map(|own| own.address(loader.repository(), root)).unwrap_or_default()
}

/// Where each of `roots` keeps its state, as far as that can be told. Uses the current rayon pool.
pub(super) fn states_of(
    loader: &Loader<'_>,
    roots: &[Root],
    dependencies: Option<&dyn Dependencies>,
) -> Vec<StateAddress> {
    let locate = |roots: &[Root]| {
        let arenas = loader.repository().arenas();
        let cohort = Cohort::new(&arenas);
        roots.iter().map(|root| state_of(loader, &cohort, root, dependencies)).collect::<Vec<_>>()
    };
    roots.par_chunks(ROOTS_AT_ONCE).flat_map_iter(locate).collect()
}

/// For people. A local state is named from the current folder.
pub fn show_state(repository: &Repository, state: &StateAddress) -> String {
    match state.file().and(state.name()) {
        Some(real_path) => repository.name_of(Path::new(real_path)),
        None => state.to_string(),
    }
}
