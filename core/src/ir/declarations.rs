//! What a module declares, with override files merged and every name resolved.
//!
//! A declaration's `span` is its block header, or its name where it is an argument.

use super::{ActionTrigger, ActionTriggerId, Attribute, Body, Dialect, Expr, Span};
use crate::address::{Address, ResourceName};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::id::{Id, Table, define_id};
use crate::value::{Path, Type, Value};

define_id!(pub VariableId, "var");
define_id!(pub LocalId, "local");
define_id!(pub OutputId, "out");
define_id!(pub ResourceId, "res");
define_id!(pub CallId, "call");
define_id!(pub ProviderId, "prov");
define_id!(pub CheckId, "check");
define_id!(pub ImportId, "import");

/// Variables, locals, outputs, resources, calls and checks are sorted by `name`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declarations<'a> {
    pub dialect: Dialect,
    pub variables: Table<'a, VariableId, Variable<'a>>,
    pub locals: Table<'a, LocalId, Local<'a>>,
    pub outputs: Table<'a, OutputId, Output<'a>>,
    /// Those nested in `check` blocks too, and `action` blocks.
    pub resources: Table<'a, ResourceId, Resource<'a>>,
    pub action_triggers: Table<'a, ActionTriggerId, ActionTrigger<'a>>,
    pub calls: Table<'a, CallId, Call<'a>>,
    /// Sorted by [`ProviderBlock::key`].
    pub providers: Table<'a, ProviderId, ProviderBlock<'a>>,
    pub checks: Table<'a, CheckId, Check<'a>>,
    pub imports: Table<'a, ImportId, Import<'a>>,
    pub moves: &'a [Move<'a>],
    pub removals: &'a [Removal<'a>],
    /// The entries of `required_providers`.
    pub requirements: &'a [Requirement<'a>],
    pub provider_meta: &'a [(&'a str, Body<'a>)],
    /// A `backend` block, or a `cloud` block under the name `cloud`.
    pub backend: Option<(&'a str, Body<'a>)>,
    /// Whether it has OpenTofu's `encryption` block, which is no concern of the engine.
    pub has_encryption: bool,
}

impl<'a> Declarations<'a> {
    pub fn provider_block(&self, source: &str, alias: Option<&str>) -> Option<(ProviderId, &'a ProviderBlock<'a>)> {
        let first = self.providers.rows.partition_point(|block| block.key() < (source, alias));
        let block = self.providers.rows.get(first).filter(|block| block.key() == (source, alias))?;
        Some((ProviderId::new(first), block))
    }
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub test: Expr,
    pub message: Expr,
}

#[derive(Clone, Copy, Debug)]
pub enum Repeat {
    Once,
    Count(Expr),
    ForEach(Expr),
    /// OpenTofu's `enabled`: one instance with no key, or none.
    Enabled(Expr),
}

impl Repeat {
    pub fn expr(self) -> Option<Expr> {
        match self {
            Repeat::Once => None,
            Repeat::Count(expr) | Repeat::ForEach(expr) | Repeat::Enabled(expr) => Some(expr),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub span: Span,
    /// `None` without a `type` argument, which unlike `any` makes `--var` take its text literally.
    pub constraint: Option<&'a Type<'a>>,
    /// The type whose `optional()` defaults apply: the constraint as it was before any override file.
    pub defaults_from: Option<&'a Type<'a>>,
    /// Already converted to the constraint.
    pub default: Option<Value<'a>>,
    pub description: Option<&'a str>,
    pub deprecated: Option<&'a str>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub nullable: bool,
    pub constant: bool,
    pub validations: &'a [Condition],
}

impl<'a> Variable<'a> {
    /// The value that the variable has: what it is `given`, or else its default. `None` if there is neither.
    pub fn resolve(&self, arena: &Arena<'a>, given: Option<Value<'a>>) -> Result<Option<Value<'a>>, EvalError> {
        given.map_or(Ok(self.default), |given| self.accept(arena, given).map(Some))
    }

    /// Converts a value that was given. The default stands in for null where the variable is not nullable.
    pub fn accept(&self, arena: &Arena<'a>, given: Value<'a>) -> Result<Value<'a>, EvalError> {
        let refuse = |why: &str| EvalError::new(Code::InvalidValueForVariable, format!("var.{}: {why}", self.name));
        if given.deep_marks().is_ephemeral() && !self.ephemeral {
            return Err(refuse("The value is ephemeral, but the variable is not declared with `ephemeral = true`."));
        }
        let value = self.convert(arena, given).map_err(|error| match self.constraint {
            Some(ty) if self.sensitive => refuse(&format!("The value is not a {ty}.")),
            _ => refuse(error.detail()),
        })?;
        match self.default {
            _ if self.nullable || !value.is_null() => Ok(value),
            Some(default) => Ok(default),
            None => Err(refuse("The value is null, but the variable is not nullable and has no default.")),
        }
    }

    /// Fills in the defaults of optional attributes, and converts to the constraint.
    #[inline]
    pub fn convert(&self, arena: &Arena<'a>, value: Value<'a>) -> Result<Value<'a>, EvalError> {
        if let Some(ty) = self.constraint.filter(|&ty| self.defaults_from.is_some_and(|from| std::ptr::eq(from, ty))) {
            return arena.constrain(value, ty);
        }
        let filled = self.defaults_from.map_or(value, |ty| arena.fill_defaults(value, ty));
        self.constraint.map_or(Ok(filled), |ty| arena.convert(filled, ty))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Local<'a> {
    pub name: &'a str,
    pub span: Span,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug)]
