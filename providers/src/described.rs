//! Providers for `expand`: known by their cached schemas, and never started.

use std::path::PathBuf;

use elsa::sync::FrozenMap;
use tfwave_core::address::Mode;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Code;
use tfwave_core::provider::{
    Applied, BlockSchema, Commit, Connection, FunctionSchema, ImportKey, Object, Planned, Plugins, Provider,
    ProviderDiagnostic, ProviderError, Reply, Request, ResourceSchema,
};
use tfwave_core::state::StoredObject;
use tfwave_core::value::{Type, Value};

use crate::schema::{SchemaCache, Schemas};

/// The plugins of one root, as far as their schemas are cached.
pub struct CachedPlugins<'c, 'r, F> {
    cache: &'c SchemaCache<'r>,
    installed: F,
    providers: FrozenMap<String, Box<Option<Described<'c, 'r>>>>,
}

impl<'c, 'r, F: Fn(&str) -> Option<PathBuf> + Sync> CachedPlugins<'c, 'r, F> {
    /// `installed` gives the executable that this root would use for a source address, if it is on disk.
    /// It is asked once for each address.
    pub fn new(cache: &'c SchemaCache<'r>, installed: F) -> Self {
        Self { cache, installed, providers: FrozenMap::new() }
    }
}

impl<F: Fn(&str) -> Option<PathBuf> + Sync> Plugins for CachedPlugins<'_, '_, F> {
    fn provider(&self, source: &str) -> Reply<'_, Option<&dyn Provider>> {
        let provider = self.providers.get(source).unwrap_or_else(|| {
            let schemas = (self.installed)(source).and_then(|executable| self.cache.cached(executable));
            self.providers.insert(source.to_owned(), Box::new(schemas.map(Described)))
        });
        Ok(provider.as_ref().map(|provider| provider as &dyn Provider))
    }

    fn is_waiting(&self) -> bool {
        false
    }
}

struct Described<'c, 'r>(&'c Schemas<'r>);

fn not_started<'a, T>() -> Reply<'a, T> {
    Err(ProviderError::new(Code::ProviderIsNotRunning, "This needs a provider, and `tfwave expand` starts none."))
}

impl Provider for Described<'_, '_> {
    fn config_schema(&self) -> Reply<'_, &BlockSchema<'_>> {
        Ok(self.0.config()?)
    }

    fn meta_schema(&self) -> Reply<'_, Option<&BlockSchema<'_>>> {
        Ok(self.0.meta()?)
    }

    fn resource_schema(&self, mode: Mode, type_name: &str) -> Reply<'_, Option<&ResourceSchema<'_>>> {
        Ok(self.0.resource(mode, type_name)?)
    }

    fn function_schema(&self, name: &str) -> Reply<'_, Option<&FunctionSchema<'_>>> {
        Ok(self.0.function(name)?)
    }

    fn call_function<'a>(&'a self, arena: &Arena<'a>, name: &str, _: &[Value<'a>]) -> Reply<'a, Value<'a>> {
        Ok(arena.unknown(self.0.function(name)?.map_or(&Type::Any, |function| function.returns)))
    }

    fn configure<'a>(&'a self, _: Value<'a>, _: &mut Vec<ProviderDiagnostic<'a>>) -> Reply<'a, Connection> {
        Ok(Connection::default())
    }

    fn validate<'a>(&'a self, _: &mut Request<'_, 'a>, _: Value<'a>) -> Reply<'a, ()> {
        Ok(())
    }

    fn upgrade<'a>(&'a self, _: &mut Request<'_, 'a>, _: &StoredObject<'a>) -> Reply<'a, Object<'a>> {
        not_started()
    }

    fn move_state<'a>(&'a self, _: &mut Request<'_, 'a>, _: &StoredObject<'a>) -> Reply<'a, Object<'a>> {
        not_started()
    }

    fn refresh<'a>(&'a self, _: &mut Request<'_, 'a>, _: Object<'a>) -> Reply<'a, Object<'a>> {
        not_started()
    }

    fn plan<'a>(
        &'a self,
        _: &mut Request<'_, 'a>,
        _: Object<'a>,
        _: Value<'a>,
        _: Value<'a>,
    ) -> Reply<'a, Planned<'a>> {
        not_started()
    }

    fn apply<'a>(&'a self, _: &mut Request<'_, 'a>, _: Commit<'a>) -> Reply<'a, Applied<'a>> {
        not_started()
    }

    fn import<'a>(&'a self, _: &mut Request<'_, 'a>, _: ImportKey<'a>) -> Reply<'a, Object<'a>> {
        not_started()
    }

    fn read<'a>(&'a self, _: &mut Request<'_, 'a>, _: Value<'a>) -> Reply<'a, Value<'a>> {
        not_started()
    }
}
