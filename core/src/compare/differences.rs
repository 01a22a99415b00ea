//! The changes from one evaluated configuration to another.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use hashbrown::HashSet;

use super::entries::{Configuration, Entry, Subject};
use super::moves::Moves;
use super::secrets::{is_secret_argument, is_secret_name};
use super::show::{Detail, show};
use super::terms::{Form, Term};
use super::{Action, AttributeChange, Change, Kind};
use crate::address::{Address, ModulePath, Quoted};
use crate::arena::Arena;
use crate::value::{PathStep, Type, Value};

/// Removals come first, and then changes, moves and additions, each in the order of their addresses.
pub(super) fn between<'a>(
    arena: &Arena<'a>,
    before: &Configuration<'a>,
    after: &Configuration<'a>,
    moves: &Moves<'_, 'a>,
) -> Vec<Change> {
    let destination = |subject: Subject<'a>| Subject { address: moves.destination(arena, subject.address), ..subject };
    // An object that is already at an address keeps another from moving there.
    let mut earlier: BTreeMap<Subject<'a>, (Subject<'a>, Entry<'a>)> = BTreeMap::new();
    let (staying, moving): (Vec<_>, Vec<_>) = before.entries.iter().partition(|(it, _)| destination(**it) == **it);
    earlier.extend(staying.into_iter().map(|(&subject, &entry)| (subject, (subject, entry))));
    for (&subject, &entry) in moving {
        let moved = destination(subject);
        let is_blocked = earlier.contains_key(&moved) || entry.is_whole_block && !after.entries.contains_key(&moved);
        earlier.insert(if is_blocked { subject } else { moved }, (subject, entry));
    }

    let missing_before = before.missing_modules.iter().map(|&module| moves.destination(arena, module).module);
    let missing: HashSet<ModulePath<'a>> =
        missing_before.chain(after.missing_modules.iter().map(|module| module.module)).collect();
    let modules_before: HashSet<_> = earlier.keys().map(|subject| subject.address.module).collect();
    let modules_after: HashSet<_> = after.entries.keys().map(|subject| subject.address.module).collect();
    let used_moves = moves.used_sources();
    let is_worth_telling = |subject: &Subject<'a>, is_added: bool| {
        let module = subject.address.module;
        let lies_in = if subject.kind == Kind::Module { module.len() - 1 } else { module.len() };
        // What a module holds is not known to come or go, if the other revision cannot see into it.
        let is_unseen = (1..=lies_in).any(|length| missing.contains(&module[..length]));
        // Such a block says no more than the moves that it makes, or than its module's coming or going.
        let is_used = is_added && subject.name.strip_prefix("moved.").is_some_and(|from| used_moves.contains(from));
        let is_in_both = module.is_empty() || modules_before.contains(module) && modules_after.contains(module);
        let is_explained = subject.kind == Kind::Moved && (is_used || !is_in_both);
        !is_unseen && !is_explained
    };

    let mut changes = Vec::new();
    for subject in earlier.keys().chain(after.entries.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (earlier.get(subject), after.entries.get(subject));
        if (old.is_none() || new.is_none()) && !is_worth_telling(subject, old.is_none()) {
            continue;
        }
        let attributes = attributes(arena, subject.address, old.map(|(_, entry)| entry), new);
        let previous = old.map(|(previous, _)| previous);
        let (action, address, previous) = match (previous, new) {
            (None, _) => (Action::Add, subject, None),
            (Some(previous), None) => (Action::Remove, previous, None),
            (Some(previous), _) if previous != subject && subject.kind == Kind::Resource => {
                (Action::Move, subject, Some(previous.to_string()))
            }
            _ if attributes.is_empty() => continue,
            _ => (Action::Change, subject, None),
        };
        let mut entries = old.map(|(_, entry)| entry).into_iter().chain(new);
        let has_unknown_instances = entries.any(|entry| entry.is_whole_block || entry.is_in_any_module);
        changes.push(Change {
            kind: subject.kind,
            address: address.to_string(),
            previous_address: previous,
            action,
            has_unknown_instances,
            attributes,
        });
    }
    changes.sort_by_key(|change| change.action);
    changes
}

fn attributes<'a>(
    arena: &Arena<'a>,
    address: Address<'a>,
    before: Option<&Entry<'a>>,
    after: Option<&Entry<'a>>,
) -> Vec<AttributeChange> {
    let mut walk = Walk {
        arena,
        type_name: address.resource.map_or("", |(name, _)| name.type_name),
        converts: before.into_iter().chain(after).all(|entry| entry.converts_arguments),
        is_whole: before.is_none() || after.is_none(),
        path: Vec::new(),
        found: Vec::new(),
    };
    let [before, after] = [before, after].map(|entry| entry.map_or(Value::EMPTY_OBJECT, |entry| entry.settings));
    walk.members(before, after);
    walk.found
}

struct Walk<'w, 'a> {
    arena: &'w Arena<'a>,
    type_name: &'a str,
    /// Whether the values will be converted, so that their own types make no difference.
    converts: bool,
    /// Whether the entry is added or removed.
    is_whole: bool,
    path: Vec<PathStep<'a>>,
    found: Vec<AttributeChange>,
}

