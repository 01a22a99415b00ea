//! The state of one lowering, and what an expression may refer to where it stands.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use hashbrown::HashMap;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Code;
use tfwave_core::id::{Id, Table};
use tfwave_core::ir::{
    ActionTrigger, Builder, Declarations, Dialect, Op, OpId, Repeat, Requirement, ResourceId, Span, VariableId,
};

use super::gather::Gathered;
use super::report::Report;
use crate::syntax::SourceError;

/// What the names that no `for` or `dynamic` binds stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    Module,
    /// The variables given to a template.
    Inputs,
    /// Whatever the host of a document has. It also answers its own functions, and those that it has `redefined`.
    Hosted {
        redefined: &'static [&'static str],
    },
    /// Nothing. No function can be called either, and JSON strings are plain text.
    Forbidden,
}

#[derive(Clone, Copy)]
pub struct Scope<'s> {
    pub names: Names,
    pub has_count: bool,
    pub has_each: bool,
    pub has_self: bool,
    /// In a destroy-time provisioner, which sees little but its own instance.
    pub is_destroying: bool,
    /// Terraform may never look at this code, so a bad reference fails only if it is evaluated.
    pub is_lazy: bool,
    /// The enclosing `check` block.
    pub check: Option<&'s str>,
}

impl Scope<'_> {
    pub const MODULE: Self = Self {
        names: Names::Module,
        has_count: false,
        has_each: false,
        has_self: false,
        is_destroying: false,
        is_lazy: false,
        check: None,
    };
    pub const TEMPLATE: Self = Self { names: Names::Inputs, ..Self::MODULE };
    pub const CONSTANT: Self = Self { names: Names::Forbidden, ..Self::MODULE };

    pub fn hosted(redefined: &'static [&'static str]) -> Self {
        Self { names: Names::Hosted { redefined }, ..Self::MODULE }
    }

    pub fn repeated(self, repeat: Repeat) -> Self {
        Self { has_count: matches!(repeat, Repeat::Count(_)), has_each: matches!(repeat, Repeat::ForEach(_)), ..self }
    }

    pub fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }
}

/// What one level of [`Op::Item`] is called.
#[derive(Clone, Copy)]
pub enum Binding<'s> {
    For {
        key: Option<&'s str>,
        value: &'s str,
    },
    /// The iterator of a `dynamic` block: an object of `key` and `value`.
    Iterator(&'s str),
    Splat,
}

/// The free names of a template, in the order of their first use.
#[derive(Default)]
pub struct Inputs<'a> {
    pub names: Vec<&'a str>,
    ids: HashMap<&'a str, VariableId>,
}

impl<'a> Inputs<'a> {
    pub fn id(&mut self, name: &'a str) -> VariableId {
        *self.ids.entry(name).or_insert_with(|| {
            self.names.push(name);
            VariableId::new(self.names.len() - 1)
        })
    }
}

/// `'a` is the life of the IR, and `'s` that of the syntax tree.
pub struct Lowerer<'a, 's> {
    pub arena: &'s Arena<'a>,
    pub bump: &'s Bump,
    pub gathered: &'s Gathered<'s>,
    pub dialect: Dialect,
    pub code: Builder<'a, 's>,
    /// Takes the place of `code` while a constant is worked out.
    pub scratch: Builder<'a, 's>,
    pub report: Report,
    pub scope: Scope<'s>,
    pub bindings: Vec<Binding<'s>>,
    pub inputs: Inputs<'a>,
    /// Sorted by local name.
    pub requirements: &'a [Requirement<'a>],
    /// The addresses of the providers that are used with no requirement.
    pub implied_sources: HashMap<&'s str, &'a str>,
    /// Those of the resources that have been lowered.
    pub action_triggers: Vec<ActionTrigger<'a>>,
    pub has_encryption: bool,
}

impl<'a, 's> Lowerer<'a, 's> {
    pub fn new(arena: &'s Arena<'a>, bump: &'s Bump, gathered: &'s Gathered<'s>, bytes: usize) -> Self {
        Self {
            arena,
            bump,
            gathered,
            dialect: Dialect::Terraform,
            code: Builder::for_text(arena, bytes),
            scratch: Builder::new(arena),
            report: Report::default(),
            scope: Scope::MODULE,
            bindings: Vec::new(),
            inputs: Inputs::default(),
            requirements: &[],
            implied_sources: HashMap::new(),
            action_triggers: Vec::new(),
            has_encryption: false,
        }
    }

    /// After an error the tables may lack rows, and are of no use.
    pub fn declarations(&mut self) -> Declarations<'a> {
        let gathered = self.gathered;
        self.check_settings();
        self.check_dialect();
        let backend_scope = if self.is_tofu() { Scope::MODULE } else { Scope::CONSTANT };
        self.requirements = self.each(&gathered.requirements, |this, entry| this.requirement(entry));
        Declarations {
            dialect: self.dialect,
            variables: Table::new(self.each(gathered.variables.iter().enumerate(), |this, (index, variable)| {
                Some(this.variable(VariableId::new(index), variable))
            })),
            locals: Table::new(self.each(&gathered.locals, |this, local| Some(this.local(local)))),
            outputs: Table::new(self.each(&gathered.outputs, Self::output)),
            resources: Table::new(self.each(gathered.resources.iter().enumerate(), |this, (index, resource)| {
                this.resource(ResourceId::new(index), resource)
            })),
            action_triggers: Table::new(self.arena.slice(&self.action_triggers)),
            calls: Table::new(self.each(&gathered.calls, Self::module_call)),
            providers: Table::new(self.provider_blocks()),
            checks: Table::new(self.each(&gathered.checks, |this, check| Some(this.check(check)))),
            imports: Table::new(self.imports()),
            moves: self.each(&gathered.moves, |this, block| this.moved(block)),
            removals: self.each(&gathered.removals, |this, block| this.removed(block)),
            requirements: self.requirements,
            provider_meta: self.each(&gathered.provider_meta, |this, meta| {
                this.check_local_name(meta.block.labels[0]);
                this.named_body(meta.block, Scope::CONSTANT)
            }),
            // Only a root's backend is ever read.
            backend: gathered.backend.and_then(|block| self.named_body(block, backend_scope.lazy())),
            has_encryption: self.has_encryption,
        }
    }

    /// Lowers each item into the IR's arena, leaving out those that give nothing.
    pub fn each<S, T: Copy>(
        &mut self,
        items: impl IntoIterator<Item = S>,
        mut lower: impl FnMut(&mut Self, S) -> Option<T>,
    ) -> &'a [T] {
        let items = items.into_iter();
        let mut lowered = BumpVec::with_capacity_in(items.size_hint().0, self.bump);
        lowered.extend(items.filter_map(|item| lower(self, item)));
        self.arena.slice(&lowered)
    }

    pub fn within<T>(&mut self, scope: Scope<'s>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let lowered = lower(self);
        self.scope = outer;
        lowered
    }

    pub fn binding<T>(&mut self, binding: Binding<'s>, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.bindings.push(binding);
        let lowered = lower(self);
        self.bindings.pop();
        lowered
    }

    /// An op that fails when it is evaluated, which `try` can catch.
    #[cold]
    pub fn invalid(&mut self, span: Span, code: Code, detail: &str) -> OpId {
        let message = self.code.pair([code.summary(), detail]);
        self.code.push(Op::Invalid { message }, span)
    }

    /// An error that no `try` can catch, and an op to stand in for the expression.
    #[cold]
    pub fn refuse(&mut self, error: SourceError) -> OpId {
        let op = self.invalid(error.span, error.code, &error.detail);
        self.report.errors.push(error);
        op
    }
}
