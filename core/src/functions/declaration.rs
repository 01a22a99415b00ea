//! How a function says what it takes and returns.

use super::{Answer, Call};
use crate::diagnostic::EvalError;
use crate::value::Type;

pub(super) type Body = for<'c, 'a> fn(&Call<'c, 'a>) -> Answer<'a>;
pub(super) type TypeFunction = for<'c, 'a> fn(&Call<'c, 'a>) -> Result<&'a Type<'a>, EvalError>;

pub(super) const STRINGS: &Type<'_> = &Type::List(&Type::String);

pub(super) struct Function {
    pub name: &'static str,
    pub params: &'static [Param],
    /// The parameter that takes any further arguments.
    pub rest: Option<Param>,
    pub returns: Returns,
    pub not_null: bool,
    pub reads_surroundings: bool,
    pub body: Body,
}

/// The type of the unknown result of a call whose body cannot run.
pub(super) enum Returns {
    Fixed(&'static Type<'static>),
    Computed(TypeFunction),
}

impl Function {
    pub const fn new(name: &'static str, params: &'static [Param], ty: &'static Type<'static>, body: Body) -> Self {
        Self { name, params, rest: None, returns: Returns::Fixed(ty), not_null: false, reads_surroundings: false, body }
    }

    /// A function whose result's type depends on its arguments.
    ///
    /// `ty` runs in place of the body when an argument is unknown, never before it, so that plain calls walk no types.
    /// The body must therefore refuse whatever `ty` refuses.
    pub const fn generic(name: &'static str, params: &'static [Param], ty: TypeFunction, body: Body) -> Self {
        Self { returns: Returns::Computed(ty), ..Self::new(name, params, &Type::Any, body) }
    }

    pub const fn variadic(self, rest: Param) -> Self {
        Self { rest: Some(rest), ..self }
    }

    /// The result is never null, and an unknown result of known type says so.
    pub const fn not_null(self) -> Self {
        Self { not_null: true, ..self }
    }

    pub const fn reads_surroundings(self) -> Self {
        Self { reads_surroundings: true, ..self }
    }

    #[inline]
    pub fn param(&self, index: usize) -> Option<&Param> {
        self.params.get(index).or(self.rest.as_ref())
    }
}

/// A parameter. Unless it allows them, the body sees no null, no unknown at the top level, and no mark at any depth.
#[derive(Clone, Copy)]
pub(super) struct Param {
    pub name: &'static str,
    pub ty: &'static Type<'static>,
    pub null: bool,
    pub unknown: bool,
    pub dynamic: bool,
    pub marked: bool,
}

impl Param {
    pub const fn new(name: &'static str, ty: &'static Type<'static>) -> Self {
        Self { name, ty, null: false, unknown: false, dynamic: false, marked: false }
    }

    /// Otherwise a null is an error.
    pub const fn allow_null(self) -> Self {
        Self { null: true, ..self }
    }

    /// Otherwise an unknown makes the result an unknown of the return type.
    pub const fn allow_unknown(self) -> Self {
        Self { unknown: true, ..self }
    }

    /// Otherwise a null or unknown that has no type makes the result an unknown that has none.
    pub const fn allow_dynamic(self) -> Self {
        Self { dynamic: true, ..self }
    }

    /// Otherwise the argument's marks, at any depth, move to the result.
    pub const fn allow_marked(self) -> Self {
        Self { marked: true, ..self }
    }
}

pub(super) const fn string(name: &'static str) -> Param {
    Param::new(name, &Type::String)
}

pub(super) const fn number(name: &'static str) -> Param {
    Param::new(name, &Type::Number)
}

pub(super) const fn any(name: &'static str) -> Param {
    Param::new(name, &Type::Any)
}
