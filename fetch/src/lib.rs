//! Downloads, credentials and the shared cache for tfwave.

mod archive;
mod cache;
mod digest;
mod environment;
mod error;
mod git;
pub mod http;
mod memo;
pub mod module;
mod provider;
mod services;
mod settings;
pub mod version;

use std::sync::{Arc, OnceLock};

use cache::Cache;
pub use environment::Environment;
pub use error::{Error, Result};
pub use git::WorkTree;
pub use memo::Memo;
use module::Mirrors;
pub use provider::{Install, InstalledProvider, Locked, ProviderRequest, platform};
use settings::Settings;

/// Gets modules and providers. A run has one, which its threads share; its methods block.
pub struct Fetcher {
    environment: Environment,
    cache: Cache,
    mirrors: Mirrors,
    offline: bool,
    settings: OnceLock<Result<Settings>>,
    agent: OnceLock<Result<ureq::Agent>>,
    refs: git::KnownRefs,
    hosts: services::Hosts,
    module_releases: Memo<String, Result<Arc<[module::Release]>>>,
    plugins: provider::Plugins,
}

impl Fetcher {
    /// Reads nothing yet. When `offline`, it downloads no module or provider.
    pub fn new(environment: Environment, mirrors: Mirrors, offline: bool) -> Self {
        let cache = Cache(environment.cache_folder());
        let (settings, agent, refs, hosts, module_releases, plugins) = Default::default();
        Self { environment, cache, mirrors, offline, settings, agent, refs, hosts, module_releases, plugins }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    fn settings(&self) -> Result<&Settings> {
        self.settings.get_or_init(|| Settings::read(&self.environment)).as_ref().map_err(Error::clone)
    }

    fn require_online(&self, address: &str) -> Result<()> {
        if self.offline {
            let address = module::source::without_secrets(address);
            return Err(Error::new(format!(
                "It is not in the cache, and --offline forbids fetching it from {address}."
            )));
        }
        Ok(())
    }
}
