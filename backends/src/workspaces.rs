//! The workspaces that a backend has.

use tfwave_core::arena::Arenas;
use tfwave_core::value::Value;

use crate::backend::{DEFAULT_WORKSPACE, Kind, azurerm, cloud, gcs, local, s3};
use crate::error::{Error, ErrorKind};
use crate::{RootStates, format};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workspaces {
    /// All but `default`, sorted.
    pub named: Vec<String>,
    pub default_has_state: bool,
}

impl RootStates<'_> {
    /// What `terraform workspace list` would show. Unlike there, a listing that is denied is an error.
    pub fn workspaces(&self, backend: &str, config: Value<'_>) -> Result<Workspaces, Error> {
        let kind = Kind::of(backend)?;
        let arguments = self.arguments(backend, config)?;
        let backends = self.backends();
        let listed = self.reading(self.retries(backend, config)?, |timed| match kind {
            Kind::Local => local::workspaces(arguments, self.folder()),
            Kind::S3 => s3::workspaces(backends, arguments, timed.env()),
            Kind::Gcs => gcs::workspaces(backends, arguments, timed.env()),
            Kind::Azure => azurerm::workspaces(backends, arguments, timed.env()),
            Kind::Http => Ok(Vec::new()),
            Kind::Cloud | Kind::Remote => cloud::workspaces(backends, self.fetcher(), kind, arguments, &timed.env()),
        });
        let mut named = listed.map_err(|error| error.at(&"the list of workspaces"))?;
        named.retain(|name| !name.is_empty() && name != DEFAULT_WORKSPACE);
        named.sort_unstable();
        named.dedup();
        let default_has_state = kind != Kind::Cloud && self.default_has_state(backend, config)?;
        Ok(Workspaces { named, default_has_state })
    }

    fn default_has_state(&self, backend: &str, config: Value<'_>) -> Result<bool, Error> {
        let found = self.with_retries(backend, config, DEFAULT_WORKSPACE, |location| {
            // In some backends `terraform init` leaves an empty state, even if only other workspaces are ever used.
            Ok(location.fetch()?.is_some_and(|bytes| !(location.is_created_on_reading() && is_blank(&bytes))))
        });
        match found {
            Err(error) if error.kind() == ErrorKind::Workspace => Ok(false),
            found => Ok(found?.is_some_and(|(_, has_state)| has_state)),
        }
    }
}

fn is_blank(state: &[u8]) -> bool {
    let arenas = Arenas::default();
    format::decode(&arenas.lend(), state).is_ok_and(|(state, _)| state.objects.is_empty() && state.outputs.is_empty())
}
