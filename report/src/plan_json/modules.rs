//! What is worked out once for a module, however many roots call it.

use std::ptr;
use std::sync::{Arc, PoisonError, RwLock};

use hashbrown::HashMap;
use tfwave_core::arena::Arenas;
use tfwave_core::ir::{Bytecode, Module, ModuleTree, Op, Reference, Resource};
use tfwave_core::outcome::Plan;
use tfwave_core::provider::ResourceSchema;
use tfwave_core::value::{PathStep, Value};

use super::configuration::Template;
use super::relevant::Flow;

pub(super) struct Prepared<'a> {
    pub template: Template,
    pub flow: Flow<'a>,
    /// Of each resource. Two roots may use different releases of a provider.
    schemas: Vec<Option<&'a ResourceSchema<'a>>>,
}

/// A cohort's modules, by fingerprint.
pub(super) type Cache<'a> = RwLock<HashMap<u128, Arc<Prepared<'a>>>>;

/// One root's modules, by fingerprint.
pub(super) struct Modules<'a>(HashMap<u128, Arc<Prepared<'a>>>);

impl<'a> Modules<'a> {
    pub fn new(cache: &Cache<'a>, scratch: &Arenas, root: &ModuleTree<'a>, plan: &Plan<'a>) -> Self {
        let schema_of = |resource: &Resource<'a>| {
            let wanted = (resource.provider.source, resource.name.mode, resource.name.type_name);
            let found = plan.schemas.binary_search_by_key(&wanted, |&(provider, mode, name, _)| (provider, mode, name));
            found.ok().map(|index| plan.schemas[index].3)
        };
        let mut modules = HashMap::new();
        for &ModuleTree { module, .. } in root.walk() {
            modules.entry(module.fingerprint).or_insert_with(|| {
                prepare(cache, scratch, module, module.declared.resources.rows.iter().map(schema_of).collect())
            });
        }
        Self(modules)
    }

    /// `module` must be in the root's tree.
    pub fn get(&self, module: &Module<'_>) -> &Prepared<'a> {
        &self.0[&module.fingerprint]
    }
}

fn prepare<'a>(
    cache: &Cache<'a>,
    scratch: &Arenas,
    module: &'a Module<'a>,
    schemas: Vec<Option<&'a ResourceSchema<'a>>>,
) -> Arc<Prepared<'a>> {
    let identity = |schema: &Option<&'a ResourceSchema<'a>>| schema.map(ptr::from_ref);
    let known = cache.read().unwrap_or_else(PoisonError::into_inner).get(&module.fingerprint).cloned();
    known.filter(|known| known.schemas.iter().map(identity).eq(schemas.iter().map(identity))).unwrap_or_else(|| {
        let template = Template::new(&scratch.lend(), module, &schemas);
        let prepared = Arc::new(Prepared { template, flow: Flow::new(module, &schemas), schemas });
        cache.write().unwrap_or_else(PoisonError::into_inner).insert(module.fingerprint, Arc::clone(&prepared));
        prepared
    })
}

/// All that is written after a reference's first name, with the key and output that lowering folded into its op.
pub(super) fn steps_of<'a>(code: &Bytecode<'a>, reference: &Reference<'a>) -> Vec<PathStep<'a>> {
    let mut steps = match reference.op {
        Op::Output { name, .. } => vec![PathStep::Attribute(code.name(name))],
        Op::KeyedOutput { key, name, .. } if code.constants[key].is_null() => {
            vec![PathStep::Attribute(code.name(name))]
        }
        Op::KeyedOutput { key, name, .. } => {
            let key = match code.constants[key] {
                Value::Int(index) => PathStep::Index(index),
                _ => PathStep::Key(code.name(key)),
            };
            vec![key, PathStep::Attribute(code.name(name))]
        }
        _ => Vec::new(),
    };
    steps.extend_from_slice(&reference.path);
    steps
}
