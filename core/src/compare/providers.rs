//! What can be said of providers with no schema: which configuration a resource uses, and how it takes its values.

use super::instances::{Evaluation, Frame};
use crate::address::{Address, Quoted, ResourceName};
use crate::ir::{Expr, ProviderName};
use crate::provider::BUILT_IN;
use crate::value::Value;

/// The providers whose arguments have fixed types, but for the resources in [`UNTYPED_RESOURCES`].
const TYPED_PROVIDERS: [&str; 14] = [
    "hashicorp/archive",
    "hashicorp/aws",
    "hashicorp/azuread",
    "hashicorp/azurerm",
    "hashicorp/google",
    "hashicorp/google-beta",
    "hashicorp/helm",
    "hashicorp/kubernetes",
    "hashicorp/local",
    "hashicorp/null",
    "hashicorp/random",
    "hashicorp/time",
    "hashicorp/tls",
    "integrations/github",
];

const UNTYPED_RESOURCES: [&str; 3] = ["kubernetes_manifest", "kubernetes_resource", "kubernetes_resources"];

fn is_typed(source: &str) -> bool {
    source.split_once('/').is_some_and(|(_, name)| TYPED_PROVIDERS.contains(&name))
}

/// Whether the provider converts each argument of the resource to a type of its own. A tuple and a list with the same
/// items are then the same argument, and so are `80` and `"80"`.
pub(super) fn converts_arguments(source: &str, type_name: &str) -> bool {
    is_typed(source) && !UNTYPED_RESOURCES.contains(&type_name)
}

/// Whether the `attribute` is a string in every resource of the provider.
pub(super) fn is_text(source: &str, attribute: &str) -> bool {
    matches!(attribute, "id" | "arn") && (source == BUILT_IN || is_typed(source))
}

/// `provider["registry.terraform.io/hashicorp/aws"].west`
pub(super) fn address(provider: ProviderName<'_>) -> String {
    let alias = provider.alias.map(|alias| format!(".{alias}")).unwrap_or_default();
    format!("provider[{}]{alias}", Quoted(provider.source))
}

/// Whether a `resource` that says nothing, in a module that says nothing, would have this `provider`.
fn is_implied(provider: ProviderName<'_>, resource: ResourceName<'_>) -> bool {
    let prefix = resource.type_name.split('_').next();
    let is_official = provider.source.rsplit_once("/hashicorp/").is_some_and(|(_, name)| Some(name) == prefix);
    provider.alias.is_none() && (is_official || provider.source == BUILT_IN)
}

impl<'a> Evaluation<'_, '_, 'a> {
    /// The configuration that `provider` stands for in `frame`, with the `key` of its instance if it has one.
    /// It is null for the one that `resource` implies.
    pub fn provider_of(
        &mut self,
        frame: &mut Frame<'a>,
        mut provider: ProviderName<'a>,
        key: Option<Expr>,
        resource: Option<ResourceName<'a>>,
    ) -> Value<'a> {
        let mut key = key.map(|expr| self.value(frame, expr));
        let mut module = self.instances[frame.instance];
        while let Some((caller, call, each)) = module.caller {
            let block = module.tree.module.declared.provider_block(provider.source, provider.alias);
            let call = self.instances[caller].tree.module.declared.calls.at(call);
            let passed = call.passed(provider.source, provider.alias);
            // An empty block only says that the module expects a configuration.
            if block.is_some_and(|(_, block)| !block.body.is_empty() || passed.is_none()) {
                break;
            }
            if let Some(passed) = passed {
                provider = passed.parent;
                key = passed.key.map(|expr| self.value(&mut self.frame(caller, each), expr)).or(key);
            }
            module = self.instances[caller];
        }
        if module.path.is_empty() && resource.is_some_and(|resource| is_implied(provider, resource)) {
            return Value::NULL;
        }
        let name = self.arena.string(&match self.moved(Address { module: module.path, resource: None }) {
            Address { module: [], .. } => address(provider),
            module => format!("{module}.{}", address(provider)),
        });
        key.map_or(name, |key| self.arena.tuple(self.arena.slice(&[name, key])))
    }
}
