//! Terraform's built-in functions.
//!
//! Each is declared once, as a constant that says what its parameters accept. One call path converts the arguments
//! and deals with nulls, unknowns and marks as the declaration asks, so most bodies see only plain values.
//!
//! # Adding a function
//!
//! 1. Add its declaration to `FUNCTIONS` in the file for its topic. A new file's list goes in `TABLE` below.
//!    ```text
//!    Function::new("endswith", &[string("str"), string("suffix")], &Type::Bool, endswith).not_null(),
//!    ```
//! 2. Write the body. It reads its arguments from a `Call`, and fails with `bad_argument` or `failure`.
//!    ```text
//!    fn endswith<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
//!        Ok(Value::Bool(call.str(0).ends_with(call.str(1))))
//!    }
//!    ```
//! 3. Record Terraform's answers in `corpora/conformance/exprs`, with null, unknown and sensitive arguments among them.

mod call;
mod charset;
mod cidr;
mod collection;
mod collection_lists;
mod collection_maps;
mod conversion;
mod crypto;
mod csv;
mod declaration;
mod encoding;
mod file;
mod format;
mod glob;
mod grapheme;
mod gzip;
mod hash;
mod json;
pub mod literal;
mod number;
mod path;
mod regex;
mod rsa;
mod sensitivity;
mod set;
mod string;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod tofu;
mod yaml;

use std::sync::LazyLock;

use self::call::{Answer, Call, bad_argument, failure};
use self::declaration::{Function, Param, Returns, STRINGS, any, number, string};
pub(crate) use self::path::clean as clean_path;
pub use self::regex::Pattern;
pub use self::time::parse_duration;
use crate::apply::Moment;
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::host::Files;
use crate::ir::Dialect;
use crate::value::{Record, Type, Value};

/// Terraform's functions, sorted by name, and then OpenTofu's own. A function's number is its place here.
static TABLE: LazyLock<Vec<&'static Function>> = LazyLock::new(|| {
    let topics = [
        charset::FUNCTIONS,
        cidr::FUNCTIONS,
        collection::FUNCTIONS,
        collection_lists::FUNCTIONS,
        collection_maps::FUNCTIONS,
        conversion::FUNCTIONS,
        crypto::FUNCTIONS,
        csv::FUNCTIONS,
        encoding::FUNCTIONS,
        file::FUNCTIONS,
        format::FUNCTIONS,
        hash::FUNCTIONS,
        json::FUNCTIONS,
        number::FUNCTIONS,
        path::FUNCTIONS,
        regex::FUNCTIONS,
        rsa::FUNCTIONS,
        sensitivity::FUNCTIONS,
        set::FUNCTIONS,
        string::FUNCTIONS,
        template::FUNCTIONS,
        time::FUNCTIONS,
        yaml::FUNCTIONS,
    ];
    let mut table: Vec<_> = topics.into_iter().flatten().collect();
    table.sort_by_key(|function| function.name);
    table.extend(tofu::FUNCTIONS);
    table
});

/// What a function may ask of the evaluation that calls it.
pub trait Surroundings<'a> {
    /// `None` where an expression may not read files.
    fn files(&self) -> Option<&'a dyn Files>;

    /// `None` if it is unknown.
    fn plan_timestamp(&self) -> Option<&'a str>;

    /// `None` unless a plan is being applied.
    fn moment(&self) -> Option<&'a Moment<'a>> {
        None
    }

    /// Evaluates `template` with nothing in scope but `variables` and functions, and limits recursion.
    fn render(&self, template: &str, variables: &'a Record<'a>) -> Result<Value<'a>, EvalError>;
}

/// The number of the function called `name`, with or without `core::`. `try` and `can` are ops, and have none.
pub fn find(name: &str) -> Option<u16> {
    let name = name.strip_prefix("core::").unwrap_or(name);
    let shared = &TABLE[..TABLE.len() - tofu::FUNCTIONS.len()];
    shared.binary_search_by_key(&name, |function| function.name).ok().map(|index| index as u16)
}

/// Like [`find`], which is for Terraform.
pub fn find_in(dialect: Dialect, name: &str) -> Option<u16> {
    match (dialect, name.strip_prefix("core::").unwrap_or(name)) {
        (Dialect::Terraform, _) => find(name),
        (Dialect::Tofu, "convert") => None,
        (Dialect::Tofu, name) => {
            let own = tofu::FUNCTIONS.iter().rev().position(|function| function.name == name);
            own.map(|from_end| (TABLE.len() - 1 - from_end) as u16).or_else(|| find(name))
        }
    }
}

pub fn name(function: u16) -> &'static str {
    TABLE[usize::from(function)].name
}

/// Whether the result depends on the [`Surroundings`], so that equal arguments may give another answer in another root.
pub(crate) fn reads_surroundings(function: u16) -> bool {
    TABLE[usize::from(function)].reads_surroundings
}

/// The type of the function's result, if that is always the same primitive.
pub(crate) fn primitive_result(function: u16) -> Option<&'static Type<'static>> {
    match TABLE[usize::from(function)].returns {
        Returns::Fixed(ty) if ty.is_primitive() => Some(ty),
        _ => None,
    }
}

/// Checks and converts `arguments`, then calls the function. An error's operand is the argument to blame.
#[inline]
pub fn call<'a>(
    function: u16,
    arena: &Arena<'a>,
    around: &dyn Surroundings<'a>,
    arguments: &[Value<'a>],
) -> Result<Value<'a>, EvalError> {
    TABLE[usize::from(function)].call(&Call { arena, around, arguments })
}