impl<'a> Walk<'_, 'a> {
    /// Both are maps or objects.
    fn members(&mut self, before: Value<'a>, after: Value<'a>) {
        let records = [before, after].map(Value::as_record);
        let keys: BTreeSet<_> = records.iter().flatten().flat_map(|record| record.keys).collect();
        for &key in keys {
            let [mut before, mut after] = records.map(|record| record?.get(key));
            // A block that stands alone is named by its settings.
            if self.path.is_empty() && key == "lifecycle" && !self.is_whole {
                before.get_or_insert(Value::EMPTY_OBJECT);
                after.get_or_insert(Value::EMPTY_OBJECT);
            }
            self.step(PathStep::Attribute(key), before, after);
        }
    }

    fn step(&mut self, step: PathStep<'a>, before: Option<Value<'a>>, after: Option<Value<'a>>) {
        self.path.push(step);
        match before.zip(after) {
            Some((before, after)) => self.compare(before, after),
            None => self.report(before, after),
        }
        self.path.pop();
    }

    fn compare(&mut self, before: Value<'a>, after: Value<'a>) {
        if self.are_same(before, after) {
            return;
        }
        let known = self.found.len();
        match (before, after) {
            (Value::Map(_) | Value::Object(_), Value::Map(_) | Value::Object(_)) => self.members(before, after),
            (Value::List(old) | Value::Tuple(old), Value::List(new) | Value::Tuple(new))
                if old.items.len() == new.items.len() =>
            {
                for (index, (&before, &after)) in (0..).zip(old.items.iter().zip(new.items)) {
                    self.step(PathStep::Index(index), Some(before), Some(after));
                }
            }
            _ => {}
        }
        if self.found.len() == known {
            self.report(Some(before), Some(after));
        }
    }

    fn are_same(&self, before: Value<'a>, after: Value<'a>) -> bool {
        if before.is_same_handle(after) {
            return true;
        }
        if before.marks() != after.marks() {
            return false;
        }
        let plain = |value: Value<'a>| if self.converts { without_text_conversion(value) } else { value };
        let (before, after) = (plain(before.bare()), plain(after.bare()));
        let same_children = || {
            let (old, new) = (before.children(), after.children());
            old.len() == new.len() && old.iter().zip(new).all(|(&old, &new)| self.are_same(old, new))
        };
        let same_type = || self.converts || before.outer_type().kind_name() == after.outer_type().kind_name();
        match (before, after) {
            (Value::Unknown(old), Value::Unknown(new)) => {
                let terms = Term::of(before).zip(Term::of(after));
                terms.is_some_and(|(old, new)| old.identity == new.identity) && old.ty == new.ty
            }
            (Value::Null(old), Value::Null(new)) => self.converts || old == new,
            (Value::List(old) | Value::Tuple(old), Value::List(new) | Value::Tuple(new))
            | (Value::Set(old), Value::Set(new)) => {
                same_type() && (self.converts || old.element == new.element) && same_children()
            }
            (Value::Map(old) | Value::Object(old), Value::Map(new) | Value::Object(new)) => {
                same_type() && (self.converts || old.element == new.element) && old.keys == new.keys && same_children()
            }
            (Value::Str(text), other @ (Value::Int(_) | Value::Bool(_)))
            | (other @ (Value::Int(_) | Value::Bool(_)), Value::Str(text)) => {
                self.converts && self.arena.convert(other, &Type::String).ok().and_then(Value::as_str) == Some(text)
            }
            (Value::Str(_) | Value::Bool(_) | Value::Int(_) | Value::Big(_), _) => before.raw_equals(after),
            _ => false,
        }
    }

    fn report(&mut self, before: Option<Value<'a>>, after: Option<Value<'a>>) {
        let mut path = String::new();
        self.path.iter().for_each(|&step| push_step(&mut path, step));
        let mut names = self.path.iter().filter_map(|step| step.name());
        let values = || before.into_iter().chain(after);
        // A mark on one side may be on what the other side holds in the clear.
        let is_marked = |value: Value<'a>| match before.zip(after) {
            Some(_) => !value.deep_marks().is_empty(),
            None => !value.marks().is_empty(),
        };
        let has_secret_name =
            names.next().is_some_and(|name| is_secret_argument(self.type_name, name)) || names.any(is_secret_name);
        let is_flag = |value: Value<'a>| matches!(value, Value::Bool(_) | Value::Null(_));
        if values().any(is_marked) || has_secret_name && !values().all(is_flag) {
            self.found.push(AttributeChange { path, before: None, after: None, is_sensitive: true });
            return;
        }
        let shown = |detail| [before, after].map(|value| Some(show(self.arena, value?, detail)));
        let [before, after] = match shown(Detail::Plain) {
            [Some(before), Some(after)] if before.text == after.text => shown(Detail::Types),
            plain => plain,
        };
        self.found.push(AttributeChange { path, before, after, is_sensitive: false });
    }
}

/// An unknown as it was before it was converted to a string, for a place that would convert it anyway.
pub(super) fn without_text_conversion(value: Value<'_>) -> Value<'_> {
    match Term::of(value) {
        Some(&Term { form: Form::Convert, operands: &[original, Value::Null(Type::String)], .. }) => original,
        _ => value,
    }
}

pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || it == '-')
}

/// Adds `step` to a path such as `rule[0].port`.
fn push_step(path: &mut String, step: PathStep<'_>) {
    _ = match step.name() {
        Some(name) if path.is_empty() && (is_plain_name(name) || name.starts_with('(')) => write!(path, "{name}"),
        Some(name) if is_plain_name(name) => write!(path, ".{name}"),
        Some(name) => write!(path, "[{}]", Quoted(name)),
        None => write!(path, "{step}"),
    };
}
