//! Downloads, credentials and the shared cache for tfwave.

mod archive;
mod cache;
mod digest;
mod environment;
mod error;
mod git;
pub mod http;
mod logins;
mod memo;
pub mod module;
mod process;
mod provider;
mod services;
mod settings;
mod side_by_side;
mod tool;
pub mod version;

use std::sync::{Arc, OnceLock};

use cache::Cache;
pub use environment::Environment;
pub use error::{Error, Result};
pub use git::WorkTree;
pub use memo::Memo;
use module::{Buckets, Mirrors};
pub use provider::{Install, InstalledProvider, Locked, ProviderRequest, platform};
use settings::Settings;
pub use side_by_side::{Turnstile, side_by_side};
pub use tool::Tool;

/// Gets modules and providers. A run has one, which its threads share; its methods block.
pub struct Fetcher {
    environment: Environment,
    cache: Cache,
    mirrors: Mirrors,
    offline: bool,
    tool: Tool,
    /// The same for OpenTofu, whose settings may name other mirrors and tokens.
    tofu: OnceLock<Box<Fetcher>>,
    settings: OnceLock<Result<Settings>>,
    agent: OnceLock<Result<ureq::Agent>>,
    logins: OnceLock<Result<logins::Logins>>,
    git: Arc<git::Known>,
    hosts: services::Hosts,
    modules: module::Known,
    buckets: Option<Arc<dyn Buckets>>,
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
            tool: Tool::Terraform,
            tofu: OnceLock::new(),
            settings: OnceLock::new(),
            agent: OnceLock::new(),
            logins: OnceLock::new(),
            git: Arc::default(),
            hosts: services::Hosts::default(),
            modules: module::Known::default(),
            buckets: None,
            plugins: provider::Plugins::default(),
        }
    }

    /// Lets it fetch `s3::` and `gcs::` sources.
    pub fn with_buckets(self, buckets: impl Buckets + 'static) -> Self {
        Self { buckets: Some(Arc::new(buckets)), ..self }
    }

    /// The fetcher for the roots of `tool`. A new one is for Terraform's.
    pub fn of(&self, tool: Tool) -> &Self {
        if tool == self.tool {
            return self;
        }
        self.tofu.get_or_init(|| {
            let fresh = Self::new(self.environment.clone(), self.mirrors.clone(), self.offline);
            Box::new(Self { tool, git: Arc::clone(&self.git), buckets: self.buckets.clone(), ..fresh })
        })
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    fn settings(&self) -> Result<&Settings> {
        self.settings.get_or_init(|| Settings::read(&self.environment, self.tool)).as_ref().map_err(Error::clone)
    }

    fn require_online(&self, address: &str) -> Result<()> {
        if self.offline { Err(not_cached(address)) } else { Ok(()) }
    }
}

fn not_cached(address: &str) -> Error {
    let address = module::source::without_secrets(address);
    Error::new(format!("It is not in the cache, and --offline forbids fetching it from {address}."))
}
