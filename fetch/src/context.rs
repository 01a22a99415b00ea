//! What every part of a fetcher works with.

use std::sync::OnceLock;

use crate::cache::Cache;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::source::without_secrets;
use crate::tool::Tool;

pub(crate) struct Context {
    pub environment: Environment,
    pub cache: Cache,
    /// Whether no module or provider may be downloaded.
    pub offline: bool,
    pub tool: Tool,
    settings: OnceLock<Result<Settings>>,
}

impl Context {
    pub fn new(environment: Environment, tool: Tool, offline: bool) -> Self {
        Self { cache: Cache(environment.cache_folder()), environment, offline, tool, settings: OnceLock::new() }
    }

    pub fn settings(&self) -> Result<&Settings> {
        self.settings.get_or_init(|| Settings::read(&self.environment, self.tool)).as_ref().map_err(Error::clone)
    }

    pub fn require_online(&self, address: &str) -> Result<()> {
        if self.offline { Err(not_cached(address)) } else { Ok(()) }
    }
}

pub(crate) fn not_cached(address: &str) -> Error {
    let address = without_secrets(address);
    Error::new(format!("It is not in the cache, and --offline forbids fetching it from {address}."))
}
