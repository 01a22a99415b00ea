//! Addresses of modules, resources and their instances, as Terraform writes them.

use std::cmp::Ordering::{self, Equal};
use std::fmt::{self, Write};
use std::ptr;

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::arena::Arena;
use crate::scan;
use crate::value::Value;

/// An instance key. The order is Terraform's: no key, then numbers, then strings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key<'a> {
    #[default]
    None,
    Index(i64),
    Name(&'a str),
}

impl<'a> Key<'a> {
    /// The key that an unmarked string or whole number stands for.
    #[inline]
    pub fn of(value: Value<'a>) -> Option<Self> {
        match value {
            Value::Int(index) => Some(Key::Index(index)),
            Value::Str(name) => Some(Key::Name(name)),
            _ => None,
        }
    }

    pub(crate) fn value(self, arena: &Arena<'a>) -> Option<Value<'a>> {
        match self {
            Key::None => None,
            Key::Index(index) => Some(Value::Int(index)),
            Key::Name(name) => Some(arena.shared_string(name)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    /// An `action` block. It is declared and repeated as a resource is, but has no object and cannot be read.
    Action,
    Data,
    Ephemeral,
    Managed,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Mode::Action => "action",
            Mode::Data => "data",
            Mode::Ephemeral => "ephemeral",
            Mode::Managed => "managed",
        }
    }
}

/// One `module.name[key]` of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep<'a> {
    pub name: &'a str,
    pub key: Key<'a>,
}

/// A module instance. Empty for the root module.
pub type ModulePath<'a> = &'a [ModuleStep<'a>];

/// A resource within its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceName<'a> {
    pub mode: Mode,
    pub type_name: &'a str,
    pub name: &'a str,
}

/// One resource instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstanceAddress<'a> {
    pub module: ModulePath<'a>,
    pub resource: &'a ResourceName<'a>,
    pub key: Key<'a>,
}

/// Terraform's order for a plan's changes: shallow modules first.
impl Ord for InstanceAddress<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        // Neighbours mostly share their module and their resource, whose names then need no comparing.
        let by_module = || if ptr::eq(self.module, other.module) { Equal } else { self.module.cmp(other.module) };
        let by_name = || if ptr::eq(self.resource, other.resource) { Equal } else { self.resource.cmp(other.resource) };
        let by_depth = self.module.len().cmp(&other.module.len());
        by_depth.then_with(by_module).then_with(by_name).then_with(|| self.key.cmp(&other.key))
    }
}

impl PartialOrd for InstanceAddress<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Sorts things that come a resource at a time, by comparing one of each resource.
pub(crate) fn sorted_by_resource<'a, T: Copy>(
    items: &[T],
    address_of: impl Fn(&T) -> InstanceAddress<'a>,
    order: impl Fn(&T, &T) -> Ordering,
) -> Vec<T> {
    let are_of_one_resource = |a: &T, b: &T| {
        let (a, b) = (address_of(a), address_of(b));
        ptr::eq(a.module, b.module) && ptr::eq(a.resource, b.resource)
    };
    let mut runs: Vec<_> = items.chunk_by(are_of_one_resource).collect();
    runs.sort_by(|a, b| order(&a[0], &b[0]));
    let mut sorted = runs.concat();
    // This takes one pass, unless a resource's instances were scattered or out of order.
    sorted.sort_by(order);
    sorted
}

/// A module or resource, or an instance of one, as `--target`, `moved` and `removed` name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address<'a> {
    pub module: ModulePath<'a>,
    pub resource: Option<(ResourceName<'a>, Key<'a>)>,
}

impl<'a> From<InstanceAddress<'a>> for Address<'a> {
    fn from(instance: InstanceAddress<'a>) -> Self {
        Self { module: instance.module, resource: Some((*instance.resource, instance.key)) }
    }
}

