//! The workspaces that a backend has.

use tfwave_core::arena::Arenas;
use tfwave_core::value::Value;

use crate::backend::{BackendType, DEFAULT_WORKSPACE};
use crate::error::{Error, ErrorKind};
use crate::format;
use crate::store::RootStates;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workspaces {
    /// All but `default`, sorted.
    pub named: Vec<String>,
    pub default_has_state: bool,
}

impl RootStates<'_> {
    /// What `terraform workspace list` would show. Unlike there, a listing that is denied is an error.
    pub fn workspaces(&self, backend: &str, config: Value<'_>) -> Result<Workspaces, Error> {
        let list = BackendType::named(backend)?.workspaces;
        // A mistake in the arguments is no failure of the listing.
        self.config(backend, config, DEFAULT_WORKSPACE)?;
        let listed = self.reading(self.retries(backend, config)?, |timed| {
            list(&timed.config(backend, config, DEFAULT_WORKSPACE)?, self.fetcher())
        });
        let mut named = listed.map_err(|error| error.at(&"the list of workspaces"))?;
        named.retain(|name| !name.is_empty() && name != DEFAULT_WORKSPACE);
        named.sort_unstable();
        named.dedup();
        let default_has_state = backend != "cloud" && self.default_has_state(backend, config)?;
        Ok(Workspaces { named, default_has_state })
    }

    fn default_has_state(&self, backend: &str, config: Value<'_>) -> Result<bool, Error> {
        let found = self.with_location(backend, config, DEFAULT_WORKSPACE, |location| {
            // In some backends `terraform init` leaves an empty state, even if only other workspaces are ever used.
            Ok(location.fetch()?.is_some_and(|bytes| !(location.is_created_on_reading() && is_blank(&bytes))))
        });
        match found {
            Err(error) if error.kind() == ErrorKind::Workspace => Ok(false),
            found => found,
        }
    }
}

fn is_blank(state: &[u8]) -> bool {
    let arenas = Arenas::default();
    format::decode(&arenas.lend(), state).is_ok_and(|(state, _)| state.objects.is_empty() && state.outputs.is_empty())
}
