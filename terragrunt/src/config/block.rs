//! A block as the merged files give it. Each argument is evaluated when it is read.

use hashbrown::HashMap;
use tfwave_core::diagnostic::{Code, Place};
use tfwave_core::ir::Span;
use tfwave_core::value::{Cause, Outside, Record, Type, Value};
use tfwave_fetch::Environment;

use super::Config;
use super::layers::{Layer, Merge};
use crate::error::{Checked, UnitError};
use tfwave_loader::lower::Section;

pub(crate) struct Block<'c, 'a> {
    config: &'c Config<'c, 'a>,
    pub name: &'a str,
    pub label: &'a str,
    /// Strongest first, and never empty.
    parts: Vec<(&'c Layer<'a>, Part<'a>)>,
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Written(&'a Section<'a>),
    /// `remote_state` and `generate` can also be given as arguments.
    Computed(&'a Record<'a>, Span),
}

impl<'c, 'a> Block<'c, 'a> {
    pub fn written(config: &'c Config<'c, 'a>, layer: &'c Layer<'a>, section: &'a Section<'a>) -> Self {
        Self { config, name: section.name, label: section.label(), parts: vec![(layer, Part::Written(section))] }
    }

    /// The arguments that lie outside any block.
    pub fn top(config: &'c Config<'c, 'a>, layers: &[&'c Layer<'a>]) -> Self {
        let parts = layers.iter().map(|&layer| (layer, Part::Written(&layer.document.top))).collect();
        Self { config, name: "", label: "", parts }
    }

    /// Without the parts that the weakest merge of the kind `merge` discards, where that merge keeps only its own.
    pub fn since_last(&self, merge: Merge) -> Self {
        let start = self.parts.iter().rposition(|(layer, _)| layer.merge == merge).unwrap_or(0);
        Self { parts: self.parts[start..].to_vec(), ..*self }
    }

    /// Each value that is given for `name` and is not null, strongest first.
    pub fn values(&self, name: &str) -> impl Iterator<Item = Checked<Value<'a>>> {
        let given = self.parts.iter().filter_map(move |&(layer, part)| match part {
            Part::Written(section) => Some(self.config.evaluate(layer, section.attribute(name)?.value)),
            Part::Computed(record, _) => record.get(name).map(Ok),
        });
        let arena = self.config.reading.arena;
        given.map(|value| Ok(arena.unmark_deep(value?))).filter(|value| !value.as_ref().is_ok_and(|it| it.is_null()))
    }

    pub fn value(&self, name: &str) -> Checked<Option<Value<'a>>> {
        self.values(name).next().transpose()
    }

    pub fn to_value(&self) -> Checked<Value<'a>> {
        let names = self.parts.iter().flat_map(|&(_, part)| match part {
            Part::Written(section) => section.attributes.iter().map(|attribute| attribute.name).collect(),
            Part::Computed(record, _) => record.keys.to_vec(),
        });
        self.config.object(names, |name| Ok(Some(self.value(name)?.unwrap_or(Value::NULL))))
    }

    /// `value`, which is given for `name`, as a `ty` that is wholly known.
    pub fn settled(&self, name: &str, value: Value<'a>, ty: &'a Type<'a>) -> Checked<Value<'a>> {
        if value.holds_unknown() {
            return Err(self.unknown(name, value));
        }
        self.config.reading.arena.convert(value, ty).map_err(|_| self.invalid(name, &format!("must be a {ty}")))
    }

    pub fn known(&self, name: &str, ty: &'a Type<'a>) -> Checked<Option<Value<'a>>> {
        self.value(name)?.map(|value| self.settled(name, value, ty)).transpose()
    }

    pub fn text(&self, name: &str) -> Checked<Option<&'a str>> {
        Ok(self.known(name, &Type::String)?.and_then(Value::as_str))
    }

    pub fn required(&self, name: &str) -> Checked<&'a str> {
        self.text(name)?.ok_or_else(|| self.invalid(name, "is required"))
    }

    pub fn flag(&self, name: &str) -> Checked<Option<bool>> {
        Ok(self.known(name, &Type::Bool)?.map(|flag| matches!(flag, Value::Bool(true))))
    }

    pub fn count(&self, name: &str) -> Checked<Option<u64>> {
        let parse =
            |text: &str| text.parse().map_err(|_| self.invalid(name, "must be a whole number, and not negative"));
        self.text(name)?.map(parse).transpose()
    }

    /// Tells it from a block of the same kind and label that is merged from other files.
    pub fn identity(&self) -> (Option<&'a str>, &'a str) {
        (self.parts[0].0.label, self.label)
    }

    /// The strings that all the merged files give, weakest first.
    pub fn texts(&self, name: &str) -> Checked<Vec<&'a str>> {
        let lists = self.values(name).map(|list| self.settled(name, list?, &Type::List(&Type::String)));
        let lists = lists.collect::<Checked<Vec<_>>>()?;
        Ok(lists.iter().rev().flat_map(|list| list.children()).filter_map(|item| item.as_str()).collect())
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Checked<Option<T>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        let chosen = choices.iter().find(|(word, _)| *word == text).map(|(_, choice)| Some(*choice));
        chosen.ok_or_else(|| self.invalid(name, &format!("must be one of {}", words())))
    }

    /// The blocks called `name` inside, weakest first. One with the label of a weaker one takes its place, or
    /// in `errors` adds to it.
    pub fn nested(&self, name: &str) -> Vec<Self> {
        let mut blocks: Vec<Self> = Vec::new();
        for &(layer, part) in self.parts.iter().rev() {
            let Part::Written(outer) = part else { continue };
            for block in outer.blocks_named(name).map(|section| Self::written(self.config, layer, section)) {
                match blocks.iter_mut().find(|weaker| weaker.label == block.label) {
                    Some(weaker) if self.name == "errors" => drop(weaker.parts.splice(..0, block.parts)),
                    Some(weaker) => *weaker = block,
                    None => blocks.push(block),
                }
            }
        }
        blocks
    }

    /// Where `name` is set, or else the block's header.
    pub fn place(&self, name: &str) -> Place {
        let set = self.parts.iter().find_map(|&(layer, part)| match part {
            Part::Written(section) => Some((layer, layer.document.code.span(section.attribute(name)?.value))),
            Part::Computed(..) => None,
        });
        let (layer, span) = set.unwrap_or_else(|| match self.parts[0] {
            (layer, Part::Written(&Section { span, .. }) | Part::Computed(_, span)) => (layer, span),
        });
        self.config.reading.place(layer.document, span)
    }

    pub fn environment(&self) -> &'a Environment {
        &self.config.reading.repository.environment
    }

    pub fn address(&self, name: &str) -> String {
        [self.name, self.label, name].into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(".")
    }

    pub fn invalid(&self, name: &str, error: &str) -> UnitError {
        UnitError::error(Code::InvalidTerragruntSetting, format!("{} {error}.", self.address(name)))
            .at(self.place(name))
    }

    pub fn unknown(&self, name: &str, value: Value<'a>) -> UnitError {
        let (cause, origins) = Outside::of(value).map_or_else(
            || (Cause::Data, vec!["a function whose result differs from run to run".to_owned()]),
            |from| (from.cause(), from.origins()),
        );
        UnitError::unknown(self.address(name), self.place(name), cause, origins)
    }
}

