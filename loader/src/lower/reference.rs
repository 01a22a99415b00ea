//! Resolves the name at the start of a traversal.

use tfwave_core::diagnostic::Code;
use tfwave_core::id::Id;
use tfwave_core::ir::{CallId, LocalId, Op, OpId, Part, PathKind, ResourceId, Span, VariableId};
use tfwave_core::value::Value;

use super::gather::{Named, position};
use super::lowerer::{Binding, Lowerer, Names};
use super::report::suggestion;
use crate::syntax::{Block, Name, Parsed, SourceError, Step};

type Steps<'s> = &'s [Step<'s>];

/// A traversal of a name, of which the first `taken` steps have been read.
pub struct Cursor<'s> {
    root: Name<'s>,
    steps: Steps<'s>,
    taken: usize,
}

impl<'s> Cursor<'s> {
    pub fn new(root: Name<'s>, steps: Steps<'s>) -> Self {
        Self { root, steps, taken: 0 }
    }

    pub fn rest(&self) -> Steps<'s> {
        &self.steps[self.taken..]
    }

    fn span(&self) -> Span {
        Span { end: self.steps[..self.taken].last().map_or(self.root.span.end, |step| step.end), ..self.root.span }
    }

    fn error(&self, code: Code, detail: impl Into<String>) -> Box<SourceError> {
        SourceError::new(self.span(), code, detail)
    }

    /// Takes the next step, which must be an attribute.
    fn name(&mut self) -> Parsed<&'s str> {
        let Some(name) = self.rest().first().and_then(Step::attribute) else { return Err(self.incomplete()) };
        self.taken += 1;
        Ok(name)
    }

    #[cold]
    fn incomplete(&self) -> Box<SourceError> {
        let root = self.root.text;
        let detail = match root {
            "data" | "ephemeral" | "resource" => format!("Write this reference as `{root}.TYPE.NAME`."),
            "var" | "local" | "module" | "count" | "each" | "path" | "terraform" => {
                format!("`{root}` must be followed by a dot and a name.")
            }
            _ => {
                format!("Nothing here is called `{root}`. A resource is written `TYPE.NAME`, and text goes in quotes.")
            }
        };
        self.error(Code::InvalidReference, detail)
    }

    fn undeclared(&self, what: &str, name: &str, declared: impl Iterator<Item = &'s str>) -> Box<SourceError> {
        let hint = suggestion(name, declared);
        self.error(Code::UndeclaredReference, format!("This module declares no {what} `{name}`.{hint}"))
    }
}

/// Whether `root` starts a reference to something other than a resource.
pub fn is_keyword(root: &str) -> bool {
    matches!(root, "var" | "local" | "module" | "count" | "each" | "self" | "path" | "terraform")
}

fn is_repeated(block: &Block<'_>) -> bool {
    block.body.attribute("count").is_some() || block.body.attribute("for_each").is_some()
}

