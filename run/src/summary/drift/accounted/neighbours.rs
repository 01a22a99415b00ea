//! A root's managed objects, and which of them name which.

use hashbrown::HashMap;
use tfwave_core::address::{Address, InstanceAddress, Mode};
use tfwave_core::arena::Arena;
use tfwave_core::outcome::{Action, Plan};
use tfwave_core::value::Value;

/// The attributes by which one object names another.
const IDENTIFIERS: [&str; 3] = ["id", "name", "arn"];

/// What may follow the kind of thing in the name of an argument, as in `security_group_id`.
const ENDINGS: [&str; 9] = ["_id", "_ids", "_name", "_names", "_arn", "_arns", "_url", "s", ""];

/// Its values have no marks.
pub struct Managed<'a> {
    address: InstanceAddress<'a>,
    dependencies: &'a [Address<'a>],
    pub stored: Value<'a>,
    /// `None` if it is gone.
    pub real: Option<Value<'a>>,
}

impl<'a> Managed<'a> {
    pub fn type_name(&self) -> &'a str {
        self.address.resource.type_name
    }

    pub fn text(&self, attribute: &str) -> Option<&'a str> {
        self.stored.as_record()?.get(attribute)?.as_str().filter(|text| !text.is_empty())
    }

    /// Whether it `holds` both as stored and as found. What was itself changed by hand accounts for nothing.
    pub fn always(&self, holds: impl Fn(Value<'a>) -> bool) -> bool {
        holds(self.stored) && self.real.is_some_and(holds)
    }

    /// Each string of its own attributes, and of their lists and sets, with the attribute.
    fn texts(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let attributes = self.stored.as_record().into_iter().flat_map(|record| record.entries());
        attributes.flat_map(|(name, value)| {
            let items = value.as_items().into_iter().flatten().copied().chain([value]);
            items.filter_map(move |item| Some((name, item.as_str().filter(|text| !text.is_empty())?)))
        })
    }

    fn depends_on(&self, other: &Self) -> bool {
        let calls = other.address.module.iter().map(|step| step.name);
        self.dependencies.iter().any(|dependency| {
            dependency.resource.is_some_and(|(name, _)| name == *other.address.resource)
                && dependency.module.iter().map(|step| step.name).eq(calls.clone())
        })
    }
}

/// An object that names another in one of its attributes.
#[derive(Clone, Copy)]
pub struct Neighbour<'o, 'a> {
    pub object: &'o Managed<'a>,
    pub attribute: &'a str,
    pub named: &'o Managed<'a>,
}

impl Neighbour<'_, '_> {
    /// Whether the attribute is called after the type of the named object, as `role` is after `aws_iam_role`.
    fn is_called_after_type(&self) -> bool {
        let kinds = ENDINGS.iter().filter_map(|ending| self.attribute.strip_suffix(ending));
        kinds.map(|kind| kind.rsplit('_').next()).any(|kind| kind == self.named.type_name().rsplit('_').next())
    }

    pub fn is_attached(&self) -> bool {
        self.is_called_after_type() && self.object.real.is_some()
    }

    /// An equal `text` is not enough, since a role, a user and a policy often have one name.
    fn is_meant(&self, text: &str) -> bool {
        let is_telling = self.named.text("name") != Some(text) && !["id", "name"].contains(&self.attribute);
        self.object.address != self.named.address
            && (self.is_called_after_type() || is_telling && self.object.depends_on(self.named))
    }
}

pub struct Objects<'a> {
    /// In address order.
    all: Vec<Managed<'a>>,
    by_identifier: HashMap<&'a str, Vec<usize>>,
    /// The objects that hold each identifier, with the attribute.
    mentions: HashMap<&'a str, Vec<(usize, &'a str)>>,
}

impl<'a> Objects<'a> {
    pub fn of(arena: &Arena<'a>, plan: &Plan<'a>) -> Self {
        let stored: HashMap<_, _> = plan.drift.iter().map(|refresh| (refresh.address, refresh.before)).collect();
        let current = plan.prior_objects.iter().filter(|it| it.address.resource.mode == Mode::Managed);
        let current = current.filter(|object| object.deposed.is_none()).map(|object| Managed {
            address: object.address,
            dependencies: object.dependencies,
            stored: arena.unmark_deep(stored.get(&object.address).copied().unwrap_or(object.value)),
            real: Some(arena.unmark_deep(object.value)),
        });
        let gone = plan.drift.iter().filter(|refresh| refresh.action == Action::Delete).map(|refresh| Managed {
            address: refresh.address,
            dependencies: &[],
            stored: arena.unmark_deep(refresh.before),
            real: None,
        });
        let mut all: Vec<_> = current.chain(gone).collect();
        all.sort_by_key(|object| object.address);
        let mut by_identifier = HashMap::<_, Vec<_>>::new();
        for (at, object) in all.iter().enumerate() {
            identifiers(object).into_iter().for_each(|text| by_identifier.entry(text).or_default().push(at));
        }
        let mut mentions = HashMap::<_, Vec<_>>::new();
        for (at, object) in all.iter().enumerate() {
            for (attribute, text) in object.texts().filter(|(_, text)| by_identifier.contains_key(text)) {
                mentions.entry(text).or_default().push((at, attribute));
            }
        }
        Self { all, by_identifier, mentions }
    }

    /// One for each attribute of another object that names the one at `address`.
    pub fn that_name(&self, address: InstanceAddress<'a>) -> Vec<Neighbour<'_, 'a>> {
        let Ok(at) = self.all.binary_search_by_key(&address, |object| object.address) else { return Vec::new() };
        let named = &self.all[at];
        let mut found = Vec::new();
        for text in identifiers(named) {
            let mentions = self.mentions.get(text).into_iter().flatten();
            let neighbours = mentions.map(|&(at, attribute)| Neighbour { object: &self.all[at], attribute, named });
            found.extend(neighbours.filter(|neighbour| neighbour.is_meant(text)));
        }
        found
    }

    /// The inverse of [`Self::that_name`].
    pub fn named_by<'o>(&'o self, object: &'o Managed<'a>) -> Vec<Neighbour<'o, 'a>> {
        let mut found = Vec::new();
        for (attribute, text) in object.texts() {
            let bearers = self.by_identifier.get(text).into_iter().flatten();
            let neighbours = bearers.map(|&at| Neighbour { object, attribute, named: &self.all[at] });
            found.extend(neighbours.filter(|neighbour| neighbour.is_meant(text)));
        }
        found
    }
}

fn identifiers<'a>(object: &Managed<'a>) -> Vec<&'a str> {
    let mut texts: Vec<_> = IDENTIFIERS.iter().filter_map(|name| object.text(name)).collect();
    texts.sort_unstable();
    texts.dedup();
    texts
}