pub struct Output<'a> {
    pub name: &'a str,
    pub span: Span,
    pub value: Expr,
    pub constraint: Option<&'a Type<'a>>,
    pub description: Option<&'a str>,
    /// The `deprecated` argument, if there is one.
    pub deprecation: Option<Span>,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// Each is a reference, and is never evaluated.
    pub depends_on: &'a [Expr],
    pub preconditions: &'a [Condition],
}

/// `aws` or `aws.west`, in the names of the module that says it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProviderName<'a> {
    pub local_name: &'a str,
    pub alias: Option<&'a str>,
    /// The full address, such as `registry.terraform.io/hashicorp/aws`.
    pub source: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub struct Resource<'a> {
    pub name: ResourceName<'a>,
    pub span: Span,
    pub repeat: Repeat,
    pub provider: ProviderName<'a>,
    /// Picks an instance of a provider that has `for_each`.
    pub provider_key: Option<Expr>,
    pub body: Body<'a>,
    /// Each is a reference, and is never evaluated.
    pub depends_on: &'a [Expr],
    pub lifecycle: Lifecycle<'a>,
    pub connection: Option<Body<'a>>,
    pub provisioners: &'a [Provisioner<'a>],
    /// The `check` block that a data source is nested in.
    pub check: Option<CheckId>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Lifecycle<'a> {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    pub ignore_all_changes: bool,
    pub ignore_changes: &'a [(Path<'a>, Span)],
    pub replace_triggered_by: &'a [Trigger<'a>],
    pub preconditions: &'a [Condition],
    pub postconditions: &'a [Condition],
}

/// An entry of `replace_triggered_by`: `resource[key].path`.
#[derive(Clone, Copy, Debug)]
pub struct Trigger<'a> {
    pub span: Span,
    pub resource: ResourceId,
    pub key: Option<Expr>,
    pub path: Path<'a>,
    /// The steps of `path` that are computed: the position of each, and its key.
    pub computed: &'a [(usize, Expr)],
}

#[derive(Clone, Copy, Debug)]
pub struct Provisioner<'a> {
    pub type_name: &'a str,
    pub body: Body<'a>,
    pub connection: Option<Body<'a>>,
    pub on_destroy: bool,
    pub continue_on_failure: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub name: &'a str,
    pub span: Span,
    /// A constant, unless it is built from `const` variables. So is `version`.
    pub source: Expr,
    pub version: Option<Expr>,
    pub repeat: Repeat,
    /// Sorted by name.
    pub arguments: &'a [Attribute<'a>],
    /// Sorted by [`PassedProvider::key_in_child`].
    pub providers: &'a [PassedProvider<'a>],
    /// Each is a reference, and is never evaluated.
    pub depends_on: &'a [Expr],
}

impl<'a> Call<'a> {
    /// The entry of `providers` that gives the called module its configuration `alias` of `source`.
    pub fn passed(&self, source: &str, alias: Option<&str>) -> Option<&'a PassedProvider<'a>> {
        let first = self.providers.partition_point(|passed| passed.key_in_child() < (source, alias));
        self.providers.get(first).filter(|passed| passed.key_in_child() == (source, alias))
    }
}

/// An entry of `providers = { child = parent }`.
#[derive(Clone, Copy, Debug)]
pub struct PassedProvider<'a> {
    pub span: Span,
    pub child_name: &'a str,
    pub child_alias: Option<&'a str>,
    pub parent: ProviderName<'a>,
    /// Picks an instance of `parent`, for each instance of the call.
    pub key: Option<Expr>,
}

impl<'a> PassedProvider<'a> {
    /// The source address and the alias that the called module knows the configuration by.
    pub fn key_in_child(&self) -> (&'a str, Option<&'a str>) {
        (self.parent.source, self.child_alias)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ProviderBlock<'a> {
    pub name: ProviderName<'a>,
    /// The deprecated `version` argument.
    pub version: Option<&'a str>,
    /// Only OpenTofu has it.
    pub for_each: Option<Expr>,
    pub body: Body<'a>,
}

impl<'a> ProviderBlock<'a> {
    /// Its source address and alias.
    pub fn key(&self) -> (&'a str, Option<&'a str>) {
        (self.name.source, self.name.alias)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Requirement<'a> {
    pub span: Span,
    pub local_name: &'a str,
    pub source: &'a str,
    pub version: Option<&'a str>,
    /// `configuration_aliases`.
    pub aliases: &'a [&'a str],
}

#[derive(Clone, Copy, Debug)]
pub struct Check<'a> {
    pub name: &'a str,
    pub span: Span,
    pub assertions: &'a [Condition],
}

/// A `moved` block. Both ends are modules, or both are resources, relative to the declaring module.
#[derive(Clone, Copy, Debug)]
pub struct Move<'a> {
    pub span: Span,
    pub from: Address<'a>,
    pub to: Address<'a>,
}

/// A `removed` block. `from` has no instance keys, and is relative to the declaring module.
#[derive(Clone, Copy, Debug)]
pub struct Removal<'a> {
    pub span: Span,
    pub from: Address<'a>,
    pub destroy: bool,
    pub connection: Option<Body<'a>>,
    pub provisioners: &'a [Provisioner<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Import<'a> {
    pub span: Span,
    pub for_each: Option<Expr>,
    pub to_span: Span,
    /// Each module call on the way to the resource, with its key.
    pub to_module: &'a [(&'a str, Option<Expr>)],
    pub to_resource: ResourceName<'a>,
    pub to_key: Option<Expr>,
    pub locator: Locator,
    pub provider: Option<ProviderName<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Locator {
    Id(Expr),
    Identity(Expr),
}
