//! A root's stored state, as planning reads it.

use std::fmt;

use crate::address::{Address, InstanceAddress, Key};
use crate::value::{Path, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct State<'a> {
    /// Empty if no state is stored.
    pub lineage: &'a str,
    pub serial: u64,
    /// In any order.
    pub objects: &'a [StoredObject<'a>],
    /// Sorted by name.
    pub outputs: &'a [StoredOutput<'a>],
}

/// The current object of a resource instance, or a deposed one.
#[derive(Clone, Copy, Debug)]
pub struct StoredObject<'a> {
    pub address: InstanceAddress<'a>,
    pub deposed: Option<&'a str>,
    pub provider: StoredProvider<'a>,
    pub tainted: bool,
    pub schema_version: u64,
    pub attributes: StoredAttributes<'a>,
    /// The attributes as a value, if their type was known when the state was read. See [`crate::provider::built_in_type`].
    pub decoded: Option<Value<'a>>,
    pub sensitive: &'a [Path<'a>],
    pub identity_schema_version: u64,
    /// As JSON.
    pub identity: Option<&'a str>,
    pub private: &'a [u8],
    /// Resources, without instance keys.
    pub dependencies: &'a [Address<'a>],
    pub create_before_destroy: bool,
}

/// An object as it was stored. Only its provider can decode it.
#[derive(Clone, Copy, Debug)]
pub enum StoredAttributes<'a> {
    Json(&'a str),
    /// The flat map of Terraform 0.11, which later states keep until the object is next written.
    Flat(&'a [(&'a str, &'a str)]),
}

/// The provider configuration that last applied an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoredProvider<'a> {
    /// The names of the calls down to the module that holds the configuration.
    pub module: &'a [&'a str],
    /// The full address, such as `registry.terraform.io/hashicorp/aws`.
    pub source: &'a str,
    pub alias: Option<&'a str>,
    /// The instance, if the provider block has OpenTofu's `for_each`.
    pub key: Option<&'a str>,
}

/// As a state spells it.
impl fmt::Display for StoredProvider<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.iter().try_for_each(|name| write!(f, "module.{name}."))?;
        write!(f, "provider{}", Key::Name(self.source))?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))?;
        self.key.map_or(Key::None, Key::Name).fmt(f)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StoredOutput<'a> {
    pub name: &'a str,
    /// Unmarked.
    pub value: Value<'a>,
    pub sensitive: bool,
}