impl<'s> Lowerer<'_, 's> {
    /// Pushes the op that `root` and the first steps name, and gives the steps that are left.
    pub fn reference(&mut self, root: Name<'s>, steps: Steps<'s>) -> (OpId, Steps<'s>) {
        if let Some(bound) = self.bound_name(root, steps) {
            return bound;
        }
        let mut cursor = Cursor::new(root, steps);
        let resolved = match self.scope.names {
            Names::Module => self.resolve(&mut cursor),
            Names::Inputs => Ok(Op::Variable(self.inputs.id(self.code.text(root.text)))),
            Names::Hosted { .. } => {
                let path: Vec<_> = [root.text].into_iter().chain(steps.iter().map_while(Step::attribute)).collect();
                cursor.taken = path.len() - 1;
                Ok(Op::Variable(self.inputs.id(self.code.text(&path.join(".")))))
            }
            Names::Forbidden => {
                Err(cursor.error(Code::ReferenceNotAllowed, "Only a literal value can go here. Text goes in quotes."))
            }
        };
        match resolved {
            Ok(op) => (self.code.push(op, cursor.span()), cursor.rest()),
            Err(error) => (self.refuse(*error), cursor.rest()),
        }
    }

    /// Looks for `root` among the names that `for` and `dynamic` bind, innermost first.
    fn bound_name(&mut self, root: Name<'s>, steps: Steps<'s>) -> Option<(OpId, Steps<'s>)> {
        let (level, part) = self.bindings.iter().enumerate().rev().find_map(|(level, binding)| match *binding {
            Binding::For { value, .. } if value == root.text => Some((level as u16, Some(Part::Value))),
            Binding::For { key: Some(key), .. } if key == root.text => Some((level as u16, Some(Part::Key))),
            Binding::Iterator(name) if name == root.text => Some((level as u16, None)),
            _ => None,
        })?;
        let mut item = |part, end| self.code.push(Op::Item { level, part }, Span { end, ..root.span });
        Some(match (part, steps.first().and_then(|step| Some((step.attribute()?, step.end)))) {
            (Some(part), _) => (item(part, root.span.end), steps),
            (None, Some(("key", end))) => (item(Part::Key, end), &steps[1..]),
            (None, Some(("value", end))) => (item(Part::Value, end), &steps[1..]),
            (None, _) => {
                let mut entries =
                    [("key", item(Part::Key, root.span.end)), ("value", item(Part::Value, root.span.end))];
                (self.code.object(&mut entries, root.span), steps)
            }
        })
    }

    pub fn resolve(&mut self, cursor: &mut Cursor<'s>) -> Parsed<Op> {
        let gathered = self.gathered;
        let op = match cursor.root.text {
            "var" => {
                let name = cursor.name()?;
                let undeclared = || cursor.undeclared("variable", name, gathered.variables.iter().map(Named::name));
                Op::Variable(VariableId::new(position(&gathered.variables, name).ok_or_else(undeclared)?))
            }
            "local" => {
                let name = cursor.name()?;
                let undeclared =
                    |_| cursor.undeclared("local value", name, gathered.locals.iter().map(|local| local.name.text));
                Op::Local(LocalId::new(
                    gathered.locals.binary_search_by_key(&name, |local| local.name.text).map_err(undeclared)?,
                ))
            }
            "module" => self.module_reference(cursor)?,
            "count" | "each" => self.repetition(cursor)?,
            "self" if self.scope.has_self => Op::This,
            "self" => {
                let detail = "`self` exists only in `provisioner`, `connection` and `postcondition` blocks.";
                return Err(cursor.error(Code::ReferenceOutOfPlace, detail));
            }
            "path" | "terraform" => environment(cursor)?,
            "tofu" if self.is_tofu() => environment(cursor)?,
            _ => {
                let resource = self.resource_reference(cursor)?;
                self.check_instance_key(resource, cursor)?;
                Op::Resource(resource)
            }
        };
        if self.scope.is_destroying
            && !matches!(op, Op::This | Op::Each(Part::Key) | Op::Path(_) | Op::Workspace | Op::Applying)
        {
            let detail = "A destroy-time provisioner and its connection see only `self`, `count.index`, `each.key`, \
                          `path` and `terraform`. Store the value in the resource, and read it through `self`.";
            return Err(cursor.error(Code::ReferenceOutOfPlace, detail));
        }
        Ok(op)
    }

    fn repetition(&self, cursor: &mut Cursor<'s>) -> Parsed<Op> {
        let root = cursor.root.text;
        let (part, is_set, argument) = match (root, cursor.name()?) {
            ("count", "index") => (Part::Key, self.scope.has_count, "count"),
            ("each", "key") => (Part::Key, self.scope.has_each, "for_each"),
            ("each", "value") => (Part::Value, self.scope.has_each, "for_each"),
            ("count", _) => return Err(cursor.error(Code::InvalidReference, "`count` has only `index`.")),
            _ => return Err(cursor.error(Code::InvalidReference, "`each` has only `key` and `value`.")),
        };
        if !is_set {
            let detail = format!("`{root}` exists only in the other arguments of a block that sets `{argument}`.");
            return Err(cursor.error(Code::ReferenceOutOfPlace, detail));
        }
        Ok(Op::Each(part))
    }

    fn module_reference(&mut self, cursor: &mut Cursor<'s>) -> Parsed<Op> {
        let calls = &self.gathered.calls;
        let name = cursor.name()?;
        let index =
            position(calls, name).ok_or_else(|| cursor.undeclared("module", name, calls.iter().map(Named::name)))?;
        let call = CallId::new(index);
        Ok(match (is_repeated(calls[index].block), cursor.rest()) {
            (false, [output, ..]) if let Some(output) = output.attribute() => {
                cursor.taken += 1;
                let name = self.code.name(output);
                match self.enabled(calls[index].block) {
                    None => Op::Output { call, name },
                    Some(_) => Op::KeyedOutput { call, key: self.code.store(Value::NULL), name },
                }
            }
            (true, [key, output, ..]) if let (Some(key), Some(output)) = (key.literal_key(), output.attribute()) => {
                cursor.taken += 2;
                let key = self.literal(key);
                Op::KeyedOutput { call, key: self.code.store(key), name: self.code.name(output) }
            }
            _ => Op::Module(call),
        })
    }

    /// Takes the steps that name a resource.
    pub fn resource_reference(&self, cursor: &mut Cursor<'s>) -> Parsed<ResourceId> {
        let key = match cursor.root.text {
            keyword @ ("data" | "ephemeral" | "resource") => [keyword, cursor.name()?, cursor.name()?],
            root @ ("template" | "lazy" | "arg" | "action") => {
                let detail =
                    format!("`{root}` is reserved. For a resource of that type, write `resource.{root}.NAME`.");
                return Err(cursor.error(Code::InvalidReference, detail));
            }
            type_name => ["resource", type_name, cursor.name()?],
        };
        let index = self.gathered.resource(key).ok_or_else(|| self.undeclared_resource(key, cursor))?;
        match self.gathered.resources[index].check {
            Some(check) if self.scope.check != Some(check) => {
                let detail = format!("This data source belongs to the check `{check}`, and can be read only there.");
                Err(cursor.error(Code::ReferenceOutOfPlace, detail))
            }
            _ => Ok(ResourceId::new(index)),
        }
    }

    #[cold]
    fn undeclared_resource(&self, [keyword, type_name, name]: [&str; 3], cursor: &Cursor<'s>) -> Box<SourceError> {
        let resources = &self.gathered.resources;
        let hint = if self.gathered.resource(["data", type_name, name]).is_some() {
            format!(" Did you mean `data.{type_name}.{name}`?")
        } else {
            let from = resources.partition_point(|other| other.key < [keyword, type_name, ""]);
            let of_type = resources[from..].iter().take_while(|other| other.key[..2] == [keyword, type_name]);
            suggestion(name, of_type.map(|other| other.key[2]))
        };
        cursor.error(
            Code::UndeclaredReference,
            format!("This module has no `{keyword} \"{type_name}\" \"{name}\"`.{hint}"),
        )
    }

    fn check_instance_key(&self, resource: ResourceId, cursor: &Cursor<'s>) -> Parsed<()> {
        let Some(step) = cursor.rest().first().filter(|step| step.is_static()) else { return Ok(()) };
        let Named { key: [keyword, type_name, name], block, .. } = self.gathered.resources[resource.index()];
        let address = || {
            if keyword == "resource" { format!("{type_name}.{name}") } else { format!("{keyword}.{type_name}.{name}") }
        };
        let (code, detail) = match (is_repeated(block), step.attribute()) {
            (true, None) => return Ok(()),
            (_, Some("count")) => {
                (Code::InvalidReference, format!("A resource has no `count` attribute. Write `length({})`.", address()))
            }
            (false, Some(_)) => return Ok(()),
            (true, Some(attribute)) => {
                let key = if block.body.attribute("count").is_some() { "count.index" } else { "each.key" };
                let address = address();
                (
                    Code::MissingInstanceKey,
                    format!("`{address}` is repeated, so pick one instance, as in `{address}[{key}].{attribute}`."),
                )
            }
            (false, None) => (
                Code::UnexpectedInstanceKey,
                format!("`{}` has no `count` or `for_each`, so it takes no key.", address()),
            ),
        };
        Err(SourceError::new(Span { end: step.end, ..cursor.span() }, code, detail))
    }
}

fn environment(cursor: &mut Cursor<'_>) -> Parsed<Op> {
    let detail = match (cursor.root.text, cursor.name()?) {
        ("path", "module") => return Ok(Op::Path(PathKind::Module)),
        ("path", "root") => return Ok(Op::Path(PathKind::Root)),
        ("path", "cwd") => return Ok(Op::Path(PathKind::Cwd)),
        ("terraform" | "tofu", "workspace") => return Ok(Op::Workspace),
        ("terraform" | "tofu", "applying") => return Ok(Op::Applying),
        ("path", _) => "`path` has only `module`, `root` and `cwd`.",
        (_, "env") => "`terraform.env` is now written `terraform.workspace`.",
        _ => "`terraform` has only `workspace` and `applying`.",
    };
    Err(cursor.error(Code::InvalidReference, detail))
}
