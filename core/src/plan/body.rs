//! Evaluates a block's body over a batch, into the objects that its schema describes.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::eval::{Batch, Column, ErrorId, Evaluator, Items, Lanes, Offsets, Slot, StructColumn};
use crate::ir::{Attribute, Block, Body, Bytecode, Span};
use crate::provider::{BlockSchema, Field, FieldFlags, FieldKind, Nested, Nesting};
use crate::value::{Marks, ObjectType, PathStep, Type, Value};

/// The errors of a body that does not have its schema's shape, whatever its values are.
const MISFITS: [Code; 4] =
    [Code::ArgumentNotInSchema, Code::BlockNotInSchema, Code::WrongNumberOfLabels, Code::MissingArgument];

pub(crate) struct Decoder<'e, 's, 'a> {
    pub evaluator: &'e Evaluator<'s, 'a>,
    pub arena: &'s Arena<'a>,
    pub scratch: &'s Bump,
    pub code: &'s Bytecode<'a>,
}

/// One block as written, in every lane. A `dynamic` one has a child lane for each block that it generates.
pub(super) struct Generated<'s, 'a> {
    span: Span,
    objects: Column<'s, 'a>,
    label: Option<Column<'s, 'a>>,
    dynamic: Option<(Column<'s, 'a>, Offsets<'s>, crate::ir::Expr)>,
}

impl<'s, 'a> Decoder<'_, 's, 'a> {
    /// Without a schema, nested blocks are evaluated for their errors alone, and the result has only the arguments.
    pub fn decode(&self, body: &Body<'a>, schema: Option<&BlockSchema<'a>>, batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        let mut columns = BumpVec::with_capacity_in(body.attributes.len(), self.scratch);
        let blank = match schema {
            _ if batch.is_empty() => return Column::same(Value::DYNAMIC),
            Some(schema) => match self.decode_fields(body, schema, batch, &mut columns) {
                Ok(()) => schema.empty_value(self.arena),
                Err((error, span)) => {
                    return Column::from_fn(self.scratch, batch.len(), |_| self.failed(error.clone(), span));
                }
            },
            None => self.decode_loosely(body, batch, &mut columns),
        };
        let is_uniform = columns.iter().all(|(_, column)| column.is_uniform());
        if let Some(record) = blank.as_record().filter(|_| schema.is_some() && !is_uniform)
            && self.evaluator.prefers_structs(batch.len())
            && !columns.iter().any(|(_, column)| column.has_errors())
        {
            let fields = self.scratch.alloc_slice_fill_iter(record.values.iter().copied().map(Lanes::Same));
            columns.iter().for_each(|(position, column)| fields[*position] = column.lanes);
            let objects = StructColumn::new(self.arena, self.scratch, record.keys, fields, batch.len());
            return Column::of(Lanes::Struct(objects));
        }
        let row = |lane| {
            let values = self.arena.slice(blank.children());
            for (position, column) in &columns {
                if let Some(value) = values.get_mut(*position) {
                    *value = column.value(lane);
                }
            }
            let error_id = columns.iter().find_map(|(_, column)| column.error_id(lane));
            Slot { value: self.arena.with_children(blank, values), error_id }
        };
        Column::from_fn(self.scratch, if is_uniform { 1 } else { batch.len() }, row)
    }