impl<'a> Config<'_, 'a> {
    /// The blocks called `name` in `layers`, one for each label, merged as Terragrunt merges that kind.
    pub(crate) fn blocks<'c>(&'c self, layers: &[&'c Layer<'a>], name: &'a str) -> Checked<Vec<Block<'c, 'a>>> {
        let mut blocks = Vec::<Block<'c, 'a>>::new();
        let mut by_label = HashMap::new();
        for &layer in layers {
            let written = layer.document.top.blocks_named(name).map(|block| (block.label(), Part::Written(block)));
            for (label, part) in written.chain(self.computed(layer, name)?) {
                let block = Block { config: self, name, label, parts: vec![(layer, part)] };
                let at = *by_label.entry(label).or_insert(blocks.len());
                let Some(stronger) = blocks.get_mut(at) else {
                    blocks.push(block);
                    continue;
                };
                let is_repeated = stronger.parts.iter().any(|(other, _)| std::ptr::eq(*other, layer));
                match (name, layer.merge) {
                    _ if is_repeated => return Err(block.invalid("", "is given twice")),
                    ("generate", Merge::Shallow) => {
                        return Err(block.invalid("", "is also in the including file, which needs a deep merge"));
                    }
                    ("terraform" | "dependencies", _) | ("dependency" | "errors" | "feature", Merge::Deep) => {
                        stronger.parts.push((layer, part))
                    }
                    _ => {}
                }
            }
        }
        Ok(blocks)
    }

    /// The one block called `name` in the merged files.
    pub(crate) fn block(&self, name: &'a str) -> Checked<Option<Block<'_, 'a>>> {
        Ok(self.blocks(&self.merged(), name)?.into_iter().next())
    }

    fn computed(&self, layer: &Layer<'a>, name: &str) -> Checked<Vec<(&'a str, Part<'a>)>> {
        let top = Block::top(self, &[layer]);
        let (Some(attribute), Some(value)) = (layer.document.top.attribute(name), top.value(name)?) else {
            return Ok(Vec::new());
        };
        let record = |value: Value<'a>| match value {
            Value::Unknown(_) => Err(top.unknown(name, value)),
            _ => value.as_record().ok_or_else(|| top.invalid(name, "must be an object")),
        };
        let labelled = if name == "generate" { record(value)?.entries().collect() } else { vec![("", value)] };
        labelled
            .into_iter()
            .map(|(label, value)| Ok((label, Part::Computed(record(value)?, attribute.name_span))))
            .collect()
    }
}
