//! Holds a provider's plan to the configuration that it was given.

use std::fmt::Write;

use super::propose::{child, counterpart, equivalent};
use super::{BlockSchema, Field, FieldKind, Nested, Nesting};
use crate::value::{PathStep, Value};

/// A broken rule. Its path is innermost first, and names no map key, which might be a secret.
struct Breach<'a> {
    rule: &'static str,
    path: Vec<PathStep<'a>>,
}

type Compliance<'a> = Result<(), Breach<'a>>;

fn require<'a>(holds: bool, rule: &'static str) -> Compliance<'a> {
    if holds { Ok(()) } else { Err(Breach { rule, path: Vec::new() }) }
}

impl<'a> Breach<'a> {
    fn under(mut self, step: PathStep<'a>) -> Self {
        self.path.push(step);
        self
    }
}

impl<'a> BlockSchema<'a> {
    /// Checks that `planned` keeps each configured value, or its prior one, and invents only computed ones.
    ///
    /// The error is a sentence that quotes no value.
    pub(crate) fn check_plan(&self, prior: Value<'a>, config: Value<'a>, planned: Value<'a>) -> Result<(), String> {
        self.check_object(prior, config, planned).map_err(|breach| {
            let mut place = String::new();
            for step in breach.path.iter().rev() {
                let _ = write!(place, "{step}");
            }
            format!("The plan for {} {}.", place.strip_prefix('.').unwrap_or("the resource"), breach.rule)
        })
    }

    fn check_object(&self, prior: Value<'a>, config: Value<'a>, planned: Value<'a>) -> Compliance<'a> {
        if planned.is_same_handle(config) {
            return Ok(());
        }
        check_presence(config, planned)?;
        self.fields.iter().zip(planned.children()).enumerate().try_for_each(|(index, (field, &planned))| {
            let checked = field.check(child(prior, index), child(config, index), planned);
            checked.map_err(|breach| breach.under(PathStep::Attribute(field.name)))
        })
    }
}

impl<'a> Field<'a> {
    fn check(&self, prior: Value<'a>, config: Value<'a>, planned: Value<'a>) -> Compliance<'a> {
        if self.flags.write_only {
            return require(planned.is_null(), "holds a value, though the attribute is write-only");
        }
        let is_the_providers = self.flags.computed && (!self.flags.optional || config.is_null());
        if is_the_providers || equivalent(planned, config) {
            return Ok(());
        }
        match self.kind {
            FieldKind::Block(nested) if nested.nesting == Nesting::Set => {
                check_presence(config, planned)?;
                require(planned.children().iter().all(|block| block.is_known()), "has a block that is unknown")
            }
            FieldKind::Block(nested) => nested.check(prior, config, planned),
            _ if config.is_null() => require(false, "has a value that is neither configured nor computed"),
            _ if !prior.is_null() && equivalent(planned, prior) => Ok(()),
            FieldKind::NestedAttribute(nested) => nested.check(prior, config, planned),
            FieldKind::Attribute => require(false, "is neither the configured value nor the prior one"),
        }
    }
}

impl<'a> Nested<'a> {
    fn check(&self, prior: Value<'a>, config: Value<'a>, planned: Value<'a>) -> Compliance<'a> {
        if self.is_one_object() {
            return self.block.check_object(prior, config, planned);
        }
        check_presence(config, planned)?;
        let same_count = planned.children().len() == config.children().len();
        if self.nesting == Nesting::Set {
            // Items that hold unknowns may yet turn out equal.
            return require(same_count || planned.holds_unknown() || config.holds_unknown(), WRONG_ITEMS);
        }
        require(same_count, WRONG_ITEMS)?;
        planned.children().iter().enumerate().try_for_each(|(index, &object)| {
            let Some(config) = counterpart(planned, index, config) else { return require(false, WRONG_ITEMS) };
            let prior = counterpart(planned, index, prior).unwrap_or(Value::NULL);
            self.block.check_object(prior, config, object).map_err(|breach| breach.under(PathStep::Index(index as i64)))
        })
    }
}

const WRONG_ITEMS: &str = "does not have the items that are configured";

fn check_presence<'a>(config: Value<'a>, planned: Value<'a>) -> Compliance<'a> {
    require(config.is_null() || !planned.is_null(), "is null, though it is configured")?;
    require(planned.is_null() || !config.is_null(), "is present, though it is not configured")?;
    require(planned.is_known() || !config.is_known(), "is unknown, though it is configured")?;
    require(config.is_known() || !planned.is_known(), "is known, though its configuration is not")
}
