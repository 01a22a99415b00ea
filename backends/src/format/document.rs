//! The JSON of state format 4, read in one pass and borrowed from its text.
//!
//! Terraform reads a null as an absent field and passes over fields that it does not know, and so does this.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;
use serde_json::value::RawValue;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::EvalError;
use tfwave_core::mishap::Mishap;
use tfwave_core::provider::built_in_type;
use tfwave_core::value::json::{Decoder, Piece, Reader, Recent, Token};
use tfwave_core::value::{Type, Value};

use crate::error::{Error, ErrorKind};

/// An instance lies in a list, in a resource, in a list, in the document.
const LEVELS: usize = 5;

const USUAL_INSTANCE_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Document<'t, 'a> {
    version: Option<u64>,
    pub serial: Option<u64>,
    pub lineage: Option<Cow<'t, str>>,
    pub outputs: Option<BTreeMap<String, Output<'t>>>,
    pub resources: Option<Vec<Resource<'t>>>,
    /// Those of all the resources, in order.
    pub instances: Vec<Instance<'t, 'a>>,
}

#[derive(Deserialize)]
pub(super) struct Output<'t> {
    #[serde(borrow)]
    pub value: &'t RawValue,
    #[serde(borrow, rename = "type")]
    pub ty: &'t RawValue,
    pub sensitive: Option<bool>,
}

pub(super) struct Resource<'t> {
    pub module: Option<Cow<'t, str>>,
    pub mode: Cow<'t, str>,
    pub type_name: Cow<'t, str>,
    pub name: Cow<'t, str>,
    pub provider: Option<Cow<'t, str>>,
    pub instance_count: usize,
}

#[derive(Default)]
pub(super) struct Instance<'t, 'a> {
    pub index_key: Option<Token<'t>>,
    pub status: Option<Cow<'t, str>>,
    pub deposed: Option<Cow<'t, str>>,
    /// Set by OpenTofu when the provider block has `for_each`.
    pub provider: Option<Cow<'t, str>>,
    pub schema_version: Option<u64>,
    /// Their text, and their value if its type is built in. Only a plugin can decode the others.
    pub attributes: Option<(Option<Value<'a>>, Piece<'t>)>,
    pub attributes_flat: Option<BTreeMap<String, String>>,
    pub sensitive_attributes: Option<Vec<Vec<Step>>>,
    pub identity_schema_version: Option<u64>,
    pub identity: Option<Piece<'t>>,
    pub private: Option<Cow<'t, str>>,
    /// Left as text, since the instances of a resource repeat one list.
    pub dependencies: Option<Piece<'t>>,
    pub create_before_destroy: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub(super) enum Step {
    GetAttr(String),
    Index { value: serde_json::Value },
}

impl<'t, 'a> Document<'t, 'a> {
    pub fn parse(arena: &Arena<'a>, text: &'t str) -> Result<Self, Error> {
        if !text.trim_start().starts_with('{') {
            return Err(super::damaged(Mishap::explain("It is not a JSON object in UTF-8.".into(), text, 0)));
        }
        let mut reader = Reader::new(text, LEVELS);
        let instances = Vec::with_capacity(text.len() / USUAL_INSTANCE_BYTES);
        let parser = Parser { decoder: Some(Decoder::new(arena)), instances, dependencies: Recent::default() };
        match parser.document(&mut reader) {
            Ok(document) if document.version == Some(4) => Ok(document),
            _ => Err(explain(text, reader.offset())),
        }
    }
}

/// The text of an error is not used: [`explain`] words it.
type Parsed<T> = Result<T, EvalError>;

struct Parser<'p, 't, 'a> {
    /// Given up at the first object that does not fit its type, which its provider will explain.
    decoder: Option<Decoder<'p, 't, 'a>>,
    instances: Vec<Instance<'t, 'a>>,
    dependencies: Recent<'t, ()>,
}

