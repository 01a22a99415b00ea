//! Schemas on the wire to the engine's.

use bytes::Bytes;
use tfwave_core::arena::Arena;
use tfwave_core::provider::{
    BlockSchema, Field, FieldFlags, FieldKind, FunctionSchema, IdentitySchema, Nested, Nesting, Parameter,
    ResourceSchema,
};
use tfwave_core::value::{Type, json};

use crate::wire::{PluginError, Protocol, messages as wire, parse};

/// For nested attribute types. The protobuf decoder has its own limit for blocks.
const MAX_DEPTH: u32 = 100;

pub struct Builder<'a> {
    pub arena: Arena<'a>,
    pub protocol: Protocol,
}

impl<'a> Builder<'a> {
    pub fn resource(&self, schema: &Bytes, identity: Option<&Bytes>) -> Result<ResourceSchema<'a>, PluginError> {
        let schema: wire::Schema = parse(schema.clone())?;
        let identity = identity.map(|identity| self.identity(identity)).transpose()?;
        Ok(ResourceSchema { version: schema.version, block: self.block(schema.block.unwrap_or_default())?, identity })
    }

    /// An SDK provider reports an argument as required unless its environment variable is set, and one cached schema
    /// serves every environment. So it is left to the provider to say what its configuration lacks.
    pub fn with_optional_arguments(&self, block: &BlockSchema<'a>) -> BlockSchema<'a> {
        let relax = |&field: &Field<'a>| match field.kind {
            FieldKind::Block(nested) => {
                let block = self.arena.alloc(self.with_optional_arguments(nested.block));
                Field { kind: FieldKind::Block(Nested { block, ..nested }), ..field }
            }
            _ if field.flags.required => {
                Field { flags: FieldFlags { required: false, optional: true, ..field.flags }, ..field }
            }
            _ => field,
        };
        BlockSchema { fields: self.arena.collect(block.fields.iter().map(relax)), ..*block }
    }

    pub fn function(&self, function: &Bytes) -> Result<FunctionSchema<'a>, PluginError> {
        let function: wire::Function = parse(function.clone())?;
        let parameter = |wire::Parameter { name, ty, allow_null, allow_unknown }| {
            Ok(Parameter { name: self.arena.str(&name), ty: self.ty(&ty)?, allow_null, allow_unknown })
        };
        let parameters = function.parameters.into_iter().map(parameter).collect::<Result<Vec<_>, PluginError>>()?;
        Ok(FunctionSchema {
            parameters: self.arena.slice(&parameters),
            variadic: function.variadic.map(parameter).transpose()?,
            returns: self.ty(&function.returns.unwrap_or_default().ty)?,
        })
    }

    fn identity(&self, schema: &Bytes) -> Result<IdentitySchema<'a>, PluginError> {
        let schema: wire::IdentitySchema = parse(schema.clone())?;
        let fields = schema.attributes.iter().map(|attribute| {
            let required = attribute.required_for_import;
            let flags = FieldFlags { required, optional: !required, ..FieldFlags::default() };
            let name = self.arena.str(&attribute.name);
            let ty = self.ty(&attribute.ty)?;
            Ok(Field { name, ty, kind: FieldKind::Attribute, flags })
        });
        Ok(IdentitySchema { version: schema.version, block: self.of_fields(fields)? })
    }

    fn block(&self, block: wire::Block) -> Result<BlockSchema<'a>, PluginError> {
        let attributes = block.attributes.iter().map(|attribute| self.attribute(attribute, 0));
        let blocks = block.blocks.into_iter().map(|child| {
            let nested = Nested {
                nesting: nesting(child.nesting)?,
                block: self.arena.alloc(self.block(child.block.unwrap_or_default())?),
                min_items: child.min_items.try_into().unwrap_or(0),
                max_items: child.max_items.try_into().unwrap_or(0),
            };
            Ok(Field::block(&self.arena, self.arena.str(&child.name), nested))
        });
        self.of_fields(attributes.chain(blocks))
    }

    fn attribute(&self, encoded: &Bytes, depth: u32) -> Result<Field<'a>, PluginError> {
        let wire::Attribute { name, ty, required, optional, computed, sensitive } = parse(encoded.clone())?;
        let (nested, write_only) = match self.protocol {
            Protocol::V5 => (None, parse::<wire::AttributeV5>(encoded.clone())?.write_only),
            Protocol::V6 => parse(encoded.clone()).map(|more: wire::AttributeV6| (more.nested, more.write_only))?,
        };
        let name = self.arena.str(&name);
        let flags = FieldFlags { required, optional, computed, sensitive, write_only };
        let Some(object) = nested else {
            return Ok(Field { name, ty: self.ty(&ty)?, kind: FieldKind::Attribute, flags });
        };
        if depth == MAX_DEPTH {
            return Err(PluginError::malformed("its schema is nested too deeply"));
        }
        let block = self.of_fields(object.attributes.iter().map(|attribute| self.attribute(attribute, depth + 1)))?;
        let block = self.arena.alloc(block);
        let nested = Nested { nesting: nesting(object.nesting)?, block, min_items: 0, max_items: 0 };
        Ok(Field::nested_attribute(&self.arena, name, nested, flags))
    }

    fn of_fields(
        &self,
        fields: impl Iterator<Item = Result<Field<'a>, PluginError>>,
    ) -> Result<BlockSchema<'a>, PluginError> {
        let block = BlockSchema::new(&self.arena, &fields.collect::<Result<Vec<_>, _>>()?);
        match block.fields.windows(2).find(|pair| pair[0].name == pair[1].name) {
            Some(pair) => Err(PluginError::malformed(format_args!("its schema declares {} twice", pair[0].name))),
            None => Ok(block),
        }
    }

    fn ty(&self, text: &str) -> Result<&'a Type<'a>, PluginError> {
        json::decode_type(&self.arena, text).map_err(|_| PluginError::malformed(format_args!("{text} is not a type")))
    }
}

fn nesting(mode: i32) -> Result<Nesting, PluginError> {
    match mode {
        1 => Ok(Nesting::Single),
        2 => Ok(Nesting::List),
        3 => Ok(Nesting::Set),
        4 => Ok(Nesting::Map),
        5 => Ok(Nesting::Group),
        _ => Err(PluginError::malformed(format_args!("its schema has the unknown nesting mode {mode}"))),
    }
}