impl<'a> Address<'a> {
    /// The distinct `addresses`, in the order in which a state lists an object's dependencies.
    pub(crate) fn in_written_order(arena: &Arena<'a>, mut addresses: Vec<Self>) -> &'a [Self] {
        addresses.sort_by_cached_key(Self::text);
        addresses.dedup();
        arena.slice(&addresses)
    }

    /// Parses an address as flags and state files write it.
    pub fn parse(arena: &Arena<'a>, text: &str) -> Option<Self> {
        Self::from_parts(arena, &parse_parts(arena, text)?)
    }

    /// `None` for a module.
    pub fn instance(self, arena: &Arena<'a>) -> Option<InstanceAddress<'a>> {
        let (resource, key) = self.resource?;
        Some(InstanceAddress { module: self.module, resource: arena.alloc(resource), key })
    }

    /// Reads the dotted names of an address, each with the key that follows it.
    pub fn from_parts(arena: &Arena<'a>, mut parts: &[(&'a str, Key<'a>)]) -> Option<Self> {
        let mut module = Vec::new();
        while let [("module", Key::None), (name, key), rest @ ..] = parts {
            module.push(ModuleStep { name, key: *key });
            parts = rest;
        }
        let (mode, parts) = match parts {
            [("data", Key::None), rest @ ..] => (Mode::Data, rest),
            [("ephemeral", Key::None), rest @ ..] => (Mode::Ephemeral, rest),
            [("resource", Key::None), rest @ ..] if rest.len() == 2 => (Mode::Managed, rest),
            _ => (Mode::Managed, parts),
        };
        let resource = match *parts {
            [] if mode == Mode::Managed && !module.is_empty() => None,
            [(type_name, Key::None), (name, key)] => Some((ResourceName { mode, type_name, name }, key)),
            _ => return None,
        };
        Some(Self { module: arena.slice(&module), resource })
    }
}

/// Splits `a.b[0].c["d"]` into its names, each with the key that follows it.
pub fn parse_parts<'a>(arena: &Arena<'a>, text: &str) -> Option<Vec<(&'a str, Key<'a>)>> {
    let mut parts = Vec::new();
    let mut rest = text.trim();
    loop {
        let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let (key, after) = match after.strip_prefix('[') {
            Some(inside) => parse_key(arena, inside)?,
            None => (Key::None, after),
        };
        parts.push(is_name.then(|| (arena.str(name), key))?);
        if after.is_empty() {
            return Some(parts);
        }
        rest = after.strip_prefix('.')?;
    }
}

/// Reads a key and its closing bracket, and returns what follows.
fn parse_key<'a, 't>(arena: &Arena<'a>, text: &'t str) -> Option<(Key<'a>, &'t str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (digits, rest) = text.split_once(']')?;
        return Some((Key::Index(digits.trim().parse::<u32>().ok()?.into()), rest));
    };
    let mut name = String::new();
    let mut chars = quoted.chars();
    loop {
        let next = match chars.next()? {
            '"' => return Some((Key::Name(arena.normalized(&name)), chars.as_str().strip_prefix(']')?)),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                plain @ ('"' | '\\') => plain,
                form @ ('u' | 'U') => {
                    let digits: String = chars.by_ref().take(if form == 'u' { 4 } else { 8 }).collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                _ => return None,
            },
            sign @ ('$' | '%') if chars.as_str().strip_prefix(sign).is_some_and(|rest| rest.starts_with('{')) => {
                chars.next()?
            }
            other => other,
        };
        name.push(next);
    }
}

/// Prints a string as a quoted HCL literal.
pub struct Quoted<'a>(pub &'a str);

impl Quoted<'_> {
    /// A quick test that the text needs no escape. It may be false of text that needs none.
    #[inline]
    pub fn is_verbatim(&self) -> bool {
        !scan::holds_any(self.0.as_bytes(), |block| !block.is_between(b' ', b'z') | block.is(b'"') | block.is(b'\\'))
    }

    /// What `Display` writes. On a `String`, this and its like for addresses skip the formatting machinery.
    #[inline]
    pub fn write_to(&self, out: &mut impl Write) -> fmt::Result {
        out.write_char('"')?;
        if self.is_verbatim() { out.write_str(self.0) } else { self.write_escaped(out) }?;
        out.write_char('"')
    }

    #[cold]
    fn write_escaped(&self, f: &mut dyn Write) -> fmt::Result {
        use GeneralCategoryGroup::{Other, Separator};
        for (offset, c) in self.0.char_indices() {
            match c {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' | '\\' => write!(f, "\\{c}")?,
                '$' | '%' if self.0[offset + 1..].starts_with('{') => write!(f, "{c}{c}")?,
                _ if c == ' ' || !matches!(c.general_category_group(), Other | Separator) => f.write_char(c)?,
                '\0'..='\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => write!(f, "\\U{:08x}", u32::from(c))?,
            }
        }
        Ok(())
    }
}