impl<'t, 'a> Parser<'_, 't, 'a> {
    fn document(mut self, reader: &mut Reader<'t>) -> Parsed<Document<'t, 'a>> {
        let mut document = Document::default();
        object(reader, |reader, key| match key {
            "version" => field(reader, &mut document.version, whole_number),
            "serial" => field(reader, &mut document.serial, whole_number),
            "lineage" => field(reader, &mut document.lineage, string),
            "outputs" => field(reader, &mut document.outputs, deserialized),
            "resources" => field(reader, &mut document.resources, |reader| self.resources(reader)),
            _ => reader.skip_value().map(drop),
        })?;
        reader.end()?;
        Ok(Document { instances: self.instances, ..document })
    }

    fn resources(&mut self, reader: &mut Reader<'t>) -> Parsed<Vec<Resource<'t>>> {
        let mut resources = Vec::with_capacity(self.instances.capacity() / 2);
        array(reader, |reader| self.resource(reader).map(|resource| resources.push(resource)))?;
        Ok(resources)
    }

    fn resource(&mut self, reader: &mut Reader<'t>) -> Parsed<Resource<'t>> {
        let [mut module, mut mode, mut type_name, mut name, mut provider] = [const { None }; 5];
        let mut instance_count = None;
        object(reader, |reader, key| match key {
            "module" => field(reader, &mut module, string),
            "mode" => field(reader, &mut mode, string),
            "type" => field(reader, &mut type_name, string),
            "name" => field(reader, &mut name, string),
            "provider" => field(reader, &mut provider, string),
            "instances" => {
                // Terraform writes these last.
                let ty = type_name.as_deref().filter(|_| mode.as_deref() == Some("managed")).and_then(built_in_type);
                field(reader, &mut instance_count, |reader| self.instances(reader, ty))
            }
            _ => reader.skip_value().map(drop),
        })?;
        let (Some(mode), Some(type_name), Some(name)) = (mode, type_name, name) else { return Err(misfit(reader)) };
        Ok(Resource { module, mode, type_name, name, provider, instance_count: instance_count.unwrap_or_default() })
    }

    /// Returns how many there are.
    fn instances(&mut self, reader: &mut Reader<'t>, ty: Option<&'a Type<'a>>) -> Parsed<usize> {
        let before = self.instances.len();
        let mut instances = std::mem::take(&mut self.instances);
        array(reader, |reader| self.instance(reader, ty, instances.push_mut(Instance::default())))?;
        self.instances = instances;
        Ok(self.instances.len() - before)
    }

    fn instance(&mut self, reader: &mut Reader<'t>, ty: Option<&'a Type<'a>>, it: &mut Instance<'t, 'a>) -> Parsed<()> {
        object(reader, |reader, key| match key {
            "index_key" => field(reader, &mut it.index_key, first_token),
            "status" => field(reader, &mut it.status, string),
            "deposed" => field(reader, &mut it.deposed, string),
            "provider" => field(reader, &mut it.provider, string),
            "schema_version" => field(reader, &mut it.schema_version, whole_number),
            "attributes" => field(reader, &mut it.attributes, |reader| reader.with_piece(|at| self.attributes(at, ty))),
            "attributes_flat" => field(reader, &mut it.attributes_flat, deserialized),
            "sensitive_attributes" => field(reader, &mut it.sensitive_attributes, list),
            "identity_schema_version" => field(reader, &mut it.identity_schema_version, whole_number),
            "identity" => field(reader, &mut it.identity, Reader::skip_value),
            "private" => field(reader, &mut it.private, string),
            "dependencies" => field(reader, &mut it.dependencies, |reader| self.dependencies(reader)),
            "create_before_destroy" => field(reader, &mut it.create_before_destroy, deserialized),
            _ => reader.skip_value().map(drop),
        })
    }

    fn attributes(&mut self, reader: &mut Reader<'t>, ty: Option<&'a Type<'a>>) -> Parsed<Option<Value<'a>>> {
        if let Some((decoder, ty)) = self.decoder.as_mut().zip(ty) {
            match decoder.next(reader, ty) {
                Ok(value) => return Ok(Some(value)),
                Err(_) => self.decoder = None,
            }
        }
        reader.skip_value().map(|_| None)
    }

    fn dependencies(&mut self, reader: &mut Reader<'t>) -> Parsed<Piece<'t>> {
        self.dependencies.read(reader, |reader| reader.skip_value().map(drop)).map(|(piece, ())| piece)
    }
}

/// Fills `slot`, unless the field is null.
#[inline]
fn field<'t, T>(
    reader: &mut Reader<'t>,
    slot: &mut Option<T>,
    read: impl FnOnce(&mut Reader<'t>) -> Parsed<T>,
) -> Parsed<()> {
    if slot.is_some() {
        return Err(misfit(reader));
    }
    if !reader.eat_null() {
        *slot = Some(read(reader)?);
    }
    Ok(())
}

fn object<'t>(reader: &mut Reader<'t>, entry: impl FnMut(&mut Reader<'t>, &str) -> Parsed<()>) -> Parsed<()> {
    if let Token::Object = reader.token()? { reader.entries(entry) } else { Err(misfit(reader)) }
}

fn array<'t>(reader: &mut Reader<'t>, item: impl FnMut(&mut Reader<'t>) -> Parsed<()>) -> Parsed<()> {
    if let Token::Array = reader.token()? { reader.items(item) } else { Err(misfit(reader)) }
}

#[inline]
fn string<'t>(reader: &mut Reader<'t>) -> Parsed<Cow<'t, str>> {
    if let Token::String(text) = reader.token()? { Ok(text) } else { Err(misfit(reader)) }
}

fn whole_number(reader: &mut Reader<'_>) -> Parsed<u64> {
    let Token::Number(digits) = reader.token()? else { return Err(misfit(reader)) };
    digits.parse().map_err(|_| misfit(reader))
}

/// Passes over a value of any kind, and gives its first token.
fn first_token<'t>(reader: &mut Reader<'t>) -> Parsed<Token<'t>> {
    match reader.peek() {
        Some(b'[') => reader.skip_value().map(|_| Token::Array),
        Some(b'{') => reader.skip_value().map(|_| Token::Object),
        _ => reader.token(),
    }
}

