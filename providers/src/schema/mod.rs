//! Schemas: kept on disk for each executable, and decoded one type at a time, once a run.

mod build;
mod catalog;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use elsa::sync::FrozenMap;
use hashbrown::HashMap;
use parking_lot::Mutex;
use tfwave_core::address::Mode;
use tfwave_core::arena::Arenas;
use tfwave_core::provider::{BlockSchema, FunctionSchema, ResourceSchema};

use self::build::Builder;
pub(crate) use self::catalog::{Catalog, Shelf};
use crate::key::Key;
use crate::wire::{PluginError, Protocol};

/// The schemas of one run, which live in its `arenas`.
pub struct SchemaCache<'r> {
    arenas: &'r Arenas,
    pub(crate) shelf: Shelf,
    is_empty: OnceLock<bool>,
    by_digest: FrozenMap<Key, Box<Schemas<'r>>>,
    digests: Mutex<HashMap<PathBuf, Option<Key>>>,
}

impl<'r> SchemaCache<'r> {
    /// `cache` is tfwave's cache folder, which need not exist. Without one, nothing is kept.
    pub fn new(arenas: &'r Arenas, cache: Option<&Path>) -> Self {
        Self {
            arenas,
            shelf: Shelf(cache.map(|cache| cache.join("schemas-v2"))),
            is_empty: OnceLock::new(),
            by_digest: FrozenMap::new(),
            digests: Mutex::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self.is_empty.get_or_init(|| !self.shelf.0.as_deref().is_some_and(Path::exists))
    }

    pub(crate) fn adopt(&self, digest: Key, catalog: &Arc<Catalog>) -> &Schemas<'r> {
        self.by_digest.insert_with(digest, || {
            let arenas = self.arenas;
            let catalog = catalog.clone();
            Box::new(Schemas { arenas, catalog, blocks: Mutex::default(), functions: Mutex::default() })
        })
    }

    /// The schemas of `executable`, if an earlier run left them.
    pub(crate) fn cached(&self, executable: PathBuf) -> Option<&Schemas<'r>> {
        let digest = *self.digests.lock().entry(executable).or_insert_with_key(|executable| {
            let digest = self.shelf.known_digest(executable)?;
            if self.by_digest.get(&digest).is_none() {
                self.adopt(digest, &Arc::new(self.shelf.load(digest)?));
            }
            Some(digest)
        });
        self.by_digest.get(&digest?)
    }
}

/// The schemas of one executable.
pub(crate) struct Schemas<'r> {
    arenas: &'r Arenas,
    pub catalog: Arc<Catalog>,
    blocks: Mutex<HashMap<(Subject, &'r str), &'r ResourceSchema<'r>>>,
    functions: Mutex<HashMap<String, &'r FunctionSchema<'r>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Config,
    Meta,
    Resource(Mode),
}

impl<'r> Schemas<'r> {
    pub fn config(&self) -> Result<&'r BlockSchema<'r>, PluginError> {
        Ok(&self.block(Subject::Config, "", &self.catalog.schemas.provider)?.block)
    }

    pub fn meta(&self) -> Result<Option<&'r BlockSchema<'r>>, PluginError> {
        let encoded = self.catalog.schemas.provider_meta.as_ref().filter(|encoded| !encoded.is_empty());
        encoded.map(|encoded| Ok(&self.block(Subject::Meta, "", encoded)?.block)).transpose()
    }

    pub fn resource(&self, mode: Mode, type_name: &str) -> Result<Option<&'r ResourceSchema<'r>>, PluginError> {
        let schemas = &self.catalog.schemas;
        let encoded = match mode {
            Mode::Action => schemas.actions.get(type_name).map(|action| &action.schema),
            Mode::Data => schemas.data_sources.get(type_name),
            Mode::Ephemeral => schemas.ephemeral_resources.get(type_name),
            Mode::Managed => schemas.resources.get(type_name),
        };
        encoded.map(|encoded| self.block(Subject::Resource(mode), type_name, encoded)).transpose()
    }

    pub fn function(&self, name: &str) -> Result<Option<&'r FunctionSchema<'r>>, PluginError> {
        let Some(encoded) = self.catalog.schemas.functions.get(name) else { return Ok(None) };
        let mut functions = self.functions.lock();
        if !functions.contains_key(name) {
            let builder = self.builder();
            functions.insert(name.to_owned(), builder.arena.alloc(builder.function(encoded)?));
        }
        Ok(functions.get(name).copied())
    }

    fn block(&self, subject: Subject, name: &str, encoded: &Bytes) -> Result<&'r ResourceSchema<'r>, PluginError> {
        let mut blocks = self.blocks.lock();
        // Through a shared reference, the map can be searched with a key that does not live for the run.
        let known: &HashMap<(Subject, &str), &'r ResourceSchema<'r>> = &blocks;
        if let Some(schema) = known.get(&(subject, name)) {
            return Ok(schema);
        }
        let builder = self.builder();
        let identity =
            self.catalog.identities.schemas.get(name).filter(|_| subject == Subject::Resource(Mode::Managed));
        let mut schema = builder.resource(encoded, identity)?;
        if subject == Subject::Config {
            schema.block = builder.with_optional_arguments(&schema.block);
        }
        let schema = builder.arena.alloc(schema);
        blocks.insert((subject, builder.arena.str(name)), schema);
        Ok(schema)
    }

    fn builder(&self) -> Builder<'r> {
        Builder {
            arena: self.arenas.lend(),
            protocol: Protocol::numbered(self.catalog.protocol).unwrap_or(Protocol::V5),
        }
    }
}
