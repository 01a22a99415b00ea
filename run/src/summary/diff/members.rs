//! The attributes, nested blocks and map entries of a value.

use std::ptr;

use tfwave_core::provider::{BlockSchema, FieldKind, Nesting};
use tfwave_core::value::{Marks, PathStep, Value};

use super::writer::Identity;
use super::{Label, Pair, Secrets, Sign, Writer, align, label};

/// Shown even when unchanged, since they say which object is meant.
const IDENTIFYING: [&str; 2] = ["id", "name"];

/// An attribute or map entry that is shown.
struct Member<'a> {
    key: &'a str,
    label: Label<'a>,
    width: usize,
    pair: Pair<'a>,
    kind: FieldKind<'a>,
}

impl Member<'_> {
    fn is_block(&self) -> bool {
        matches!(self.kind, FieldKind::Block(_))
    }
}

impl<'a> Writer<'_, 'a> {
    /// The inside of a map or object.
    pub(super) fn members(&mut self, pair: Pair<'a>, shape: Option<Shape<'a>>) {
        let address =
            |side: Option<Value<'a>>| side.and_then(Value::as_record).map_or(0, |it| ptr::from_ref(it).addr());
        let schema = shape.map(|shape| (ptr::from_ref(shape.block()).addr(), matches!(shape, Shape::Map(_))));
        let identity = Identity { before: address(pair.before), after: address(pair.after), schema };
        self.once(identity, |this| match (pair.before, pair.after) {
            (None, Some(only)) | (Some(only), None) if shape.is_none() && this.shows_all_of(only) => {
                this.write_all_members(pair, only);
            }
            _ => this.write_members(pair, shape),
        });
    }

    fn shows_all_of(&self, value: Value<'a>) -> bool {
        !self.hides_empty || matches!(value, Value::Map(_)) || !value.children().iter().copied().any(is_blank)
    }

    /// Most of a plan is values that are added or removed whole. Their labels depend only on their shape.
    fn write_all_members(&mut self, pair: Pair<'a>, only: Value<'a>) {
        let Some(record) = only.as_record() else { return };
        let labels = self.labels.of(self.arena, record.keys, matches!(only, Value::Map(_)));
        for ((key, value), &label) in record.entries().zip(labels) {
            let member = pair.map(|_| Some(value));
            self.at(PathStep::Attribute(key), |this| this.value(Label::verbatim(label), member, "", None));
        }
    }

    fn write_members(&mut self, pair: Pair<'a>, shape: Option<Shape<'a>>) {
        let (schema, each) = match shape {
            Some(Shape::Map(block)) => (None, Some(Shape::Object(block))),
            _ => (shape.map(Shape::block), None),
        };
        let is_map = pair.sides().any(|value| matches!(value, Value::Map(_)));
        let (shown, unchanged) = self.shown_members(pair, schema, is_map);
        let attributes = shown.iter().filter(|member| !member.is_block());
        let width = label::common_width(attributes.clone().map(|member| member.width));
        for member in attributes {
            let label = member.label.padded(width.saturating_sub(member.width));
            let schema = Shape::of(member.kind).or(each);
            self.at(PathStep::Attribute(member.key), |this| this.value(label, member.pair, "", schema));
        }
        for &Member { key, pair, kind, .. } in shown.iter().filter(|member| member.is_block()) {
            self.at(PathStep::Attribute(key), |this| this.blocks(key, pair, Shape::of(kind)));
        }
        self.hidden(unchanged, if is_map { "element" } else { "attribute" });
    }

    /// The members that are worth a line, and how many others are there but unchanged.
    fn shown_members(
        &self,
        pair: Pair<'a>,
        schema: Option<&'a BlockSchema<'a>>,
        is_map: bool,
    ) -> (Vec<Member<'a>>, usize) {
        let [old, new] = [pair.before, pair.after].map(|side| side.and_then(Value::as_record));
        let [old_keys, new_keys] = [old, new].map(|record| record.map_or(&[][..], |record| record.keys));
        let links = align::keys(old_keys, new_keys);
        let holds_marks = |member: &Pair<'_>| !member.both(|value| value.deep_marks().is_empty());
        let secrets: Vec<_> = match schema {
            Some(_) if holds_marks(&pair) => links.clone().map(|link| pair.child(link)).filter(holds_marks).collect(),
            _ => Vec::new(),
        };
        let secret_texts = Secrets::of(secrets.iter().flat_map(|secret| secret.sides()));
        let mut shown = Vec::with_capacity(old_keys.len().max(new_keys.len()));
        let mut unchanged = 0;
        for link in links {
            let key = link.1.map(|b| new_keys[b]).or(link.0.map(|a| old_keys[a])).unwrap_or_default();
            // An object mostly has the very keys of its schema.
            let in_place =
                |schema: &'a BlockSchema<'a>| schema.fields.get(link.1.or(link.0)?).filter(|it| it.name == key);
            let field = schema.and_then(|schema| in_place(schema).or_else(|| schema.field(key)));
            let kind = field.map_or(FieldKind::Attribute, |field| field.kind);
            let mut member = pair.child(link);
            if let Some(field) = field {
                member = member.without_nulls();
                if field.flags.sensitive || field.flags.computed && !holds_marks(&member) && copies(member, &secrets) {
                    member = member.map(|value| Some(self.arena.mark(value, Marks::SENSITIVE)));
                } else if field.flags.computed {
                    member = member.map(|value| Some(secret_texts.hide(self.arena, value)));
                }
            }
            let is_empty = |value: Value<'_>| value.as_items().is_some_and(<[_]>::is_empty);
            if member.sides().next().is_none() || matches!(kind, FieldKind::Block(_)) && member.both(is_empty) {
                continue;
            }
            if self.hides_empty && !is_map && member.both(is_blank) {
                continue;
            }
            let identifies = || {
                if self.identifying_depth == Some(self.depth) {
                    member.both(|value| value.children().is_empty() && !is_blank(value))
                } else {
                    IDENTIFYING.contains(&key) && member.both(|value| value.as_str().is_some())
                }
            };
            if member.sign() != Sign::Same || identifies() {
                let label = Label::of_member(key, is_map);
                shown.push(Member { key, label, width: label.width(), pair: member, kind });
            } else {
                unchanged += 1;
            }
        }
        (shown, unchanged)
    }

    /// The nested blocks of one type, as they are written in a configuration.
    fn blocks(&mut self, name: &str, pair: Pair<'a>, shape: Option<Shape<'a>>) {
        let inner = shape.map(|shape| Shape::Object(shape.block()));
        if pair.both(|value| value.as_items().is_some()) {
            let start = self.diff.rows.len();
            let outer = self.pathless;
            self.pathless |= pair.is_set();
            self.items(pair, &format!("{name} block"), |this, block| {
                this.value(Label::of_block(name), block, "", inner)
            });
            self.pathless = outer;
            self.blame_blocks(start, pair.is_set());
        } else {
            self.value(Label::of_block(name), pair, "", shape);
        }
    }

    /// A list or set of blocks has no line of its own, so a replacement that it forces is put on its changed blocks.
    fn blame_blocks(&mut self, start: usize, is_last_stop: bool) {
        if self.forces_replacement(is_last_stop) {
            for row in self.diff.rows[start..].iter_mut().filter(|row| row.depth == self.depth) {
                row.forces_replacement |= !matches!(row.sign, Sign::Same | Sign::Note);
            }
        }
    }
}

