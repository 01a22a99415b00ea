//! The members of a set or list that are objects of their own, as the rules of a security group can be.

use hashbrown::HashSet;
use tfwave_core::provider::Field;
use tfwave_core::value::{Type, Value};

use super::neighbours::{Managed, Neighbour, Objects};
use crate::summary::diff::Pair;
use crate::summary::drift::compare::{are_alike, essence};

/// Whether `neighbours` account for all that the collection in `field` has gained and lost.
///
/// Unless the plan `keeps_it`, the object's own block lists the members, and a lost one may be one of those.
pub fn are_accounted_for<'a>(
    objects: &Objects<'a>,
    neighbours: &[Neighbour<'_, 'a>],
    field: &Field<'a>,
    pair: Pair<'a>,
    keeps_it: bool,
) -> bool {
    let (old, new) = pair.children();
    let (old, new) = (Entry::all_in(old), Entry::all_in(new));
    let (added, removed) = (lacking_in(&old, &new), lacking_in(&new, &old));
    let is_wanted = |entry: &&Entry<'a>| neighbours.iter().any(|it| entry.is_in(it.object.stored, it.named));
    // An object that was edited has left no trace of what it was, so each gain stands for at most one loss.
    !added.is_empty()
        && removed.len() <= if keeps_it { added.len() } else { 0 }
        && !removed.iter().any(is_wanted)
        && added.iter().all(|entry| is_managed(objects, neighbours, field, entry))
}

fn lacking_in<'e, 'a>(these: &[Entry<'a>], entries: &'e [Entry<'a>]) -> Vec<&'e Entry<'a>> {
    let mut known: HashSet<_> = these.iter().map(Entry::essence).collect();
    entries.iter().filter(|entry| known.insert(entry.essence())).collect()
}

/// One object accounts for one entry. An outbound rule must not pass for an inbound one with the same values, nor a rule
/// that lets one group reach another for its reverse. So where entries look alike, each needs an object.
fn is_managed<'a>(
    objects: &Objects<'a>,
    neighbours: &[Neighbour<'_, 'a>],
    field: &Field<'a>,
    entry: &Entry<'a>,
) -> bool {
    let mut witnesses = HashSet::new();
    let mut places = HashSet::new();
    for neighbour in neighbours.iter().filter(|it| it.object.always(|object| entry.is_in(object, it.named))) {
        let own = places_of(objects, neighbour, field);
        if own.iter().any(|&(_, attribute)| attribute == field.name) {
            witnesses.insert(std::ptr::from_ref(neighbour.object));
            places.extend(own);
        }
    }
    !witnesses.is_empty() && witnesses.len() >= places.len()
}

/// Where the object of `neighbour` could be showing: the attribute by which it names an object, and one there that is
/// like `field` and has an entry that fits.
fn places_of<'a>(objects: &Objects<'a>, neighbour: &Neighbour<'_, 'a>, field: &Field<'a>) -> Vec<(&'a str, &'a str)> {
    let object = neighbour.object;
    let mut places = Vec::new();
    let mut links = objects.named_by(object);
    links.retain(|link| link.named.type_name() == neighbour.named.type_name());
    // A rule that names one group twice is still one rule of that group.
    links.sort_by_key(|link| std::ptr::from_ref(link.named));
    links.dedup_by_key(|link| std::ptr::from_ref(link.named));
    for link in links {
        for (name, value) in link.named.real.and_then(Value::as_record).into_iter().flat_map(|it| it.entries()) {
            let is_like = name == field.name || has_items_like(value, field.ty);
            if is_like && Entry::all_in(value.children()).iter().any(|entry| entry.is_in(object.stored, link.named)) {
                places.push((link.attribute, name));
            }
        }
    }
    // It may say which it is, in its type or as an argument.
    let says = |name: &str| {
        object.type_name().split('_').any(|word| word == name)
            || object.stored.children().iter().any(|value| value.as_str() == Some(name))
    };
    if places.iter().any(|&(_, name)| says(name)) {
        places.retain(|&(_, name)| says(name));
    }
    places
}

