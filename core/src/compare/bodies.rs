//! A block's body as an object, with no schema: an argument is an attribute, and the blocks of one name are a tuple.

use super::assumptions::holds_failure;
use super::expressions::call;
use super::instances::{Evaluation, Frame, Item};
use crate::eval::hosted;
use crate::ir::{Attribute, Block, Body, Condition};
use crate::value::Value;

/// The attributes of an object that is being put together.
pub(super) type Settings<'a> = Vec<(&'a str, Value<'a>)>;

impl<'a> Evaluation<'_, '_, 'a> {
    /// An object of those `settings` that are not null, since an argument that is null is one that is not set.
    pub fn settings(&self, mut settings: Settings<'a>) -> Value<'a> {
        settings.retain(|(_, value)| !value.is_null());
        self.arena.object_from(&mut settings)
    }

    /// Null if there are no `items`.
    pub fn listed(&self, items: &[Value<'a>]) -> Value<'a> {
        if items.is_empty() { Value::NULL } else { self.arena.tuple(self.arena.slice(items)) }
    }

    /// One that `is_for_program` goes to a provider that may open the files that it names.
    pub fn body(&mut self, frame: &mut Frame<'a>, body: &Body<'a>, is_for_program: bool) -> Settings<'a> {
        let mut settings = Vec::with_capacity(body.attributes.len());
        for attribute in body.attributes {
            let value = self.argument(frame, attribute, is_for_program);
            self.handed_on.extend(is_for_program.then_some((attribute.name, value)));
            settings.push((attribute.name, value));
        }
        let mut blocks: Vec<_> = body.blocks.iter().collect();
        blocks.sort_by_key(|block| block.name);
        for namesakes in blocks.chunk_by(|a, b| a.name == b.name) {
            let value = self.blocks(frame, namesakes, is_for_program);
            settings.push((namesakes[0].name, value));
        }
        settings
    }

    fn argument(&mut self, frame: &mut Frame<'a>, attribute: &Attribute<'a>, is_for_program: bool) -> Value<'a> {
        let mut value = self.value(frame, attribute.value);
        let Some(blocks) = attribute.as_blocks else { return value };
        // In JSON, only the schema tells which reading holds.
        let mut blocks: Vec<_> = blocks.iter().collect();
        blocks.sort_by_key(|block| block.name);
        for namesakes in blocks.chunk_by(|a, b| a.name == b.name) {
            let other_reading = self.blocks(frame, namesakes, is_for_program);
            self.assume_blocks(namesakes[0].name, other_reading);
            if holds_failure(value) {
                value = other_reading;
            }
        }
        value
    }

    fn blocks(&mut self, frame: &mut Frame<'a>, blocks: &[&Block<'a>], is_for_program: bool) -> Value<'a> {
        let mut objects = Vec::new();
        for block in blocks {
            let content = |this: &mut Self, frame: &mut Frame<'a>| {
                let mut settings = this.body(frame, &block.body, is_for_program);
                let labels: Vec<_> = block.labels.iter().map(|&label| this.value(frame, label)).collect();
                settings.push(("(labels)", this.listed(&labels)));
                this.settings(settings)
            };
            let Some(dynamic) = block.dynamic else {
                objects.push(content(self, frame));
                continue;
            };
            let (collection, marks) = self.value(frame, dynamic.for_each).unmark();
            if collection.as_items().is_some() || collection.as_record().is_some() {
                for parts in hosted::entries(collection) {
                    if self.spend(1).is_ok() {
                        let object = self.with_item(frame, Item::known(parts), content);
                        objects.push(self.arena.mark(object, marks));
                    }
                }
            } else {
                let item = self.any_item(frame, collection);
                let object = self.with_item(frame, item, content);
                objects.push(self.arena.mark(self.terms.unknown(call("dynamic"), &[collection, object]), marks));
            }
        }
        self.listed(&objects)
    }

    /// Each of `conditions`. The message of one that is known to hold is never seen, and is left out.
    pub fn conditions(&mut self, frame: &mut Frame<'a>, conditions: &[Condition]) -> Vec<Value<'a>> {
        let evaluate = |condition: &Condition| {
            let test = self.value(frame, condition.test);
            let message =
                if self.truth(test) == Some(true) { Value::NULL } else { self.value(frame, condition.message) };
            self.settings(vec![("condition", test), ("error_message", message)])
        };
        conditions.iter().map(evaluate).collect()
    }

    /// Those of `conditions` that are not known to hold. Null if there are none.
    pub fn open_conditions(&mut self, frame: &mut Frame<'a>, conditions: &[Condition]) -> Value<'a> {
        let mut open = self.conditions(frame, conditions);
        open.retain(|it| it.as_record().and_then(|it| self.truth(it.get("condition")?)) != Some(true));
        self.listed(&open)
    }
}
