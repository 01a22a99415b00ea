//! Type constraints.

use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::ir::Span;
use tfwave_core::value::{ObjectType, Type, Value};

use super::lowerer::Lowerer;
use crate::syntax::{Block, Call, Expr, Kind, Parsed, SourceError};

fn invalid(expr: &Expr<'_>, detail: impl Into<String>) -> Box<SourceError> {
    SourceError::new(expr.span, Code::InvalidType, detail)
}

pub fn invalid_default(span: Span, error: &EvalError) -> Box<SourceError> {
    SourceError::new(span, Code::InvalidDefault, error.detail())
}

impl<'a, 's> Lowerer<'a, 's> {
    /// The `type` of a variable, where `list` and `map` alone are short for `list(any)` and `map(any)`.
    pub fn variable_constraint(&mut self, block: &Block<'s>) -> Option<&'a Type<'a>> {
        match self.unwrap_json(block.body.value("type")?).ok().and_then(|expr| expr.keyword()) {
            Some("list") => Some(&Type::List(&Type::Any)),
            Some("map") => Some(&Type::Map(&Type::Any)),
            _ => self.constraint(block),
        }
    }

    pub fn constraint(&mut self, block: &Block<'s>) -> Option<&'a Type<'a>> {
        let ty = self.unwrap_json(block.body.value("type")?).and_then(|expr| match expr.kind {
            Kind::String(text) => Err(invalid(
                &expr,
                match text {
                    "list" | "map" => {
                        format!("A type has no quotes. Write `{text}(string)`, or name another element type.")
                    }
                    "string" | "number" | "bool" => format!("A type has no quotes. Write `{text}`."),
                    _ => "A type has no quotes. Remove them.".to_owned(),
                },
            )),
            _ => self.type_of(&expr),
        });
        self.report.ok(ty)
    }

    pub fn type_of(&mut self, expr: &Expr<'s>) -> Parsed<&'a Type<'a>> {
        match expr.kind {
            Kind::Name("string") => Ok(&Type::String),
            Kind::Name("number") => Ok(&Type::Number),
            Kind::Name("bool") => Ok(&Type::Bool),
            Kind::Name("any") => Ok(&Type::Any),
            Kind::Name(name @ ("list" | "set" | "map")) => {
                Err(invalid(expr, format!("`{name}` needs the type of its elements, as in `{name}(string)`.")))
            }
            Kind::Call(call) => self.constructed_type(expr, call),
            _ => Err(invalid(
                expr,
                "A type is `string`, `number`, `bool`, `any`, `list(T)`, `set(T)`, `map(T)`, `tuple([T])` or \
                 `object({ name = T })`.",
            )),
        }
    }

    fn constructed_type(&mut self, expr: &Expr<'s>, call: &Call<'s>) -> Parsed<&'a Type<'a>> {
        let ty = match (call.name.text, call.arguments) {
            ("list", [element]) => Type::List(self.type_of(element)?),
            ("set", [element]) => Type::Set(self.type_of(element)?),
            ("map", [element]) => Type::Map(self.type_of(element)?),
            ("tuple", [items]) => {
                let items =
                    items.items().ok_or_else(|| invalid(items, "`tuple` takes a list, as in `tuple([bool])`."))?;
                let types = self.bump.alloc_slice_try_fill_iter(items.iter().map(|item| self.type_of(item)))?;
                Type::Tuple(self.arena.slice(types))
            }
            ("object", [attributes]) => Type::Object(self.object_type(attributes)?),
            (name @ ("list" | "set" | "map" | "tuple" | "object"), _) => {
                return Err(invalid(expr, format!("`{name}` takes exactly one argument.")));
            }
            ("optional", _) => return Err(invalid(expr, "`optional` applies only to an attribute of an `object`.")),
            (name, _) => return Err(invalid(expr, format!("`{name}( )` does not make a type."))),
        };
        Ok(self.arena.alloc(ty))
    }

    fn object_type(&mut self, attributes: &Expr<'s>) -> Parsed<ObjectType<'a>> {
        let entries = attributes.entries();
        let entries =
            entries.ok_or_else(|| invalid(attributes, "`object` takes attributes, as in `object({ a = bool })`."))?;
        let fields = self.bump.alloc_slice_try_fill_iter(entries.iter().map(|[key, ty]| -> Parsed<_> {
            let name =
                key.keyword().ok_or_else(|| invalid(key, "An attribute's name is a bare word, with no quotes."))?;
            Ok((self.code.text(name), key, self.attribute_type(ty)?))
        }))?;
        fields.sort_unstable_by_key(|&(name, key, _)| (name, key.span));
        if let Some([_, (name, key, _)]) = fields.array_windows().find(|[first, again]| first.0 == again.0) {
            return Err(invalid(key, format!("This object already has an attribute `{name}`.")));
        }
        let defaults = fields.iter().map(|(.., (_, default))| *default);
        Ok(ObjectType {
            keys: self.arena.collect(fields.iter().map(|(name, ..)| *name)),
            types: self.arena.collect(fields.iter().map(|(.., (ty, _))| *ty)),
            optional: if defaults.clone().any(|default| default.is_some()) {
                self.arena.collect(defaults)
            } else {
                &[]
            },
        })
    }

    /// An attribute's type and, if it is optional, its default or a null.
    fn attribute_type(&mut self, expr: &Expr<'s>) -> Parsed<(&'a Type<'a>, Option<Value<'a>>)> {
        let arguments = match expr.kind {
            Kind::Call(call) if call.name.text == "optional" => call.arguments,
            _ => return Ok((self.type_of(expr)?, None)),
        };
        match arguments {
            [ty] => Ok((self.type_of(ty)?, Some(Value::NULL))),
            [ty, default] => {
                let ty = self.type_of(ty)?;
                let value = self.evaluate(default)?;
                Ok((ty, Some(self.default_of_type(value, ty, default.span)?)))
            }
            _ => Err(invalid(expr, "`optional` takes a type, and perhaps a default.")),
        }
    }

    pub fn default_of_type(&self, value: Value<'a>, ty: &'a Type<'a>, span: Span) -> Parsed<Value<'a>> {
        self.arena.constrain(value, ty).map_err(|error| invalid_default(span, &error))
    }
}
