//! How values flow within one module, as a small graph that all its instances share.

use std::ops::Range;

use hashbrown::HashMap;
use tfwave_core::address::Key;
use tfwave_core::id::Id;
use tfwave_core::ir::{Body, CallId, Expr, LocalId, Module, Op, OutputId, Reference, ResourceId, VariableId};
use tfwave_core::provider::{BlockSchema, FieldKind, Nesting, ResourceSchema};
use tfwave_core::value::{PathStep, Type};

use crate::plan_json::json::Json;
use crate::plan_json::modules::steps_of;

/// Something in a module whose value may come from resources.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Point<'a> {
    /// All the arguments of a resource.
    Body(ResourceId),
    Output(OutputId),
    /// An argument of a call, by its position.
    Argument(CallId, usize),
    Local(LocalId),
    /// A resource's `count` or `for_each`.
    Repeat(ResourceId),
    /// Leads to the caller's argument.
    Variable(VariableId),
    /// Leads to one output of a child, or to all of them.
    Child(CallId, Key<'a>, Option<&'a str>),
    /// A reference to a resource, which is what the search is for.
    Attribute(ResourceId, Key<'a>, Vec<PathStep<'a>>),
}

pub(crate) struct Flow<'a> {
    /// First each resource's body, then each output, then each call's arguments, then what those lead to.
    pub(super) points: Vec<Point<'a>>,
    /// For each point, a range of `edges`.
    sources: Vec<Range<usize>>,
    edges: Vec<usize>,
    first_output: usize,
    first_arguments: Vec<usize>,
    /// The points that are attributes, each with the part of `text` that ends its entry in `relevant_attributes`.
    attributes: Vec<(usize, Range<usize>)>,
    text: Json,
}

