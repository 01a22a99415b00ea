//! The trait behind which every provider stands, built in or a plugin.
//!
//! No call blocks. A provider that has no answer yet starts the work and returns [`ProviderError::Pending`].
//! The root then sits out of the waves, and later makes the same call again, which finds its answer waiting.
//! So planning is plain straight-line code, and a call made early costs nothing if no node claims it.

mod built_in;
mod check;
mod edit;
mod propose;
mod schema;
#[cfg(test)]
mod tests;

pub use built_in::{BuiltIn, built_in_type};
pub(crate) use built_in::{read_again, read_planned};
pub use schema::*;

use crate::address::{InstanceAddress, Mode, ResourceName};
use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::state::StoredObject;
use crate::value::{Path, PathStep, Value};

/// The source address of the provider of `terraform_data` and `terraform_remote_state`.
pub const BUILT_IN: &str = "terraform.io/builtin/terraform";

pub type Reply<'a, T> = Result<T, ProviderError<'a>>;

/// Why a call has no answer.
#[derive(Debug)]
pub enum ProviderError<'a> {
    Pending,
    Refused(Vec<ProviderDiagnostic<'a>>),
}

impl ProviderError<'_> {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        ProviderError::Refused(vec![ProviderDiagnostic::new(code, detail)])
    }
}

/// A provider's error or warning, about the attribute at `path` if that is not empty.
#[derive(Clone, Debug)]
pub struct ProviderDiagnostic<'a> {
    /// [`Code::FromProvider`] if the words are a plugin's own.
    pub code: Code,
    pub summary: String,
    pub detail: String,
    pub path: Vec<PathStep<'a>>,
}

impl ProviderDiagnostic<'_> {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, summary: code.summary().into(), detail: detail.into(), path: Vec::new() }
    }
}

/// The plugins of one root.
pub trait Plugins: Sync {
    /// The provider at `source`. `None` means that `expand` has no schema for it.
    fn provider(&self, source: &str) -> Reply<'_, Option<&dyn Provider>>;

    /// Whether any call that returned [`ProviderError::Pending`], other than a prefetch, is still unanswered.
    fn is_waiting(&self) -> bool;

    /// Is called when the root has been planned, before its outcome is handed on.
    fn wind_up(&self) -> Ending {
        Ending::Final
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The root makes no more calls.
    Final,
    /// Some answers are in doubt. The plugins will give sound ones if the root is planned again.
    StartOver,
}

/// A configured provider, as [`Provider::configure`] numbers them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Connection(pub u32);

/// What every call about one resource instance carries.
pub struct Request<'r, 'a> {
    pub arena: &'r Arena<'a>,
    pub connection: Connection,
    pub address: InstanceAddress<'a>,
    pub schema: &'a ResourceSchema<'a>,
    /// The calling module's `provider_meta`.
    pub meta: Option<Value<'a>>,
    /// The call is made ahead of its wave, and the root does not wait for it.
    pub prefetch: bool,
    pub warnings: &'r mut Vec<ProviderDiagnostic<'a>>,
}

/// A remote object. A null `value` means that it does not exist.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a> {
    pub value: Value<'a>,
    pub identity: Option<Value<'a>>,
    pub private: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub struct Planned<'a> {
    pub object: Object<'a>,
    pub requires_replace: &'a [Path<'a>],
    /// The provider is built on the old SDK, whose plans may break the rules.
    pub legacy_type_system: bool,
}

/// A change to make. `prior` is null for a creation, and the rest are for a deletion.
#[derive(Clone, Copy, Debug)]
pub struct Commit<'a> {
    pub prior: Value<'a>,
    pub planned: Object<'a>,
    pub config: Value<'a>,
    /// Random bits, for the provider that has no source of its own.
    pub chance: [u8; 16],
}

/// A change can fail and still leave an object behind.
#[derive(Debug)]
pub struct Applied<'a> {
    pub object: Object<'a>,
    pub errors: Vec<ProviderDiagnostic<'a>>,
    pub legacy_type_system: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ImportKey<'a> {
    Id(&'a str),
    Identity(Value<'a>),
}

/// A resource type that is planned in process, and whose objects have no identity, private bytes or nested blocks.
///
/// Refreshing changes none. One whose arguments are as they were stored has no change, unless a computed one is set.
pub struct InProcess {
    /// Turns the attributes of a configuration into those of the new object. Returns false if they are not valid.
    pub plan_creation: for<'a> fn(&Arena<'a>, &mut [Value<'a>]) -> bool,
}

/// Values passed in are unmarked and conform to their schema, and so must those returned.
pub trait Provider: Sync {
    fn config_schema(&self) -> Reply<'_, &BlockSchema<'_>>;

    fn meta_schema(&self) -> Reply<'_, Option<&BlockSchema<'_>>>;

    fn resource_schema(&self, mode: Mode, type_name: &str) -> Reply<'_, Option<&ResourceSchema<'_>>>;

    fn function_schema(&self, name: &str) -> Reply<'_, Option<&FunctionSchema<'_>>>;

    fn call_function<'a>(&'a self, arena: &Arena<'a>, name: &str, arguments: &[Value<'a>]) -> Reply<'a, Value<'a>>;

    /// Validates `config`, and configures the provider with it.
    fn configure<'a>(&'a self, config: Value<'a>, warnings: &mut Vec<ProviderDiagnostic<'a>>) -> Reply<'a, Connection>;

    /// Needs no configured provider, so `request.connection` means nothing.
    fn validate<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, ()>;

    /// Decodes a stored object and its identity under today's schema.
    fn upgrade<'a>(&'a self, request: &mut Request<'_, 'a>, stored: &StoredObject<'a>) -> Reply<'a, Object<'a>>;

    /// Like [`Self::upgrade`], for an object that was stored as another resource type.
    fn move_state<'a>(&'a self, request: &mut Request<'_, 'a>, stored: &StoredObject<'a>) -> Reply<'a, Object<'a>>;

    fn refresh<'a>(&'a self, request: &mut Request<'_, 'a>, object: Object<'a>) -> Reply<'a, Object<'a>>;

    /// For a deletion, `config` and `proposed` are null.
    fn plan<'a>(
        &'a self,
        request: &mut Request<'_, 'a>,
        prior: Object<'a>,
        config: Value<'a>,
        proposed: Value<'a>,
    ) -> Reply<'a, Planned<'a>>;

    /// Allows a quicker way than [`Self::validate`] and [`Self::plan`] for the plainest instances.
    fn in_process(&self, _resource: &ResourceName<'_>) -> Option<&InProcess> {
        None
    }

    /// Unlike the other calls, this reaches the provider at most once, however often it is repeated.
    fn apply<'a>(&'a self, request: &mut Request<'_, 'a>, commit: Commit<'a>) -> Reply<'a, Applied<'a>>;

    fn import<'a>(&'a self, request: &mut Request<'_, 'a>, key: ImportKey<'a>) -> Reply<'a, Object<'a>>;

    /// Checks an action that a change triggers, with the provider configured. It invokes nothing.
    fn plan_action<'a>(&'a self, request: &mut Request<'_, 'a>, _config: Value<'a>) -> Reply<'a, ()> {
        Err(ProviderError::new(Code::ProviderPlansNoActions, format!("{} cannot be planned.", request.address)))
    }

    /// Reads a data source, or opens an ephemeral resource, which stays open until the root is done.
    fn read<'a>(&'a self, request: &mut Request<'_, 'a>, config: Value<'a>) -> Reply<'a, Value<'a>>;
}
