//! Expressions and block bodies: what each refers to, and its value where that needs no context.

use std::fmt::Write;

use tfwave_core::arena::Arena;
use tfwave_core::eval::evaluate;
use tfwave_core::ir::{Attribute, BinaryOp, Block, Body, Expr, Module, Op, Part, PathKind, Reference, Repeat};
use tfwave_core::provider::{BlockSchema, Field, FieldKind, Nested, Nesting};
use tfwave_core::value::json::decode_implied;
use tfwave_core::value::{PathStep, Type, Value};

use crate::plan_json::json::Json;
use crate::plan_json::modules::steps_of;

#[derive(Clone, Copy)]
pub(super) struct Expressions<'r, 'a> {
    arena: &'r Arena<'a>,
    module: &'a Module<'a>,
    /// The key of the enclosing block is `count.index`, not `each.key`.
    counted: bool,
}

impl<'r, 'a> Expressions<'r, 'a> {
    pub fn new(arena: &'r Arena<'a>, module: &'a Module<'a>) -> Self {
        Self { arena, module, counted: false }
    }

    pub fn within(self, repeat: Repeat) -> Self {
        Self { counted: matches!(repeat, Repeat::Count(_)), ..self }
    }

    fn constant_text(self, expr: Expr) -> Option<&'a str> {
        self.module.code.constant(expr)?.as_str()
    }

    pub fn write(self, json: &mut Json, expr: Expr) {
        self.write_parts(json, self.constant(expr), &[expr]);
    }

    pub fn write_depends_on(self, json: &mut Json, entries: &[Expr]) {
        let references = entries.iter().flat_map(|&entry| self.module.references(entry));
        let mut text = String::new();
        json.optional_array("depends_on", references, |json, reference| {
            self.spell(&reference, &mut text, &mut Vec::new());
            json.string(&text);
        });
    }

    /// Only a schema says how nested blocks are listed, so without one there are only arguments.
    pub fn write_body(self, json: &mut Json, body: &Body<'a>, schema: Option<&BlockSchema<'a>>) {
        let field = |name| schema.and_then(|schema| schema.field(name));
        let is_block_type = |name| field(name).is_some_and(|field| matches!(field.kind, FieldKind::Block(_)));
        json.raw("{");
        let mut blocks: Vec<_> = written_blocks(body).collect();
        for Attribute { name, value, as_blocks, .. } in body.attributes {
            if is_block_type(name) {
                blocks.extend(as_blocks.unwrap_or_default());
            } else {
                self.write(json.key(name), *value);
            }
        }
        blocks.sort_by_key(|block| block.name);
        for blocks in blocks.chunk_by(|a, b| a.name == b.name) {
            match field(blocks[0].name) {
                Some(&Field { name, kind: FieldKind::Block(nested), .. }) => {
                    self.write_blocks(json.key(name), blocks, nested);
                }
                Some(&Field { name, ty, .. }) => self.write_blocks_as_argument(json.key(name), blocks, ty),
                None => {}
            }
        }
        json.raw("}");
    }

    fn write_blocks(self, json: &mut Json, blocks: &[&Block<'a>], nested: Nested<'a>) {
        let write = |json: &mut Json, block: &Block<'a>| self.write_body(json, &block.body, Some(nested.block));
        match nested.nesting {
            Nesting::Single | Nesting::Group => write(json, blocks[0]),
            Nesting::List | Nesting::Set => {
                json.raw("[");
                blocks.iter().for_each(|block| write(json.member(), block));
                json.raw("]");
            }
            Nesting::Map => {
                json.raw("{");
                for block in blocks {
                    if let Some(label) = block.labels.first().and_then(|&label| self.constant_text(label)) {
                        write(json.key(label), block);
                    }
                }
                json.raw("}");
            }
        }
    }

    /// A list or set of objects may be written as blocks, which then count as one expression.
    fn write_blocks_as_argument(self, json: &mut Json, blocks: &[&Block<'a>], ty: &'a Type<'a>) {
        let mut exprs = Vec::new();
        blocks.iter().for_each(|block| collect_arguments(&block.body, &mut exprs));
        self.write_parts(json, self.constant_blocks(blocks, ty), &exprs);
    }

    fn constant_blocks(self, blocks: &[&Block<'a>], ty: &'a Type<'a>) -> Option<Value<'a>> {
        let (Type::List(Type::Object(object)) | Type::Set(Type::Object(object))) = ty else { return None };
        let attribute_of = |body: &Body<'a>, name: &str, ty: &'a Type<'a>| {
            let inner: Vec<_> = written_blocks(body).filter(|block| block.name == name).collect();
            match body.attribute(name) {
                Some(attribute) => self.constant(attribute.value),
                None if inner.is_empty() => Some(Value::Null(ty)),
                None => self.constant_blocks(&inner, ty),
            }
        };
        let object_of = |block: &&Block<'a>| {
            let values = object.keys.iter().zip(object.types).map(|(name, ty)| attribute_of(&block.body, name, ty));
            Some(self.arena.object(object.keys, self.arena.slice(&values.collect::<Option<Vec<_>>>()?)))
        };
        let objects = blocks.iter().map(object_of).collect::<Option<Vec<_>>>()?;
        self.arena.convert(self.arena.tuple(self.arena.slice(&objects)), ty).ok()
    }

    fn write_parts(self, json: &mut Json, constant: Option<Value<'a>>, exprs: &[Expr]) {
        json.raw("{");
        if let Some(value) = constant {
            json.field("constant_value").value(value);
        }
        let references = exprs.iter().flat_map(|&expr| self.module.references(expr));
        let (mut text, mut prefixes) = Default::default();
        json.optional_array("references", references, |json, reference| {
            self.spell(&reference, &mut text, &mut prefixes);
            json.string(&text);
            for &end in prefixes.iter().rev() {
                json.member().string(&text[..end]);
            }
        });
        json.raw("}");
    }

    /// The value of `expr` with neither variables nor functions. In JSON syntax that is its text, templates and all.
    fn constant(self, expr: Expr) -> Option<Value<'a>> {
        let code = &self.module.code;
        let span = code.span(expr);
        let file = self.module.files[span.file];
        if file.name.ends_with(".json") {
            return decode_implied(self.arena, file.text.get(span.start as usize..span.end as usize)?).ok();
        }
        let fails = |op: &Op| op.is_read() || matches!(op, Op::Call { .. });
        let may_skip_failure = |op: &Op| {
            matches!(op, Op::Conditional { .. } | Op::Binary(BinaryOp::And | BinaryOp::Or, ..) | Op::Body { .. })
        };
        let ops = code.ops_of(expr);
        if ops.iter().any(fails) && !ops.iter().any(may_skip_failure) {
            return None;
        }
        let evaluated = || evaluate(self.arena, code, expr, false, &|_| Ok(Value::DYNAMIC)).ok();
        code.constant(expr).or_else(evaluated).filter(|value| !value.holds_unknown())
    }

    /// Gives the `text` of a reference, and the lengths of its `prefixes` that are listed after it.
    fn spell(self, reference: &Reference<'a>, text: &mut String, prefixes: &mut Vec<usize>) {
        let code = &self.module.code;
        let declared = &self.module.declared;
        text.clear();
        text.reserve(96);
        match reference.op {
            Op::Variable(variable) => text.extend(["var.", declared.variables[variable].name]),
            Op::Local(local) => text.extend(["local.", declared.locals[local].name]),
            Op::Resource(resource) => _ = declared.resources[resource].name.write_to(text),
            Op::Module(call) | Op::Output { call, .. } | Op::KeyedOutput { call, .. } => {
                text.extend(["module.", declared.calls[call].name]);
            }
            op => text.push_str(self.fixed_name(op)),
        }
        let steps = steps_of(code, reference);
        let is_module = matches!(reference.op, Op::Module(_) | Op::KeyedOutput { .. });
        // An output of a keyed module is followed by its instance, but not by the call.
        let is_keyed_output = is_module && matches!(steps[..], [PathStep::Key(_) | PathStep::Index(_), _, ..]);
        prefixes.clear();
        for (at, step) in steps.iter().enumerate() {
            prefixes.extend((at > 0 || !is_keyed_output).then_some(text.len()));
            match step {
                PathStep::Attribute(name) => text.extend([".", name]),
                _ => _ = write!(text, "{step}"),
            }
        }
    }

    fn fixed_name(self, op: Op) -> &'static str {
        match op {
            Op::Each(Part::Key) if self.counted => "count.index",
            Op::Each(Part::Key) => "each.key",
            Op::Each(Part::Value) => "each.value",
            Op::Path(PathKind::Module) => "path.module",
            Op::Path(PathKind::Root) => "path.root",
            Op::Path(PathKind::Cwd) => "path.cwd",
            Op::Workspace => "terraform.workspace",
            Op::Applying => "terraform.applying",
            _ => "self",
        }
    }
}

/// Terraform leaves `dynamic` blocks out of the configuration.
fn written_blocks<'a>(body: &Body<'a>) -> impl Iterator<Item = &'a Block<'a>> + use<'a> {
    body.blocks.iter().filter(|block| block.dynamic.is_none())
}

fn collect_arguments(body: &Body<'_>, exprs: &mut Vec<Expr>) {
    exprs.extend(body.attributes.iter().map(|attribute| attribute.value));
    written_blocks(body).for_each(|block| collect_arguments(&block.body, exprs));
}
