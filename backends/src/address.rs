//! Where a state is kept, worked out with no credentials and no request.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfwave_core::value::Value;
use tfwave_fetch::Environment;

use crate::access::RootEnv;
use crate::arguments::Arguments;
use crate::backend::{Kind, Parts, Workspace, azurerm, cloud, gcs, http, local, s3};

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

    fn parts(&self) -> [Option<&str>; 4] {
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
    real_paths: local::RealPaths,
    aws_files: s3::SharedFiles,
}

impl Locator {
    pub fn new(environment: Environment) -> Self {
        Self { environment: Arc::new(environment), real_paths: Default::default(), aws_files: Default::default() }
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
        let Ok(kind) = Kind::of(backend) else {
            return StateAddress { backend: Some(backend.to_owned()), ..StateAddress::default() };
        };
        let arguments = Arguments::partial(backend, config);
        let workspace = Workspace::new(workspace);
        let env = || self.env(folder, overrides);
        let mut file = None;
        let parts = match kind {
            Kind::Local => {
                file = local::path(arguments, workspace, folder).ok();
                local::parts(file.as_deref().and_then(|path| self.real_paths.get(path)))
            }
            Kind::S3 => s3::parts(arguments, workspace, &env(), &self.aws_files),
            Kind::Gcs => gcs::parts(arguments, workspace, &env()),
            Kind::Azure => azurerm::parts(arguments, workspace, &env()),
            Kind::Http => http::parts(arguments, &env()),
            Kind::Cloud | Kind::Remote => cloud::parts(kind, arguments, workspace, &env()),
        };
        let Parts { server, container, name, shown } = parts;
        // Whatever supplies a missing bucket may well name its server too.
        let server = server.filter(|_| container.is_some());
        let backend = Some(if kind == Kind::Remote { "cloud" } else { backend }.to_owned());
        StateAddress { backend, server, container, name, file, shown }
    }

    pub(crate) fn env(&self, folder: &Path, overrides: &[(String, String)]) -> RootEnv {
        RootEnv::new(&self.environment, folder, overrides)
    }
}