/// Where in a value the objects that a nested schema describes lie.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    /// The value is such an object, or a list or set of them.
    Object(&'a BlockSchema<'a>),
    Map(&'a BlockSchema<'a>),
}

impl<'a> Shape<'a> {
    fn of(kind: FieldKind<'a>) -> Option<Self> {
        let (FieldKind::NestedAttribute(nested) | FieldKind::Block(nested)) = kind else { return None };
        Some(if nested.nesting == Nesting::Map { Shape::Map(nested.block) } else { Shape::Object(nested.block) })
    }

    fn block(self) -> &'a BlockSchema<'a> {
        let (Shape::Object(block) | Shape::Map(block)) = self;
        block
    }
}

fn is_blank(value: Value<'_>) -> bool {
    let is_collection = value.as_items().is_some() || value.as_record().is_some();
    value.marks().is_empty()
        && (value.is_null() || value.as_str() == Some("") || is_collection && value.children().is_empty())
}

/// Whether a provider copied one of `secrets` into `member` and lost the mark, as `terraform_data` does in `output`.
fn copies(member: Pair<'_>, secrets: &[Pair<'_>]) -> bool {
    member
        .sides()
        .filter(|value| value.is_known())
        .any(|value| secrets.iter().flat_map(|secret| secret.sides()).any(|secret| secret.raw_equals(value)))
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use tfwave_core::arena::{Arena, Arenas};
    use tfwave_core::provider::{Field, FieldFlags, Nested};
    use tfwave_core::value::{Type, json};

    use super::*;

    /// A firewall with a set of `rule` blocks and a list of `disk` blocks, each with a `port` and a sensitive `key`.
    fn firewall<'a>(arena: &Arena<'a>) -> &'a BlockSchema<'a> {
        let attribute = |name, ty, sensitive| Field {
            name,
            ty,
            kind: FieldKind::Attribute,
            flags: FieldFlags { sensitive, ..FieldFlags::default() },
        };
        let inner = [attribute("port", &Type::Number, false), attribute("key", &Type::String, true)];
        let block = arena.alloc(BlockSchema::new(arena, &inner));
        let blocks = |name, nesting, ty| {
            let kind = FieldKind::Block(Nested { nesting, block, min_items: 0, max_items: 0 });
            Field { name, ty: arena.alloc(ty), kind, flags: FieldFlags::default() }
        };
        let fields = [
            attribute("name", &Type::String, false),
            blocks("rule", Nesting::Set, Type::Set(block.ty)),
            blocks("disk", Nesting::List, Type::List(block.ty)),
        ];
        arena.alloc(BlockSchema::new(arena, &fields))
    }

    #[test]
    fn nested_blocks_read_as_blocks_and_keep_the_schemas_secrets() {
        let arenas = Arenas::default();
        let arena = &arenas.lend();
        let schema = firewall(arena);
        let [before, after] = [
            r#"{"name": "a", "rule": [{"port": 22}, {"port": 80}], "disk": [{"port": 1}, {"port": 2, "key": "old"}]}"#,
            r#"{"name": "a", "rule": [{"port": 22}, {"port": 443}], "disk": [{"port": 1}, {"port": 3, "key": "new"}]}"#,
        ]
        .map(|text| json::decode(arena, text, schema.ty).ok());
        let disk_port = [PathStep::Attribute("disk"), PathStep::Index(1), PathStep::Attribute("port")];
        let replace_paths = arena.slice(&[&*arena.slice(&disk_port), &[PathStep::Attribute("rule")]]);

        let mut writer = Writer::new(arena, "");
        writer.replace_paths = replace_paths;
        writer.members(Pair { before, after }, Some(Shape::Object(schema)));
        let lines = writer.diff.lines().map(|line| {
            let forces = if line.forces_replacement { " !" } else { "" };
            format!("{}{} {}{forces}\n", "  ".repeat(line.depth), line.sign.symbol(), line.text)
        });
        expect![[r#"
              name = "a"
              # 1 unchanged disk block
            ~ disk {
              ~ key  = (sensitive value)
              ~ port = 2 -> 3 !
              }
            ~ rule { !
              ~ port = 80 -> 443
              }
              # 1 unchanged rule block
        "#]]
        .assert_eq(&lines.collect::<String>());
    }
}
