//! The limits that keep one odd root from taking a run down. `docs/limits.md` explains each.

use std::ops::Index;

use bytesize::ByteSize;

use crate::diagnostic::{Code, EvalError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    FileSize,
    DataFileSize,
    Nesting,
    TemplateDepth,
    ModuleDepth,
    ModuleCalls,
    ModuleInstances,
    Instances,
    Iterations,
    ValueSize,
    Memory,
    NumberDigits,
    FormatWidth,
}

pub struct Definition {
    pub limit: Limit,
    /// The key in `[limits]`.
    pub name: &'static str,
    pub default: usize,
    /// The most that a 32-bit index, the stack or the arithmetic has room for.
    pub ceiling: usize,
    pub is_bytes: bool,
    code: Code,
    /// A sentence with `{}` for the amount.
    rule: &'static str,
}

const MIB: usize = 1 << 20;
const BILLION: usize = 1_000_000_000;

impl Definition {
    const fn count(limit: Limit, name: &'static str, default: usize, ceiling: usize) -> Self {
        Self { limit, name, default, ceiling, is_bytes: false, code: Code::ValueTooLarge, rule: "" }
    }

    const fn bytes(limit: Limit, name: &'static str, default: usize, ceiling: usize) -> Self {
        Self { is_bytes: true, ..Self::count(limit, name, default, ceiling) }
    }

    const fn says(self, code: Code, rule: &'static str) -> Self {
        Self { code, rule, ..self }
    }

    /// `amount` as messages give it.
    pub fn show(&self, amount: usize) -> String {
        if self.is_bytes { ByteSize(amount as u64).to_string().replace(".0 ", " ") } else { amount.to_string() }
    }
}

/// In the order of [`Limit`].
pub const DEFINITIONS: [Definition; 13] = [
    Definition::bytes(Limit::FileSize, "file_size", 64 * MIB, 1024 * MIB)
        .says(Code::FileTooLarge, "The limit on a configuration or variables file is {}."),
    Definition::bytes(Limit::DataFileSize, "data_file_size", 512 * MIB, usize::MAX)
        .says(Code::FileTooLarge, "The limit on a file that a function reads is {}."),
    Definition::count(Limit::Nesting, "nesting", 256, 2000)
        .says(Code::NestedTooDeeply, "The limit on nesting in blocks, brackets, templates and values is {} levels."),
    Definition::count(Limit::TemplateDepth, "template_depth", 16, 200)
        .says(Code::TemplatesNestedTooDeeply, "The limit on templates that render one another is {} levels."),
    Definition::count(Limit::ModuleDepth, "module_depth", 64, 1000)
        .says(Code::ModulesNestedTooDeeply, "The limit on modules inside modules is {} levels. Does one call itself?"),
    Definition::count(Limit::ModuleCalls, "module_calls", 200_000, BILLION)
        .says(Code::TooManyModuleCalls, "The limit on one root's module calls, counting those inside modules, is {}."),
    Definition::count(Limit::ModuleInstances, "module_instances", 500_000, BILLION)
        .says(Code::TooManyInstances, "The limit on the module instances of one root is {}."),
    Definition::count(Limit::Instances, "instances", 2_000_000, BILLION)
        .says(Code::TooManyInstances, "The limit on the resource instances of one root is {}."),
    Definition::count(Limit::Iterations, "iterations", 50_000_000, usize::MAX)
        .says(Code::TooManyIterations, "The limit on the turns of all the loops of one root is {}."),
    Definition::bytes(Limit::ValueSize, "value_size", 128 * MIB, 16_384 * MIB)
        .says(Code::ValueTooLarge, "The limit on one value is {}, counting 16 bytes for each item in it."),
    Definition::bytes(Limit::Memory, "memory", 512 * MIB, usize::MAX)
        .says(Code::ValuesTooLarge, "The limit on all the large values of one root together is {}."),
    Definition::count(Limit::NumberDigits, "number_digits", 20_000, 150_000)
        .says(Code::NumberOutOfRange, "The limit on a number is {} digits before its point, or as many zeros after."),
    Definition::count(Limit::FormatWidth, "format_width", 1_000_000, BILLION)
        .says(Code::FormatTooWide, "The limit on a width or precision in a format is {}."),
];

impl Limit {
    /// The error of passing this limit when it is `amount`.
    #[cold]
    pub fn passed(self, amount: usize) -> EvalError {
        let definition @ Definition { name, code, rule, .. } = &DEFINITIONS[self as usize];
        let rule = rule.replace("{}", &definition.show(amount));
        EvalError::of_limit(*code, format!("{rule} To allow more, set limits.{name} in tfwave.toml."))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits([usize; DEFINITIONS.len()]);

impl Default for Limits {
    fn default() -> Self {
        Self(DEFINITIONS.map(|definition| definition.default))
    }
}

impl Index<Limit> for Limits {
    type Output = usize;

    #[inline]
    fn index(&self, limit: Limit) -> &usize {
        &self.0[limit as usize]
    }
}

impl Limits {
    /// `amount` must not be above the limit's ceiling.
    pub fn with(mut self, limit: Limit, amount: usize) -> Self {
        self.0[limit as usize] = amount;
        self
    }

    #[inline]
    pub fn check(&self, limit: Limit, amount: usize) -> Result<(), EvalError> {
        if amount <= self[limit] { Ok(()) } else { Err(self.passed(limit)) }
    }

    /// Holds a value of so many items to [`Limit::ValueSize`], before it is built.
    #[inline]
    pub(crate) fn check_items(&self, items: usize) -> Result<(), EvalError> {
        self.check(Limit::ValueSize, items.saturating_mul(size_of::<crate::value::Value<'_>>()))
    }

    pub fn passed(&self, limit: Limit) -> EvalError {
        limit.passed(self[limit])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_definition_is_at_its_limits_place() {
        assert!(DEFINITIONS.iter().enumerate().all(|(place, definition)| definition.limit as usize == place));
    }
}