    /// Adds the column of each field that `body` sets, with the field's position.
    fn decode_fields(
        &self,
        body: &Body<'a>,
        schema: &BlockSchema<'a>,
        batch: &Batch<'s, 'a>,
        columns: &mut BumpVec<'s, (usize, Column<'s, 'a>)>,
    ) -> Result<(), (EvalError, Span)> {
        let misfit = |code, detail: String, span| Err((EvalError::new(code, detail), span));
        let mut blocks: BumpVec<'s, &Block<'a>> = BumpVec::from_iter_in(body.blocks, self.scratch);
        for attribute in body.attributes {
            let Attribute { name, name_span, .. } = *attribute;
            match schema.position(name).map(|position| (position, &schema.fields[position])) {
                Some((_, Field { kind: FieldKind::Block(_), .. })) => match attribute.as_blocks {
                    Some(read_as_blocks) => blocks.extend(read_as_blocks),
                    None => {
                        return misfit(
                            Code::ArgumentNotInSchema,
                            format!("{name} is a block. Write it without `=`."),
                            name_span,
                        );
                    }
                },
                Some((position, field)) => columns.push((position, self.argument(attribute, field, batch))),
                None => {
                    return misfit(
                        Code::ArgumentNotInSchema,
                        format!("This block takes no argument named {name:?}."),
                        name_span,
                    );
                }
            }
        }
        if blocks.len() > body.blocks.len() {
            // In JSON, plain and dynamic blocks of one type are separate properties.
            blocks.sort_by_key(|block| block.body.span);
        }
        blocks.sort_by_key(|block| block.name);
        for same_type in blocks.chunk_by(|a, b| a.name == b.name) {
            let name = same_type[0].name;
            let span = same_type[0].body.span;
            let Some(position) = schema.position(name) else {
                return misfit(
                    Code::BlockNotInSchema,
                    format!("This block takes no nested block named {name:?}."),
                    span,
                );
            };
            let field = &schema.fields[position];
            let Some(nested) = self.as_blocks(field).filter(|_| !columns.iter().any(|column| column.0 == position))
            else {
                return misfit(
                    Code::BlockNotInSchema,
                    format!("{name} is an argument. Write it once, as `{name} = ...`."),
                    span,
                );
            };
            let labels = usize::from(nested.nesting == Nesting::Map);
            if let Some(block) = same_type.iter().find(|block| block.labels.len() != labels) {
                return misfit(
                    Code::WrongNumberOfLabels,
                    format!("A {name} block has {labels} labels."),
                    block.body.span,
                );
            }
            columns.push((position, self.blocks(same_type, field, nested, body.span, batch)));
        }
        let is_required = |field: &Field<'a>| {
            field.flags.required || matches!(field.kind, FieldKind::Block(nested) if nested.min_items > 0)
        };
        let is_set = |position: usize| columns.iter().any(|column| column.0 == position);
        match schema.fields.iter().enumerate().find(|(position, field)| is_required(field) && !is_set(*position)) {
            Some((_, field)) => misfit(Code::MissingArgument, format!("This block needs {:?}.", field.name), body.span),
            None => Ok(()),
        }
    }

    fn decode_loosely(
        &self,
        body: &Body<'a>,
        batch: &Batch<'s, 'a>,
        columns: &mut BumpVec<'s, (usize, Column<'s, 'a>)>,
    ) -> Value<'a> {
        for (position, attribute) in
            body.attributes.iter().enumerate().filter(|(_, attribute)| attribute.as_blocks.is_none())
        {
            columns.push((position, self.evaluator.evaluate(attribute.value, batch)));
        }
        for block in body.blocks {
            let generated = self.generate(block, batch, |batch| self.decode(&block.body, None, batch));
            let error_ids =
                |lane| Slot { value: Value::NULL, error_id: self.gather(&generated, lane, &mut |_, _, _| {}).err() };
            columns.push((usize::MAX, Column::from_fn(self.scratch, batch.len(), error_ids)));
        }
        let keys = self.arena.collect(body.attributes.iter().map(|attribute| attribute.name));
        self.arena.object(keys, self.arena.collect(body.attributes.iter().map(|_| Value::NULL)))
    }

    fn argument(&self, attribute: &Attribute<'a>, field: &Field<'a>, batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        let given = self.evaluator.evaluate(attribute.value, batch);
        let ty = self.constraint(field);
        if ty.is_any() {
            return given;
        }
        Column::from_fn(self.scratch, if given.is_uniform() { 1 } else { batch.len() }, |lane| {
            let slot = given.slot(lane);
            match self.arena.convert(slot.value, ty) {
                Ok(value) => self.evaluator.finish(
                    attribute.value.result,
                    batch.outermost(lane),
                    Slot { value, ..slot },
                    &[slot.value],
                ),
                Err(_) if slot.error_id.is_some() => slot,
                Err(error) => {
                    let detail = format!("{}: {}", field.name, error.detail());
                    self.failed(EvalError::new(Code::WrongTypeForArgument, detail), self.code.span(attribute.value))
                }
            }
        })
    }

    /// The field's type, in which a nested attribute that is not required may be left out.
    fn constraint(&self, field: &Field<'a>) -> &'a Type<'a> {
        let (FieldKind::NestedAttribute(nested), arena) = (field.kind, self.arena) else { return field.ty };
        let fields = nested.block.fields.iter();
        let object = arena.alloc(Type::Object(ObjectType {
            keys: arena.collect(fields.clone().map(|field| field.name)),
            types: arena.collect(fields.clone().map(|field| self.constraint(field))),
            optional: arena.collect(fields.map(|field| (!field.flags.required).then_some(Value::NULL))),
        }));
        match nested.nesting {
            Nesting::Single | Nesting::Group => object,
            Nesting::List => arena.alloc(Type::List(object)),
            Nesting::Set => arena.alloc(Type::Set(object)),
            Nesting::Map => arena.alloc(Type::Map(object)),
        }
    }

    /// How `field` nests when it is written as blocks, which a list or set of objects may also be.
    fn as_blocks(&self, field: &Field<'a>) -> Option<Nested<'a>> {
        let (nesting, object) = match (field.kind, field.ty) {
            (FieldKind::Block(nested), _) => return Some(nested),
            (FieldKind::Attribute, Type::List(Type::Object(object))) => (Nesting::List, object),
            (FieldKind::Attribute, Type::Set(Type::Object(object))) => (Nesting::Set, object),
            _ => return None,
        };
        let flags = FieldFlags { optional: true, ..FieldFlags::default() };
        let fields = object.keys.iter().zip(object.types).map(|(name, ty)| Field {
            name,
            ty,
            kind: FieldKind::Attribute,
            flags,
        });
        let block = self.arena.alloc(BlockSchema::new(self.arena, &fields.collect::<Vec<_>>()));
        Some(Nested { nesting, block, min_items: 0, max_items: 0 })
    }

    /// The value of all the `blocks` of one type, in the body whose header is `parent`.
    fn blocks(
        &self,
        blocks: &[&Block<'a>],
        field: &Field<'a>,
        nested: Nested<'a>,
        parent: Span,
        batch: &Batch<'s, 'a>,
    ) -> Column<'s, 'a> {
        let generated = BumpVec::from_iter_in(
            blocks
                .iter()
                .map(|block| self.generate(block, batch, |batch| self.decode(&block.body, Some(nested.block), batch))),
            self.scratch,
        );
        let mut found = BumpVec::new_in(self.scratch);
        Column::from_fn(self.scratch, batch.len(), |lane| {
            found.clear();
            let mut undecided = None;
            let mut stand_ins = None;
            for (block, written) in generated.iter().zip(blocks) {
                match self.gather(block, lane, &mut |label, object, marks| {
                    found.push((label, self.mark_arguments(object, nested.block, marks), block.span))
                }) {
                    Ok(Some(unknown)) if matches!(field.kind, FieldKind::Attribute) => {
                        found.push(("", self.stand_in(&written.body, nested.block), block.span));
                        stand_ins = stand_ins.or(Some(unknown));
                    }
                    Ok(unknown) => undecided = undecided.or(unknown),
                    Err(error_id) => return Slot { value: Value::DYNAMIC, error_id: Some(error_id) },
                }
            }
            if let Some((for_each, collection)) = undecided {
                let unknown = Slot::of(self.arena.unknown(field.ty));
                return self.evaluator.finish(for_each.result, batch.outermost(lane), unknown, &[collection]);
            }
            let most =
                if matches!(nested.nesting, Nesting::Single | Nesting::Group) { 1 } else { nested.max_items as usize };
            if let Some(excess) = found.get(most).filter(|_| most > 0) {
                return self.failed(
                    EvalError::new(Code::TooManyBlocks, format!("At most {most} {} blocks are allowed.", field.name)),
                    excess.2,
                );
            }
            if found.len() < nested.min_items as usize {
                let detail = format!("At least {} {} blocks are needed.", nested.min_items, field.name);
                return self.failed(EvalError::new(Code::TooFewBlocks, detail), parent);
            }
            let value = Slot::of(self.collect(field, nested.nesting, &found));
            stand_ins.map_or(value, |(for_each, collection)| {
                self.evaluator.finish(for_each.result, batch.outermost(lane), value, &[collection])
            })
        })
    }

    /// In an attribute that is written as blocks, Terraform takes a `dynamic` block over an unknown for one block,
    /// in which each argument that the content sets is unknown.
    fn stand_in(&self, content: &Body<'a>, schema: &BlockSchema<'a>) -> Value<'a> {
        let values = schema.fields.iter().map(|field| {
            let blocks = content.blocks.iter().filter(|block| block.name == field.name);
            match self.as_blocks(field).filter(|_| blocks.clone().next().is_some()) {
                Some(nested) => {
                    let inner = blocks.map(|block| ("", self.stand_in(&block.body, nested.block), block.body.span));
                    self.collect(field, nested.nesting, &inner.collect::<Vec<_>>())
                }
                None if content.attribute(field.name).is_some() => self.arena.unknown(field.ty),
                None => field.empty_value(self.arena),
            }
        });
        self.arena.with_children(schema.empty_value(self.arena), self.arena.collect(values))
    }

    fn collect(&self, field: &Field<'a>, nesting: Nesting, found: &[(&'a str, Value<'a>, Span)]) -> Value<'a> {
        let arena = self.arena;
        let objects = || &*arena.collect(found.iter().map(|block| block.1));
        let labelled = || arena.sorted_entries(arena.collect(found.iter().map(|block| (block.0, block.1))));
        match (nesting, field.ty) {
            (Nesting::Single | Nesting::Group, _) => {
                found.first().map_or_else(|| field.empty_value(arena), |only| only.1)
            }
            _ if found.is_empty() => field.empty_value(arena),
            (Nesting::Map, Type::Map(element)) => arena.map(element, labelled().0, labelled().1),
            (Nesting::Map, _) => arena.object(labelled().0, labelled().1),
            (_, Type::List(element)) => arena.list(element, objects()),
            (_, Type::Set(element)) => arena.set(element, objects()),
            _ => arena.tuple(objects()),
        }
    }

    /// A sensitive `for_each` marks the arguments that its content sets.
    fn mark_arguments(&self, object: Value<'a>, schema: &BlockSchema<'a>, marks: Marks) -> Value<'a> {
        if marks.is_empty() {
            return object;
        }
        let marked = object.children().iter().zip(schema.fields).map(|(&value, field)| match field.kind {
            FieldKind::Block(nested) if value.as_items().is_some_and(|_| nested.nesting == Nesting::List) => {
                self.arena.map_children(value, |inner| self.mark_arguments(inner, nested.block, marks))
            }
            _ => {
                self.arena.mark(value, marks.when(!value.is_null() && !value.raw_equals(field.empty_value(self.arena))))
            }
        });
        self.arena.with_children(object, self.arena.collect(marked))
    }

    /// `decode` evaluates the block's body, in the lanes that it is given.
    pub(super) fn generate(
        &self,
        block: &Block<'a>,
        batch: &Batch<'s, 'a>,
        decode: impl Fn(&Batch<'s, 'a>) -> Column<'s, 'a>,
    ) -> Generated<'s, 'a> {
        let content = |batch: &Batch<'s, 'a>, dynamic| Generated {
            span: block.body.span,
            objects: decode(batch),
            label: block.labels.first().map(|&label| self.evaluator.evaluate(label, batch)),
            dynamic,
        };
        let Some(dynamic) = block.dynamic else { return content(batch, None) };
        let collections = self.evaluator.evaluate(dynamic.for_each, batch);
        let collections = self.evaluator.admit_blocks(collections, batch, self.code.span(dynamic.for_each));
        let blocks = (0..batch.len()).map(|lane| collections.value(lane).bare().children().len().max(1)).sum();
        let mut items = Items::with_capacity(batch.len(), blocks, self.scratch);
        for lane in 0..batch.len() {
            let (collection, marks) = collections.value(lane).unmark();
            // The content of an unknown collection still runs once, to be held to the schema.
            let stand_in = (!collection.is_known()).then_some([Value::DYNAMIC; 2]);
            for [key, value] in Items::entries(collection).chain(stand_in) {
                items.push(self.arena.mark(key, marks), self.arena.mark(value, marks));
            }
            items.end_parent();
        }
        let (children, offsets) = items.open(batch, self.scratch);
        content(&children, Some((collections, offsets, dynamic.for_each)))
    }

    /// Hands `found` the label, object and marks of each block in `lane`, or returns the `for_each` that is unknown.
    pub(super) fn gather(
        &self,
        block: &Generated<'s, 'a>,
        lane: usize,
        found: &mut dyn FnMut(&'a str, Value<'a>, Marks),
    ) -> Result<Option<(crate::ir::Expr, Value<'a>)>, ErrorId> {
        let mut lanes = lane..lane + 1;
        let mut marks = Marks::NONE;
        if let Some((collections, offsets, for_each)) = block.dynamic {
            collections.error_id(lane).map_or(Ok(()), Err)?;
            let collection = collections.value(lane);
            if !crate::eval::can_iterate(collection.bare()) {
                let detail = format!("A dynamic block needs a collection, but this is {}.", collection.kind_name());
                return Err(self
                    .evaluator
                    .fail(EvalError::new(Code::InvalidForEach, detail), self.code.span(for_each)));
            }
            (lanes, marks) = (offsets.of(lane), collection.marks());
            if !collection.is_known() {
                // Terraform evaluates none of the content, so only a misfit counts.
                let is_misfit = |error_id: &ErrorId| MISFITS.contains(&self.evaluator.error(*error_id).0.code());
                let misfit = lanes.find_map(|lane| block.objects.error_id(lane).filter(is_misfit));
                return misfit.map_or(Ok(Some((for_each, collection))), Err);
            }
        }
        for lane in lanes {
            block.objects.error_id(lane).or(block.label.and_then(|label| label.error_id(lane))).map_or(Ok(()), Err)?;
            let label = block.label.map(|label| self.arena.convert(label.value(lane), &Type::String));
            let label = label.map_or(Some(""), |label| label.ok()?.as_str()).ok_or_else(|| {
                self.evaluator.fail(
                    EvalError::new(Code::InvalidLabel, "A label must be a known string that is not sensitive."),
                    block.span,
                )
            })?;
            found(label, block.objects.value(lane), marks);
        }
        Ok(None)
    }

    fn failed(&self, error: EvalError, span: Span) -> Slot<'a> {
        Slot { value: Value::DYNAMIC, error_id: Some(self.evaluator.fail(error, span)) }
    }
}

/// The nearest place in `body` to the attribute at `path`.
pub(crate) fn span_of(code: &Bytecode<'_>, body: &Body<'_>, path: &[PathStep<'_>]) -> Span {
    let Some(name) = path.first().and_then(|step| step.name()) else { return body.span };
    if let Some(attribute) = body.attribute(name) {
        return code.span(attribute.value);
    }
    let (index, rest) = match &path[1..] {
        [PathStep::Index(index), rest @ ..] => (*index as usize, rest),
        rest => (0, rest),
    };
    // As in Terraform, a complaint about whole blocks points at the body that holds them.
    let block = body.blocks.iter().filter(|block| block.name == name).nth(index).filter(|_| !rest.is_empty());
    block.map_or(body.span, |block| span_of(code, &block.body, rest))
}
