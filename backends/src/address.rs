//! Where a state is kept, worked out with no credentials and no request.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfwave_core::value::Value;
use tfwave_fetch::Environment;

use crate::access::RootEnv;
use crate::arguments::Arguments;
use crate::backend::{BackendType, Config, Parts, Shared, Workspace};

/// Where a state is kept. Any part may be unknown, or left for `terraform init` to supply. The default has no known part.
///
/// Addresses that are [known](Self::is_known) are equal if they name one state, however each was spelt.
/// It displays without secrets, and with `?` for what is not known.
#[derive(Clone, Default)]
pub struct StateAddress {
    backend: Option<String>,
    server: Option<String>,
    container: Option<String>,
    name: Option<String>,
    file: Option<PathBuf>,
    shown: Option<String>,
}

impl StateAddress {
    /// Whether every part is known.
    pub fn is_known(&self) -> bool {
        self.parts().iter().all(Option::is_some)
    }

    /// Whether nothing is known that could tell it from another state in such a backend.
    pub fn is_blank(&self) -> bool {
        self.container.is_none() && self.name.is_none()
    }

    /// False only if the two are known to differ.
    pub fn may_be(&self, other: &Self) -> bool {
        let mut pairs = self.parts().into_iter().zip(other.parts());
        pairs.all(|(own, other)| own.zip(other).is_none_or(|(own, other)| own == other))
    }

    /// The part that best tells states apart, to index them by. It is not for people, since it may hold a secret.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// A local state's path as it is written, through any links.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Whether it is known to be in any backend but `local`.
    pub fn is_on_server(&self) -> bool {
        self.backend.as_deref().is_some_and(|backend| backend != "local")
    }

    /// All that tells it from other addresses. It is not for people, since it may hold a secret.
    pub fn parts(&self) -> [Option<&str>; 4] {
        [&self.backend, &self.server, &self.container, &self.name].map(Option::as_deref)
    }
}

impl PartialEq for StateAddress {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for StateAddress {}

impl Hash for StateAddress {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl fmt::Display for StateAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.shown, &self.backend) {
            (Some(shown), _) => f.write_str(shown),
            (None, Some(backend)) => write!(f, "an unknown place in the backend {backend}"),
            (None, None) => f.write_str("an unknown place"),
        }
    }
}

impl fmt::Debug for StateAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Works out addresses. It looks once at each folder and at AWS's shared files, however many roots ask.
pub struct Locator {
    environment: Arc<Environment>,
    shared: Shared,
}

impl Locator {
    pub fn new(environment: Environment) -> Self {
        Self { environment: Arc::new(environment), shared: Shared::default() }
    }

    /// The state that a root in `folder` means, whose `overrides` outrank the process's environment.
    ///
    /// `config` is an object of settings. It, any of them, and the workspace (as `None`) may be unknown.
    pub fn address(
        &self,
        folder: &Path,
        overrides: &[(String, String)],
        backend: &str,
        config: Value<'_>,
        workspace: Option<&str>,
    ) -> StateAddress {
        let Ok(backend_type) = BackendType::named(backend) else {
            return StateAddress { backend: Some(backend.to_owned()), ..StateAddress::default() };
        };
        let arguments = Arguments::partial(backend, config);
        let workspace = Workspace::new(workspace);
        let env = self.env(folder, overrides);
        let config = Config { backend, arguments, workspace, env, shared: &self.shared };
        let Parts { server, container, name, shown, file } = (backend_type.address)(&config);
        // Whatever supplies a missing bucket may well name its server too.
        let server = server.filter(|_| container.is_some());
        let backend = backend_type.names.first().map(|&name| name.to_owned());
        StateAddress { backend, server, container, name, file, shown }
    }

    pub(crate) fn env(&self, folder: &Path, overrides: &[(String, String)]) -> RootEnv {
        RootEnv::new(&self.environment, folder, overrides)
    }
}
