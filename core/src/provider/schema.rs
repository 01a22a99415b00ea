//! What a provider says about its blocks and functions.

use crate::arena::Arena;
use crate::value::Type;

#[derive(Clone, Copy, Debug)]
pub struct ResourceSchema<'a> {
    pub version: u64,
    pub block: BlockSchema<'a>,
    pub identity: Option<IdentitySchema<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct IdentitySchema<'a> {
    pub version: u64,
    /// An attribute is `required` if an import must give it.
    pub block: BlockSchema<'a>,
}

/// The shape of a block, or of the objects of a nested attribute type.
#[derive(Clone, Copy, Debug)]
pub struct BlockSchema<'a> {
    /// Sorted by name, so a field has the same position here as in a value of the block.
    pub fields: &'a [Field<'a>],
    /// The object type of the block's values.
    pub ty: &'a Type<'a>,
    /// Whether any field, at any depth, is sensitive.
    pub has_sensitive: bool,
    pub has_write_only: bool,
}

/// An attribute or a nested block type.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub name: &'a str,
    pub ty: &'a Type<'a>,
    pub kind: FieldKind<'a>,
    /// All false for a nested block type.
    pub flags: FieldFlags,
}

#[derive(Clone, Copy, Debug)]
pub enum FieldKind<'a> {
    Attribute,
    NestedAttribute(Nested<'a>),
    Block(Nested<'a>),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FieldFlags {
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Nested<'a> {
    pub nesting: Nesting,
    pub block: &'a BlockSchema<'a>,
    pub min_items: u32,
    /// 0 is no limit.
    pub max_items: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Single,
    /// Like `Single`, but an absent block is an object of nulls.
    Group,
    List,
    Set,
    Map,
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionSchema<'a> {
    pub parameters: &'a [Parameter<'a>],
    pub variadic: Option<Parameter<'a>>,
    pub returns: &'a Type<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub ty: &'a Type<'a>,
    pub allow_null: bool,
    pub allow_unknown: bool,
}

impl<'a> BlockSchema<'a> {
    pub fn new(arena: &Arena<'a>, fields: &[Field<'a>]) -> Self {
        let fields = arena.slice(fields);
        fields.sort_unstable_by_key(|field| field.name);
        let keys = arena.collect(fields.iter().map(|field| field.name));
        let ty = arena.object_type(keys, arena.collect(fields.iter().map(|field| field.ty)));
        let nested = || fields.iter().filter_map(|field| field.nested()).map(|nested| nested.block);
        let has_sensitive = fields.iter().any(|field| field.flags.sensitive) || nested().any(|b| b.has_sensitive);
        let has_write_only = fields.iter().any(|field| field.flags.write_only) || nested().any(|b| b.has_write_only);
        Self { fields, ty, has_sensitive, has_write_only }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.binary_search_by_key(&name, |field| field.name).ok()
    }

    pub fn field(&self, name: &str) -> Option<&'a Field<'a>> {
        self.position(name).map(|index| &self.fields[index])
    }
}

impl<'a> Nested<'a> {
    fn ty(&self, arena: &Arena<'a>) -> &'a Type<'a> {
        match self.nesting {
            Nesting::Single | Nesting::Group => self.block.ty,
            Nesting::List => arena.alloc(Type::List(self.block.ty)),
            Nesting::Set => arena.alloc(Type::Set(self.block.ty)),
            Nesting::Map => arena.alloc(Type::Map(self.block.ty)),
        }
    }
}

impl<'a> Field<'a> {
    pub fn block(arena: &Arena<'a>, name: &'a str, nested: Nested<'a>) -> Self {
        // Such blocks may differ in type from one another, so they make a tuple or an object.
        let is_mixed = matches!(nested.nesting, Nesting::List | Nesting::Map) && nested.block.ty.holds_any();
        let ty = if is_mixed { &Type::Any } else { nested.ty(arena) };
        Self { name, ty, kind: FieldKind::Block(nested), flags: FieldFlags::default() }
    }

    pub fn nested_attribute(arena: &Arena<'a>, name: &'a str, nested: Nested<'a>, flags: FieldFlags) -> Self {
        Self { name, ty: nested.ty(arena), kind: FieldKind::NestedAttribute(nested), flags }
    }

    pub fn nested(&self) -> Option<Nested<'a>> {
        if let FieldKind::NestedAttribute(nested) | FieldKind::Block(nested) = self.kind { Some(nested) } else { None }
    }
}
