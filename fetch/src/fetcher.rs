//! The crate's front door.

use std::sync::{Arc, OnceLock};

use url::Url;

use crate::context::Context;
use crate::download::Downloader;
use crate::environment::Environment;
use crate::error::Result;
use crate::git::Repositories;
use crate::module::{Buckets, Fetched, Mirrors, Modules};
use crate::provider::{Install, InstalledProvider, ProviderRequest, Providers};
use crate::services::Hosts;
use crate::source::Source;
use crate::tool::Tool;
use crate::version::Constraints;

/// Gets modules and providers. A run has one, which its threads share; its methods block.
pub struct Fetcher {
    context: Arc<Context>,
    hosts: Arc<Hosts>,
    modules: Modules,
    providers: Providers,
    /// The same for OpenTofu, whose settings may name other mirrors and tokens.
    tofu: OnceLock<Box<Fetcher>>,
}

impl Fetcher {
    /// Reads nothing yet. When `offline`, it downloads no module or provider.
    pub fn new(environment: Environment, mirrors: Mirrors, offline: bool) -> Self {
        let context = Arc::new(Context::new(environment, Tool::Terraform, offline));
        let git = Arc::new(Repositories::new(Arc::clone(&context)));
        Self::assemble(context, git, mirrors)
    }

    fn assemble(context: Arc<Context>, git: Arc<Repositories>, mirrors: Mirrors) -> Self {
        let downloader = Arc::new(Downloader::new(Arc::clone(&context)));
        let hosts = Arc::new(Hosts::new(Arc::clone(&context), Arc::clone(&downloader)));
        let modules = Modules::new(Arc::clone(&context), Arc::clone(&downloader), Arc::clone(&hosts), git, mirrors);
        let providers = Providers::new(Arc::clone(&context), downloader, Arc::clone(&hosts));
        Self { context, hosts, modules, providers, tofu: OnceLock::new() }
    }

    /// Lets it fetch `s3::` and `gcs::` sources.
    pub fn with_buckets(mut self, buckets: impl Buckets + 'static) -> Self {
        self.modules.buckets = Some(Arc::new(buckets));
        self
    }

    /// The fetcher for the roots of `tool`. A new one is for Terraform's.
    pub fn of(&self, tool: Tool) -> &Self {
        if tool == self.context.tool {
            return self;
        }
        self.tofu.get_or_init(|| {
            let context = Arc::new(Context::new(self.context.environment.clone(), tool, self.context.offline));
            let mut fetcher = Self::assemble(context, Arc::clone(&self.modules.git), self.modules.mirrors.clone());
            fetcher.modules.buckets = self.modules.buckets.clone();
            Box::new(fetcher)
        })
    }

    pub fn environment(&self) -> &Environment {
        &self.context.environment
    }

    /// What `source` holds today or, offline, what it held when last fetched. `constraints` are for a registry address.
    pub fn module(&self, source: &Source, constraints: &Constraints) -> Result<Fetched> {
        self.modules.module_after(source, constraints, 0)
    }

    /// Whether [`Self::module`] may have to wait for another machine.
    pub fn asks_server(&self, source: &Source) -> bool {
        self.modules.asks_server(source)
    }

    /// Whether a copy of `source` that was made at some earlier time is as good as any that this run could get.
    pub fn accepts_earlier_copy(&self, source: &Source) -> bool {
        self.modules.accepts_earlier_copy(source)
    }

    /// The program that `terraform init` would install for `request`.
    pub fn provider(&self, request: &ProviderRequest<'_>, install: Install) -> Result<InstalledProvider> {
        self.of(request.tool).providers.provider(request, install)
    }

    /// The token for `host`: from `TF_TOKEN_*`, or else the CLI configuration, or else its credentials helper.
    pub fn token(&self, host: &str) -> Result<Option<String>> {
        self.hosts.token(host)
    }

    /// The base address, ending in `/`, of the service `id` (such as `modules.v1`) on `host`.
    ///
    /// `token` is sent with the request for the host's list of services.
    pub fn service(&self, host: &str, id: &str, token: Option<&str>) -> Result<Url> {
        self.hosts.service(host, id, token)
    }
}
