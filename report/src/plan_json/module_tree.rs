//! The nested `root_module` of a state, written from a flat list of resource instances.
//!
//! What goes before an entry depends only on the entry before it, so any stretch can be rendered alone.

use std::{io, ptr};

use tfwave_core::address::{InstanceAddress, ModulePath};

use super::address::Addresses;
use super::json::Json;
use super::sink::{Memo, Sink};
use super::text_order::TextSorter;

/// How the resources of one module are ordered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    AsGiven,
    /// By the text of their addresses, so that `[10]` comes before `[2]`.
    ByText,
}

/// Writes the property `root_module`. `entries` are in address order, and `write` makes an object of each.
pub(super) fn write<'a, T: Copy + Sync>(
    sink: &mut Sink<'_, 'a>,
    entries: Vec<T>,
    order: Order,
    address_of: impl Fn(T) -> InstanceAddress<'a> + Sync,
    write: impl Fn(&mut Json, &mut Memo<'a>, T) + Sync,
) -> io::Result<()> {
    let entries = arrange(entries, order, &address_of);
    let module_before = |index: usize| index.checked_sub(1).map(|before| address_of(entries[before]).module);
    sink.json.field("root_module");
    sink.entries(entries.len(), |json, memo, index| {
        match (module_before(index), address_of(entries[index]).module) {
            (Some(from), to) if is_same(from, to) => _ = json.raw(","),
            (from, to) => step(json, &mut memo.addresses, from, to),
        }
        write(json, memo, entries[index]);
    })?;
    let Some(last) = module_before(entries.len()) else {
        sink.json.raw("{}");
        return Ok(());
    };
    close_resources(&mut sink.json, &mut sink.memo.addresses, last);
    sink.json.raw(&"}]".repeat(last.len())).raw("}");
    Ok(())
}

/// Puts each module before its children, and siblings in the order of their addresses' text.
fn arrange<'a, T: Copy>(mut entries: Vec<T>, order: Order, address_of: &impl Fn(T) -> InstanceAddress<'a>) -> Vec<T> {
    let mut arranged = Vec::with_capacity(entries.len());
    let mut modules: Vec<&[T]> = Vec::with_capacity(32);
    let mut sorter = TextSorter::default();
    for module in entries.chunk_by_mut(|&a, &b| is_same(address_of(a).module, address_of(b).module)) {
        if order == Order::ByText {
            sorter.sort_resources(module, address_of);
        }
        modules.push(module);
    }
    TextSorter::default().sort_modules(&mut modules, |module| address_of(module[0]).module);
    modules.iter().for_each(|module| arranged.extend_from_slice(module));
    arranged
}

#[inline]
fn is_same(a: ModulePath<'_>, b: ModulePath<'_>) -> bool {
    ptr::eq(a, b) || a == b
}

/// Goes from the `resources` of the module `from`, or from the start, to the first place in those of another.
fn step<'a>(json: &mut Json, addresses: &mut Addresses<'a>, from: Option<ModulePath<'a>>, to: ModulePath<'a>) {
    let depth = match from {
        Some(from) => {
            close_resources(json, addresses, from);
            let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
            if shared == from.len() {
                shared
            } else {
                (shared + 1..from.len()).for_each(|_| _ = json.raw("}]"));
                json.raw("},{");
                open_empty_module(json, addresses, to, shared + 1);
                shared + 1
            }
        }
        // The buffer may be empty, so the brace that the first entry follows is written here.
        None => {
            json.raw("{");
            0
        }
    };
    for depth in depth + 1..=to.len() {
        json.field("child_modules").raw("[{");
        open_empty_module(json, addresses, to, depth);
    }
    json.raw(r#""resources":["#);
}

/// Gives its address to the module at `depth` on the way to `target`, unless it is the target itself.
fn open_empty_module<'a>(json: &mut Json, addresses: &mut Addresses<'a>, target: ModulePath<'a>, depth: usize) {
    if depth < target.len() {
        addresses.write_module(json.field("address"), &target[..depth]);
    }
}

fn close_resources<'a>(json: &mut Json, addresses: &mut Addresses<'a>, module: ModulePath<'a>) {
    json.raw("]");
    if !module.is_empty() {
        addresses.write_module(json.field("address"), module);
    }
}
