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
mod process;
mod provider;
mod services;
mod settings;
pub mod version;

use std::sync::OnceLock;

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
    git: git::Known,
    hosts: services::Hosts,
    modules: module::Known,
    plugins: provider::Plugins,
}

impl Fetcher {
    /// Reads nothing yet. When `offline`, it downloads no module or provider.
    pub fn new(environment: Environment, mirrors: Mirrors, offline: bool) -> Self {
        Self {
            cache: Cache(environment.cache_folder()),
            environment,
            mirrors,
            offline,
            settings: OnceLock::new(),
            agent: OnceLock::new(),
            git: git::Known::default(),
            hosts: services::Hosts::default(),
            modules: module::Known::default(),
            plugins: provider::Plugins::default(),
        }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    fn settings(&self) -> Result<&Settings> {
        self.settings.get_or_init(|| Settings::read(&self.environment)).as_ref().map_err(Error::clone)
    }

    fn require_online(&self, address: &str) -> Result<()> {
        if self.offline { Err(not_cached(address)) } else { Ok(()) }
    }
}

fn not_cached(address: &str) -> Error {
    let address = module::source::without_secrets(address);
    Error::new(format!("It is not in the cache, and --offline forbids fetching it from {address}."))
}
