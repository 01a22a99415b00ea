//! `feature` blocks.
//!
//! Before Terragrunt runs a unit, it turns each default into text, as if `TG_FEATURE` had given it. So every file that
//! is read for the unit sees every flag, and as a string, unless that very file gives it a bool for a default.

use tfwave_core::eval::hosted;
use tfwave_core::value::{Type, Value};

use super::Config;
use super::block::Block;
use super::inputs::{Depth, merge};
use super::layers::Layer;
use crate::environment::{FEATURES, parse_bool};
use crate::error::Checked;

impl<'a> Config<'_, 'a> {
    /// What `feature` stands for in `layer`.
    pub(crate) fn features(&self, layer: &Layer<'a>) -> Checked<Value<'a>> {
        let given = FEATURES.pairs(&self.reading.repository.environment)?.into_iter().map(|(name, _)| name);
        let declared = layer.document.top.blocks_named("feature").map(|block| block.label());
        let of_unit = self.with_unit(|unit| {
            let blocks = unit.merged().into_iter().flat_map(|layer| layer.document.top.blocks_named("feature"));
            Ok(blocks.map(|block| block.label()).collect::<Vec<_>>())
        })?;
        self.object(declared.chain(of_unit).chain(given), |name| self.feature(layer, name))
    }

    pub(crate) fn feature(&self, layer: &Layer<'a>, name: &'a str) -> Checked<Option<Value<'a>>> {
        let reading = self.reading;
        let arena = self.reading.arena;
        layer.features.get(reading, name, &format!("feature.{name}"), || {
            let section = layer.document.top.blocks_named("feature").find(|block| block.label() == name);
            let block = section.map(|section| Block::written(self, layer, section));
            let own = block.as_ref().map(|block| self.default_of(block)).transpose()?;
            let value = match (self.feature_as_given(name)?, own, &block) {
                (Some(Value::Str(text)), Some(Value::Bool(_)), Some(block)) => {
                    let not_a_bool = || block.invalid("default", "is a bool, and the flag is set to something else");
                    Some(Value::Bool(parse_bool(text).ok_or_else(not_a_bool)?))
                }
                (given, own, _) => given.or(own),
            };
            Ok(value.map(|value| arena.object_from(&mut [("name", arena.shared_string(name)), ("value", value)])))
        })
    }

    /// What `TG_FEATURE` sets the flag to, or else the unit's merged files.
    fn feature_as_given(&self, name: &str) -> Checked<Option<Value<'a>>> {
        let reading = self.reading;
        let arena = self.reading.arena;
        let set = FEATURES.pairs(&reading.repository.environment)?.into_iter().rfind(|given| given.0 == name);
        if let Some((_, text)) = set {
            return Ok(Some(arena.string(text)));
        }
        let default = self.with_unit(|unit| {
            let blocks = unit.blocks(&unit.merged(), "feature")?;
            blocks.iter().find(|block| block.label == name).map(|block| unit.default_of(block)).transpose()
        })?;
        Ok(default.map(|value| match value {
            _ if reading.is_discovering || value.as_str().is_some() => value,
            _ if value.holds_unknown() => reading.unknown_like(&Type::Any, value),
            _ => hosted::jsonencode(arena, value).unwrap_or(value),
        }))
    }

    fn default_of(&self, block: &Block<'_, 'a>) -> Checked<Value<'a>> {
        let defaults = block.values("default").collect::<Checked<Vec<_>>>()?.into_iter();
        let merged =
            defaults.reduce(|stronger, weaker| merge(self.reading.arena, weaker, stronger, Depth::MapsAndLists));
        merged.ok_or_else(|| block.invalid("default", "is required"))
    }

    /// Does `work` on the unit for which this is read, if there is one.
    fn with_unit<T: Default>(&self, work: impl FnOnce(&Self) -> Checked<T>) -> Checked<T> {
        if !self.is_read_by_function {
            return work(self);
        }
        let file = self.reading.unit_file(&self.unit);
        match self.reading.is_file(&file) {
            true => work(&Config::open(self.reading, &file, &self.unit, self.env)?),
            false => Ok(T::default()),
        }
    }
}