/// For the fields that are rare or mostly empty, where a second pass costs nothing.
fn deserialized<'t, T: Deserialize<'t>>(reader: &mut Reader<'t>) -> Parsed<T> {
    serde_json::from_str(reader.skip_value()?.text).map_err(|_| misfit(reader))
}

fn list<'t, T: Deserialize<'t>>(reader: &mut Reader<'t>) -> Parsed<Vec<T>> {
    if reader.eat_empty_array() { Ok(Vec::new()) } else { deserialized(reader) }
}

#[cold]
fn misfit(reader: &Reader<'_>) -> EvalError {
    reader.error("a field is missing, repeated or of the wrong type")
}

/// What tells one kind of state file from another.
#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    encryption_version: Option<IgnoredAny>,
}

/// Why `text`, whose reading stopped at `offset`, is no state in format 4.
#[cold]
fn explain(text: &str, offset: usize) -> Error {
    match serde_json::from_str(text) {
        Ok(Header { version: Some(4), .. }) => {
            let before = &text[..text.floor_char_boundary(offset)];
            let column = before.rsplit('\n').next().map_or(0, str::len);
            malformed(text, Category::Data, before.split('\n').count(), column)
        }
        Ok(Header { version: Some(version), .. }) => other_version(version),
        Ok(Header { encryption_version: Some(_), .. }) => {
            Error::new(ErrorKind::Encrypted, "OpenTofu encrypted it, and this root has no settings to decrypt it.")
        }
        Ok(_) => super::damaged("It has no `version`, so it may not be a state at all."),
        Err(error) => malformed(text, error.classify(), error.line(), error.column()),
    }
}

fn other_version(version: u64) -> Error {
    let advice = if version < 4 { " Apply it once with Terraform 0.13 or later to convert it." } else { "" };
    Error::new(ErrorKind::UnsupportedFormat, format!("It is in format {version}, and tfwave reads format 4.{advice}"))
}

/// The parser's own message is left out, because it quotes values.
fn malformed(text: &str, category: Category, line: usize, column: usize) -> Error {
    let problem = match category {
        Category::Eof => "Its JSON is cut short",
        Category::Syntax | Category::Io => "Its JSON has a syntax error",
        Category::Data => "A field is missing, repeated or of the wrong type",
    };
    let line_start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let detail = format!("{problem} at line {line}, column {column}.");
    super::damaged(Mishap::explain(detail, text, line_start + column.saturating_sub(1)))
}
