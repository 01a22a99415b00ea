//! Variables, locals, outputs and checks.

use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{Check, Condition, Local, Op, Output, Span, Variable, VariableId};
use tfwave_core::value::{Type, Value};

use super::call;
use super::gather::{Named, Stage};
use super::lowerer::{Lowerer, Scope};
use super::types::invalid_default;
use crate::syntax::{Attribute, Block};

impl<'a, 's> Lowerer<'a, 's> {
    pub fn variable(&mut self, id: VariableId, named: &Named<'s>) -> Variable<'a> {
        let name = named.name();
        let block = named.block;
        let arguments = ["type", "default", "description", "sensitive", "ephemeral", "nullable", "const", "deprecated"];
        self.report.allow_only(block, &arguments, &["validation"]);
        if name == "_" || call::META.arguments.contains(&name) || call::META.blocks.contains(&name) {
            let detail =
                format!("`{name}` has its own meaning in a `module` block, so no variable can have that name.");
            self.report.error(block.labels[0].span, Code::ReservedName, detail);
        }
        let constraint = self.variable_constraint(block);
        let [sensitive, ephemeral, constant] =
            ["sensitive", "ephemeral", "const"].map(|flag| self.flag(block, flag) == Some(true));
        if constant && (sensitive || ephemeral) {
            self.report.error(
                block.header,
                Code::ConflictingArguments,
                "A `const` variable cannot be sensitive or ephemeral.",
            );
        }
        let validations = self.report.unlabelled(block, "validation");
        let variable = Variable {
            name: self.arena.str(name),
            span: block.header,
            constraint,
            defaults_from: constraint,
            default: None,
            description: self.text_argument(block, "description"),
            deprecated: self.text_argument(block, "deprecated"),
            sensitive,
            ephemeral,
            nullable: self.flag(block, "nullable").unwrap_or(true),
            constant,
            validations: self.each(validations, |this, validation| this.validation(id, name, validation)),
        };
        match self.gathered.overridden_variables.get(name) {
            Some(stages) => self.overridden_variable(variable, stages),
            None => Variable { default: self.own_default(block, constraint), ..variable },
        }
    }

    /// The default that `block` itself writes, for the type that it gives.
    fn own_default(&mut self, block: &Block<'s>, constraint: Option<&'a Type<'a>>) -> Option<Value<'a>> {
        let expr = block.body.value("default")?;
        let value = self.constant(expr)?;
        self.refuse_null_default(block, value, expr.span);
        let converted = constraint.map_or(Ok(value), |ty| self.default_of_type(value, ty, expr.span));
        self.report.ok(converted)
    }

    /// Each override converts the default as it then stands, and is to blame if that fails.
    /// Its type brings no `optional()` defaults along: those of the original still apply.
    fn overridden_variable(&mut self, variable: Variable<'a>, stages: &[Stage<'s>]) -> Variable<'a> {
        let mut default = None;
        for Stage { written, merged } in stages {
            let own_constraint = self.variable_constraint(written);
            default = self.own_default(written, own_constraint).or(default);
            if let Some(value) = default.filter(|_| !std::ptr::eq(*written, *merged)) {
                self.refuse_null_default(merged, value, written.header);
                let converted = self.variable_constraint(merged).map_or(Ok(value), |ty| self.arena.convert(value, ty));
                default = self.report.ok(converted.map_err(|error| invalid_default(written.header, &error)));
            }
        }
        let defaults_from = stages.first().and_then(|original| self.variable_constraint(original.written));
        let variable = Variable { defaults_from, ..variable };
        let default = default.map(|value| variable.convert(self.arena, value).unwrap_or(value));
        Variable { default, ..variable }
    }

    fn refuse_null_default(&mut self, block: &Block<'s>, value: Value<'a>, span: Span) {
        if value.is_null() && self.flag(block, "nullable") == Some(false) {
            self.report.error(span, Code::InvalidDefault, "With `nullable = false`, the default cannot be null.");
        }
    }

    fn validation(&mut self, id: VariableId, name: &str, block: &Block<'s>) -> Option<Condition> {
        let condition = self.condition(block)?;
        if !self.code.ops_of(condition.test).contains(&Op::Variable(id)) {
            let detail = format!("The condition must test the variable that it belongs to, `var.{name}`.");
            self.report.error(block.body.value("condition")?.span, Code::InvalidCondition, detail);
        }
        Some(condition)
    }

    fn condition(&mut self, block: &Block<'s>) -> Option<Condition> {
        self.report.allow_only(block, &["condition", "error_message"], &[]);
        let test = self.report.required(block, "condition");
        let message = self.report.required(block, "error_message");
        Some(Condition { test: self.expr(test?), message: self.expr(message?) })
    }

    /// The `precondition`, `postcondition` or `assert` blocks of `outer`.
    pub fn conditions(&mut self, outer: &Block<'s>, name: &'static str, scope: Scope<'s>) -> &'a [Condition] {
        let blocks = self.report.unlabelled(outer, name);
        self.each(blocks, |this, block| {
            let condition = this.within(scope, |this| this.condition(block))?;
            if !this.code.ops_of(condition.test).iter().any(|op| op.is_read() || matches!(op, Op::Invalid { .. })) {
                let detail = "The condition refers to nothing, so it would always give the same answer.";
                this.report.error(block.body.value("condition")?.span, Code::InvalidCondition, detail);
            }
            Some(condition)
        })
    }

    pub fn local(&mut self, Attribute { name, value }: &Attribute<'s>) -> Local<'a> {
        Local { name: self.arena.str(name.text), span: name.span, value: self.expr(value) }
    }

    pub fn output(&mut self, named: &Named<'s>) -> Option<Output<'a>> {
        let block = named.block;
        let arguments = ["value", "type", "description", "sensitive", "ephemeral", "depends_on", "deprecated"];
        self.report.allow_only(block, &arguments, &["precondition"]);
        let value = self.report.required(block, "value")?;
        Some(Output {
            name: self.arena.str(named.name()),
            span: block.header,
            value: self.expr(value),
            constraint: self.constraint(block),
            description: self.text_argument(block, "description"),
            deprecation: block.body.value("deprecated").and_then(|advice| self.text(advice).map(|_| advice.span)),
            sensitive: self.flag(block, "sensitive").unwrap_or(false),
            ephemeral: self.flag(block, "ephemeral").unwrap_or(false),
            depends_on: self.depends_on(block, Scope::MODULE),
            preconditions: self.conditions(block, "precondition", Scope::MODULE),
        })
    }

    pub fn check(&mut self, named: &Named<'s>) -> Check<'a> {
        let name = named.name();
        let block = named.block;
        self.report.allow_only(block, &[], &["data", "assert"]);
        if block.body.blocks_named("assert").next().is_none() {
            self.report.error(block.header, Code::MissingBlock, "A `check` block needs at least one `assert` block.");
        }
        let assertions = self.conditions(block, "assert", Scope { check: Some(name), ..Scope::MODULE });
        Check { name: self.arena.str(name), span: block.header, assertions }
    }
}