impl<'a> Flow<'a> {
    /// `schemas` has an entry for each resource.
    pub fn new(module: &'a Module<'a>, schemas: &[Option<&'a ResourceSchema<'a>>]) -> Self {
        let declared = &module.declared;
        let mut points = Vec::with_capacity(64);
        points.extend(declared.resources.iter().map(|(id, _)| Point::Body(id)));
        let first_output = points.len();
        points.extend(declared.outputs.iter().map(|(id, _)| Point::Output(id)));
        let mut first_arguments = Vec::new();
        for (id, call) in declared.calls.iter() {
            first_arguments.push(points.len());
            points.extend((0..call.arguments.len()).map(|position| Point::Argument(id, position)));
        }

        let reader = Reader { module, schemas };
        let mut sources = Vec::with_capacity(2 * points.len());
        let mut edges = Vec::with_capacity(2 * points.len());
        let mut numbers = HashMap::with_capacity(points.len());
        let mut exprs = Vec::new();
        while let Some(point) = points.get(sources.len()) {
            let owner = reader.expressions_of(point, &mut exprs);
            let start = edges.len();
            let references = exprs.drain(..).flat_map(|expr| module.references(expr));
            edges.extend(references.filter_map(|reference| reader.point_of(&reference, owner)).map(|source| {
                *numbers.entry(source).or_insert_with_key(|source| {
                    points.push(source.clone());
                    points.len() - 1
                })
            }));
            sources.push(start..edges.len());
        }

        let mut text = Json::default();
        let attributes = points.iter().enumerate().filter_map(|(index, point)| {
            let Point::Attribute(resource, key, ref path) = *point else { return None };
            let start = text.bytes.len();
            text.resource_text(&declared.resources[resource].name).key_text(key);
            Some((index, start..text.raw(r#"","attribute":"#).path(path).raw("}").bytes.len()))
        });
        Self { attributes: attributes.collect(), text, points, sources, edges, first_output, first_arguments }
    }

    /// For each attribute whose point is `reached`, its entry from the resource's name on.
    pub(super) fn attributes(&self, reached: &[bool]) -> impl Iterator<Item = &[u8]> {
        self.attributes.iter().filter(|(point, _)| reached[*point]).map(|(_, range)| &self.text.bytes[range.clone()])
    }

    pub(super) fn body(&self, resource: ResourceId) -> usize {
        resource.index()
    }

    pub(super) fn output(&self, output: OutputId) -> usize {
        self.first_output + output.index()
    }

    pub(super) fn argument(&self, call: CallId, position: usize) -> usize {
        self.first_arguments[call.index()] + position
    }

    /// The points of the same module that `point` is computed from.
    pub(super) fn sources(&self, point: usize) -> &[usize] {
        &self.edges[self.sources[point].clone()]
    }
}

struct Reader<'r, 'a> {
    module: &'a Module<'a>,
    schemas: &'r [Option<&'a ResourceSchema<'a>>],
}

impl<'a> Reader<'_, 'a> {
    /// Collects the expressions behind `point`, and returns the resource that they belong to.
    fn expressions_of(&self, point: &Point<'a>, exprs: &mut Vec<Expr>) -> Option<ResourceId> {
        let declared = &self.module.declared;
        let (resource, path) = match *point {
            Point::Body(resource) => (resource, &[][..]),
            Point::Attribute(resource, _, ref path) => (resource, &path[..]),
            _ => {
                exprs.extend(match *point {
                    Point::Output(output) => Some(declared.outputs[output].value),
                    Point::Argument(call, position) => Some(declared.calls[call].arguments[position].value),
                    Point::Local(local) => Some(declared.locals[local].value),
                    Point::Repeat(resource) => declared.resources[resource].repeat.expr(),
                    _ => None,
                });
                return None;
            }
        };
        collect_at(&declared.resources[resource].body, &self.schemas[resource.index()]?.block, path, exprs);
        Some(resource)
    }

    fn point_of(&self, reference: &Reference<'a>, owner: Option<ResourceId>) -> Option<Point<'a>> {
        match reference.op {
            Op::Variable(variable) => Some(Point::Variable(variable)),
            Op::Local(local) => Some(Point::Local(local)),
            Op::Each(_) => owner.map(Point::Repeat),
            Op::Resource(resource) => {
                let (key, path) = split_key(&reference.path);
                let ty = self.schemas[resource.index()]?.block.ty;
                Some(Point::Attribute(resource, key, typed_prefix(ty, path)))
            }
            Op::Module(call) | Op::Output { call, .. } | Op::KeyedOutput { call, .. } => {
                let steps = steps_of(&self.module.code, reference);
                let (key, path) = split_key(&steps);
                Some(Point::Child(call, key, path.first().and_then(|step| step.name())))
            }
            _ => None,
        }
    }
}

fn split_key<'p, 'a>(path: &'p [PathStep<'a>]) -> (Key<'a>, &'p [PathStep<'a>]) {
    match *path {
        [PathStep::Index(index), ref rest @ ..] => (Key::Index(index), rest),
        [PathStep::Key(name), ref rest @ ..] => (Key::Name(name), rest),
        _ => (Key::None, path),
    }
}

/// As much of `path` as the schema's type describes, with each step in one spelling.
fn typed_prefix<'a>(mut ty: &'a Type<'a>, path: &[PathStep<'a>]) -> Vec<PathStep<'a>> {
    let follow = |&step: &PathStep<'a>| {
        let step = match (ty, step) {
            (Type::List(_) | Type::Tuple(_), PathStep::Key(digits)) => PathStep::Index(digits.parse().ok()?),
            (_, PathStep::Key(name)) => PathStep::Attribute(name),
            _ => step,
        };
        ty = match (ty, step) {
            (Type::Object(object), PathStep::Attribute(name)) => object.get(name)?,
            (Type::Tuple(types), PathStep::Index(index)) => types.get(usize::try_from(index).ok()?)?,
            (Type::Map(element), _) | (Type::List(element), PathStep::Index(_)) => element,
            _ => return None,
        };
        Some(step)
    };
    path.iter().map_while(follow).collect()
}

/// Collects the expressions that Terraform takes to decide the part of a block at `path`.
fn collect_at(body: &Body<'_>, schema: &BlockSchema<'_>, path: &[PathStep<'_>], exprs: &mut Vec<Expr>) {
    let [step, rest @ ..] = path else { return body.for_each_expr(&mut |expr| exprs.push(expr)) };
    let Some(field) = step.name().and_then(|name| schema.field(name)) else { return };
    let attribute = body.attribute(field.name);
    match field.kind {
        FieldKind::Attribute | FieldKind::NestedAttribute(_) => exprs.extend(attribute.map(|it| it.value)),
        FieldKind::Block(nested) if matches!(nested.nesting, Nesting::Single | Nesting::Group) => {
            let in_json = attribute.and_then(|attribute| attribute.as_blocks).unwrap_or_default();
            for block in body.blocks.iter().chain(in_json).filter(|block| block.name == field.name) {
                exprs.extend(block.dynamic.map(|dynamic| dynamic.for_each));
                collect_at(&block.body, nested.block, rest, exprs);
            }
        }
        // It does not look inside repeated blocks: the rest of the path applies to the same body.
        FieldKind::Block(_) => collect_at(body, schema, rest, exprs),
    }
}