impl Key<'_> {
    #[inline]
    pub fn write_to(&self, out: &mut impl Write) -> fmt::Result {
        match *self {
            Key::None => return Ok(()),
            Key::Index(index) => out.write_char('[').and_then(|()| out.write_str(itoa::Buffer::new().format(index)))?,
            Key::Name(name) => out.write_char('[').and_then(|()| Quoted(name).write_to(out))?,
        }
        out.write_char(']')
    }
}

impl ModuleStep<'_> {
    #[inline]
    pub fn write_to(&self, out: &mut impl Write) -> fmt::Result {
        out.write_str("module.")?;
        out.write_str(self.name)?;
        self.key.write_to(out)
    }
}

impl ResourceName<'_> {
    #[inline]
    pub fn write_to(&self, out: &mut impl Write) -> fmt::Result {
        if self.mode != Mode::Managed {
            out.write_str(self.mode.name())?;
            out.write_char('.')?;
        }
        out.write_str(self.type_name)?;
        out.write_char('.')?;
        out.write_str(self.name)
    }
}

impl Address<'_> {
    pub fn write_to(&self, out: &mut impl Write) -> fmt::Result {
        for (depth, step) in self.module.iter().enumerate() {
            if depth > 0 {
                out.write_char('.')?;
            }
            step.write_to(out)?;
        }
        let Some((resource, key)) = self.resource else { return Ok(()) };
        if !self.module.is_empty() {
            out.write_char('.')?;
        }
        resource.write_to(out)?;
        key.write_to(out)
    }

    /// The same as `to_string`, and several times as quick.
    pub fn text(&self) -> String {
        let mut text = String::with_capacity(96);
        _ = self.write_to(&mut text);
        text
    }
}

impl InstanceAddress<'_> {
    pub fn write_to(&self, out: &mut impl Write) -> fmt::Result {
        Address::from(*self).write_to(out)
    }

    pub fn text(&self) -> String {
        Address::from(*self).text()
    }
}

macro_rules! display_by_writing {
    ($($name:ident),*) => {$(
        impl fmt::Display for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.write_to(f)
            }
        }
    )*};
}

display_by_writing!(Quoted, Key, ModuleStep, ResourceName, Address, InstanceAddress);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arena::Arenas;

    #[test]
    fn addresses_print_as_they_were_written() {
        let arenas = Arenas::default();
        for text in [
            "a.b",
            "data.a.b[0]",
            "module.m",
            r#"module.m["x.y]"].module.n[3].a.b["q\"\\\n"]"#,
            r#"a.b["$${x} %%{y} $ é \u00a0"]"#,
        ] {
            assert_eq!(Address::parse(&arenas.lend(), text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_long_text_is_verbatim_if_each_of_its_characters_is() {
        for (odd, before) in ('\0'..='é').flat_map(|odd| (0..20).map(move |before| (odd, before))) {
            let text = format!("{}{odd}{}", "z".repeat(before), " ".repeat(19 - before));
            assert_eq!(Quoted(&text).is_verbatim(), Quoted(&odd.to_string()).is_verbatim(), "{text:?}");
        }
    }

    #[test]
    fn malformed_addresses_are_refused() {
        let arenas = Arenas::default();
        for text in ["", "a", "a.b.c", "a[0].b", "a.b[", "a.b[-1]", "a.b[x]", "module", "data.a", "a.b c", "a..b"] {
            assert_eq!(Address::parse(&arenas.lend(), text), None, "{text}");
        }
    }
}
