//! A provider's executable, and getting its schemas.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use tfwave_core::diagnostic::Code;

use super::ledger::Use;
use super::process::CallError;
use super::{Caller, Host, LaunchSpec, ProcessSlot};
use crate::key::Key;
use crate::schema::Catalog;
use crate::wire::messages::{IdentitySchemasReply, SchemaReply};
use crate::wire::{Method, PluginError, parse};

/// Copies of one executable, such as those in each root's `.terraform`, are one package.
pub struct Package {
    pub source: String,
    pub digest: Key,
    pub(super) executable: PathBuf,
    /// The resident size to expect of a process.
    pub(super) estimate: u64,
    pub(super) catalog: OnceCell<Result<Arc<Catalog>, PluginError>>,
    /// Whether its processes can be leased. `None` until that is proved or disproved.
    pub(super) allows_leases: Mutex<Option<bool>>,
    pub(super) probing: tokio::sync::Mutex<()>,
}

impl Host {
    pub async fn package(&self, source: String, executable: PathBuf) -> Result<Arc<Package>, PluginError> {
        let unreadable = |error: io::Error| {
            PluginError::new(Code::ProviderCannotBeRead, format!("{} cannot be read: {error}.", executable.display()))
        };
        // The process starts in another folder.
        let executable = executable.canonicalize().map_err(unreadable)?;
        let size = executable.metadata().map_err(unreadable)?.len();
        let cell = self.digests.lock().entry_ref(&executable).or_default().clone();
        let shelf = self.shelf.clone();
        let path = executable.clone();
        let digest = cell.get_or_try_init(|| async { spawn_blocking(move || shelf.digest(&path)).await? });
        let digest = *digest.await.map_err(unreadable)?;
        // Measured: 18 MB for executables of 28 MB, and from 331 to 457 MB for one of 1,330 MB.
        let estimate = (24 << 20) + size / 3;
        let make = || Package {
            source: source.clone(),
            digest,
            executable: executable.clone(),
            estimate,
            catalog: OnceCell::new(),
            allows_leases: Mutex::new(self.shelf.allows_leases(digest)),
            probing: tokio::sync::Mutex::default(),
        };
        Ok(self.packages.lock().entry((digest, source.clone())).or_insert_with(|| Arc::new(make())).clone())
    }
}

impl Package {
    /// Reads the schemas from the cache, or else asks a process for them and keeps them there.
    pub async fn catalog(self: &Arc<Self>, caller: &Caller) -> Result<Arc<Catalog>, PluginError> {
        let host = &caller.host;
        let slot = host.slot(LaunchSpec { package: self.clone(), env: Arc::default(), folder: None }, None, None);
        // Every root that waits for the schemas enters the slot, so that the ledger sees it wait.
        let _entered = slot.enter(caller, Use::Call);
        let load = || async {
            if let Some(catalog) = host.shelf.load(self.digest) {
                return Ok(Arc::new(catalog));
            }
            let catalog = fetch(&slot, host).await?;
            host.count(|counters| counters.schemas_fetched += 1);
            host.shelf.store(self.digest, &catalog);
            Ok(Arc::new(catalog))
        };
        self.catalog.get_or_init(load).await.clone()
    }
}

async fn fetch(slot: &ProcessSlot, host: &Host) -> Result<Catalog, PluginError> {
    let process = slot.process(host).await?;
    let source = slot.source();
    let mut schemas: SchemaReply = parse(process.call(host, source, Method::SCHEMA, &[]).await?)?;
    let mut identities = match process.call(host, source, Method::IDENTITY_SCHEMAS, &[]).await {
        Err(CallError::Unimplemented(_)) => IdentitySchemasReply::default(),
        reply => parse(reply?)?,
    };
    PluginError::check(std::mem::take(&mut schemas.diagnostics))?;
    PluginError::check(std::mem::take(&mut identities.diagnostics))?;
    Ok(Catalog { schemas, identities, protocol: process.protocol as u32 })
}
