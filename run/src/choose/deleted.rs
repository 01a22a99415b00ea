//! Deleted roots whose objects are left with nothing to manage them.

use rayon::prelude::*;
use tfwave_backends::{StateAddress, Store};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::{Inputs, Repository, Root};

use crate::links::{DeletedRoot, are_owned};
use crate::sweep::managed_objects;
use crate::wording::Count;

/// Those of `deleted` whose state holds objects and belongs to no other root, each with its error.
///
/// `found` are the roots that the run found, in the `workspace` that the command line chooses.
pub fn abandoned(
    repository: &Repository,
    inputs: Inputs,
    workspace: Option<&str>,
    found: &[Root],
    deleted: &[DeletedRoot],
) -> Vec<Root> {
    let store = Store::new(repository.fetcher(inputs.offline));
    let findings = deleted.par_iter().filter_map(|it| Some((&it.root, examine(repository, &store, it)?)));
    let (roots, (states, details)): (Vec<&Root>, (Vec<StateAddress>, Vec<String>)) = findings.unzip();
    let are_owned = are_owned(repository, inputs, workspace, found, &states);
    let abandoned = roots.into_iter().zip(details).zip(are_owned).filter(|(_, is_owned)| !is_owned);
    abandoned.map(|((root, detail), _)| root.clone().failing(Diagnostic::error(Code::RootWasDeleted, detail))).collect()
}

/// The root's state and what to say of it, unless it is known to hold no object.
fn examine(repository: &Repository, store: &Store, deleted: &DeletedRoot) -> Option<(StateAddress, String)> {
    let gone = format!("{} is no longer in the repository", deleted.root.label());
    let Some(backend) = &deleted.backend else {
        let detail = format!("{gone}, and tfwave cannot tell where its state is. Its objects may still exist.");
        return Some((StateAddress::default(), detail));
    };
    let arenas = repository.arenas();
    let (address, stored) = backend.read(repository, store, &arenas.lend(), &deleted.root);
    let detail = match stored {
        Ok(state) => format!(
            "{gone}, but its state at {} still has {}. Restore the root and destroy them first, or give its state \
             to another root.",
            deleted.show_state(repository, &address),
            Count(state.map(managed_objects).filter(|&objects| objects > 0)?, "object"),
        ),
        Err(error) => format!("{gone}, and its state may still have objects. {}", Diagnostic::from(error).detail),
    };
    Some((address, detail))
}