fn has_items_like<'a>(collection: Value<'a>, ty: &Type<'a>) -> bool {
    let (Type::Set(wanted @ Type::Object(_)) | Type::List(wanted @ Type::Object(_))) = ty else { return false };
    match collection {
        Value::Set(seq) | Value::List(seq) => seq.element == *wanted,
        _ => false,
    }
}

/// An attribute's name, if it is one, and a value.
type Part<'a> = (Option<&'a str>, Value<'a>);

/// A member, or one of the things that a provider has merged into one: a rule with two networks is two entries.
struct Entry<'a> {
    /// The member's strings and numbers.
    shared: Vec<Part<'a>>,
    /// An item of one of its collections, or a flag that is set.
    own: Option<Part<'a>>,
}

impl<'a> Entry<'a> {
    fn all_in(members: &[Value<'a>]) -> Vec<Self> {
        let mut entries = Vec::new();
        for &member in members {
            let Value::Object(record) = member else {
                entries.push(Self { shared: vec![(None, member)], own: None });
                continue;
            };
            let mut shared = Vec::new();
            let mut choices = Vec::new();
            for (name, value) in record.entries() {
                match (value, value.as_items()) {
                    (_, Some(items)) => choices.extend(items.iter().map(|&item| Some((Some(name), item)))),
                    (Value::Bool(true), _) => choices.push(Some((Some(name), value))),
                    (Value::Bool(false) | Value::Null(Type::Bool | Type::List(_) | Type::Set(_)), _) => {}
                    _ => shared.push((Some(name), value)),
                }
            }
            if choices.is_empty() {
                choices.push(None);
            }
            entries.extend(choices.into_iter().map(|own| Self { shared: shared.clone(), own }));
        }
        entries
    }

    fn parts(&self) -> impl Iterator<Item = Part<'a>> {
        self.shared.iter().copied().chain(self.own)
    }

    fn essence(&self) -> Vec<(Option<&'a str>, u64)> {
        self.parts().filter_map(|(name, value)| Some((name, essence(value)?))).collect()
    }

    /// Whether `object`, which names `owner`, has all of this entry's values.
    fn is_in(&self, object: Value<'a>, owner: &Managed<'a>) -> bool {
        let has = |(name, value): Part<'a>| match name.and_then(|name| object.as_record()?.get(name)) {
            Some(own) if is_same(own, value) || own.as_items().is_some_and(|_| contains(own, value)) => true,
            // A flag such as `self` is how a provider shows a rule that names its group twice.
            _ if matches!(value, Value::Bool(true)) => {
                let names_owner = |own: &&Value<'a>| own.as_str().is_some() && own.as_str() == owner.text("id");
                object.children().iter().filter(names_owner).count() > 1
            }
            Some(_) => false,
            None => is_blank(value) || contains(object, value),
        };
        self.parts().any(|(_, value)| !is_blank(value)) && self.parts().all(has)
    }
}

/// Whether `value` is a part of `whole`. Maps hold tags and the like, which say nothing of what an object does.
fn contains<'a>(whole: Value<'a>, value: Value<'a>) -> bool {
    whole
        .children()
        .iter()
        .any(|&part| !matches!(part, Value::Map(_)) && (is_same(part, value) || contains(part, value)))
}

/// Providers store zero for what is not set, and respell JSON.
fn is_same<'a>(a: Value<'a>, b: Value<'a>) -> bool {
    let document = |value: Value<'a>| {
        serde_json::from_str::<serde_json::Value>(value.as_str().filter(|text| text.starts_with('{'))?).ok()
    };
    is_blank(a) && is_blank(b) || are_alike(Some(a), Some(b)) || document(a).is_some_and(|a| document(b) == Some(a))
}

fn is_blank(value: Value<'_>) -> bool {
    matches!(value, Value::Int(0) | Value::Bool(false)) || essence(value).is_none()
}
