//! `feature` blocks. Each file sees its own, and whatever `TG_FEATURE` sets.

use tfwave_core::value::Value;

use super::block::Block;
use super::config::Layer;
use super::variables::{FEATURES, parse_bool};
use super::{Checked, Config};

impl<'a> Config<'_, 'a> {
    pub(super) fn features(&self, layer: &Layer<'a>) -> Checked<Value<'a>> {
        let given = FEATURES.pairs(&self.reading.repository.environment)?.into_iter().map(|(name, _)| name);
        let declared = layer.document.top.blocks_named("feature").map(|block| block.label());
        self.object(declared.chain(given), |name| self.feature(layer, name))
    }

    pub(super) fn feature(&self, layer: &Layer<'a>, name: &'a str) -> Checked<Option<Value<'a>>> {
        let (reading, arena) = (self.reading, self.reading.arena);
        layer.features.get(reading, name, &format!("feature.{name}"), || {
            let given = FEATURES.pairs(&reading.repository.environment)?.into_iter().rfind(|given| given.0 == name);
            let given = given.map(|(_, text)| text);
            let value = match layer.document.top.blocks_named("feature").find(|block| block.label() == name) {
                None => given.map(|text| arena.string(text)),
                Some(section) => {
                    let block = Block::written(self, layer, section);
                    let default = block.value("default")?.ok_or_else(|| block.invalid("default", "is required"))?;
                    let not_a_bool = || block.invalid("default", "is a bool, and TG_FEATURE gives something else");
                    Some(match (given, default) {
                        (Some(text), Value::Bool(_)) => Value::Bool(parse_bool(text).ok_or_else(not_a_bool)?),
                        (Some(text), _) => arena.string(text),
                        (None, _) => default,
                    })
                }
            };
            Ok(value.map(|value| arena.object_from(&mut [("name", arena.shared_string(name)), ("value", value)])))
        })
    }
}
