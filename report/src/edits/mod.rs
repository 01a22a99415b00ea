//! Finds the instances that one edit reaches, so that it is shown once.
//!
//! Two instances belong to one edit if they come from the same block, the same thing happens to them, and the same
//! attributes change. Their values may differ. The work is linear in the size of the diffs.

pub mod address;
pub mod attributes;

use std::borrow::Cow;
use std::fmt::Write;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use tfwave_run::summary::{Diff, Sign, Summary};
use tfwave_run::wording::Count;

/// How many addresses an edit names.
const NAMED: usize = 5;

/// How many other sets of values it shows, and how many lines of each.
const VARIANTS: usize = 3;
const VARIANT_LINES: usize = 4;

/// Something that happens to one instance.
pub trait Item: Sync {
    fn address(&self) -> &str;

    /// The rest of a sentence that starts with the address.
    fn headline(&self) -> &str;

    /// `None` if its attributes do not matter.
    fn diff(&self) -> Option<&Diff>;

    /// Writes whatever else must be equal in one edit.
    fn write_kind(&self, _key: &mut String) {}
}

pub struct Member<'s, T> {
    /// The position of its summary.
    pub root: usize,
    /// Its position among that root's items.
    pub position: usize,
    pub item: &'s T,
}

/// At least one member, in root order.
pub struct Edit<'s, T>(pub Vec<Member<'s, T>>);

/// The edits among the items of `roots`, in the order of their first members.
pub fn find<'s, T: Item + 's, I: IntoIterator<Item = &'s T>>(
    summaries: &[Summary],
    roots: &[usize],
    items_of: impl Fn(usize) -> I + Sync,
) -> Vec<Edit<'s, T>> {
    let in_root = |&root: &usize| {
        let mut groups = Groups::default();
        let mut key = String::with_capacity(256);
        // Neighbours are mostly instances of one resource, whose keys start alike.
        let mut last = None;
        for (position, item) in items_of(root).into_iter().enumerate() {
            let sentence = (address::without_last_key(item.address()), item.headline());
            match last {
                Some((same, length)) if same == sentence => key.truncate(length),
                _ => last = Some((sentence, write_sentence(&mut key, &summaries[root], item))),
            }
            write_attributes(&mut key, item);
            groups.of(&key).push(Member { root, position, item });
        }
        groups.in_order
    };
    let mut all = Groups::default();
    for (key, members) in roots.par_iter().flat_map_iter(in_root).collect::<Vec<_>>() {
        all.of(&key).extend(members);
    }
    all.in_order.into_iter().map(|(_, members)| Edit(members)).collect()
}

struct Groups<T> {
    positions: HashMap<String, usize>,
    in_order: Vec<(String, Vec<T>)>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self { positions: HashMap::with_capacity(14), in_order: Vec::with_capacity(14) }
    }
}

impl<T> Groups<T> {
    fn of(&mut self, key: &str) -> &mut Vec<T> {
        let position = *self.positions.entry_ref(key).or_insert(self.in_order.len());
        if position == self.in_order.len() {
            self.in_order.push((key.to_owned(), Vec::new()));
        }
        &mut self.in_order[position].1
    }
}

/// Starts the `key` of an edit, and gives its length so far.
fn write_sentence(key: &mut String, summary: &Summary, item: &impl Item) -> usize {
    key.clear();
    address::push_without_keys(key, item.address());
    // Each root may call a module by another name.
    let (calls, _) = address::split_calls(key);
    if let Some(module) = summary.modules.get(calls) {
        key.drain(..calls.len());
        key.push('\0');
        key.push_str(itoa::Buffer::new().format(*module));
    }
    key.push('\0');
    address::push_without_keys(key, item.headline());
    key.len()
}

fn write_attributes(key: &mut String, item: &impl Item) {
    item.write_kind(key);
    let Some(diff) = item.diff() else { return };
    // Several elements of one list count as one attribute.
    let mut previous = key.len()..key.len();
    attributes::for_each_path(diff, |path, forces_replacement| {
        if key[previous.clone()] != *path {
            key.push(if forces_replacement { '\u{1}' } else { '\0' });
            previous = key.len()..key.len() + path.len();
            key.push_str(path);
        }
    });
}

impl<'s, T: Item> Edit<'s, T> {
    pub fn first(&self) -> &'s T {
        self.0[0].item
    }

    fn items(&self) -> impl Iterator<Item = &'s T> {
        self.0.iter().map(|member| member.item)
    }

    pub fn roots(&self) -> Vec<usize> {
        self.0.chunk_by(|a, b| a.root == b.root).map(|members| members[0].root).collect()
    }

    /// One edit for each member.
    pub fn apart(self) -> impl Iterator<Item = Self> {
        self.0.into_iter().map(|member| Self(vec![member]))
    }

    /// The members' address, with `*` for the parts that differ.
    pub fn address(&self) -> Cow<'s, str> {
        let first = self.first().address();
        if self.items().all(|item| item.address() == first) {
            return first.into();
        }
        let starred = address::starred(first);
        if address::differ_only_in_keys(first, self.items().map(Item::address)) {
            return starred.into();
        }
        match address::split_calls(&starred) {
            ("", _) => starred.into(),
            (_, resource) => format!("module.*.{resource}").into(),
        }
    }

    pub fn headline(&self) -> Cow<'s, str> {
        let first = self.first().headline();
        if self.items().all(|item| item.headline() == first) { first.into() } else { address::starred(first).into() }
    }

    /// Such as "12 instances in 3 roots".
    pub fn reach(&self) -> String {
        let mut reach = Count(self.0.len(), "instance").to_string();
        if let roots @ 2.. = self.roots().len() {
            _ = write!(reach, " in {}", Count(roots, "root"));
        }
        reach
    }

    /// The first few addresses, if they are not all the same.
    pub fn some_addresses(&self) -> Option<String> {
        let mut seen = HashSet::new();
        let distinct = self.items().map(Item::address).filter(|address| seen.insert(*address));
        let mut addresses: Vec<_> = distinct.take(NAMED + 1).collect();
        if let Some(more) = addresses.get_mut(NAMED) {
            *more = "…";
        }
        (addresses.len() > 1).then(|| addresses.join(", "))
    }

    /// A member's root and address, without whichever all the members have in common.
    pub fn name_of(&self, summaries: &[Summary], member: &Member<'s, T>) -> String {
        let has_one_root = self.0.iter().all(|other| other.root == member.root);
        if has_one_root {
            member.item.address().to_owned()
        } else if self.items().all(|item| item.address() == member.item.address()) {
            summaries[member.root].name()
        } else {
            format!("{} in {}", member.item.address(), summaries[member.root].name())
        }
    }

    /// A line for each of the first few members with values that no earlier one has. The last says if there are more.
    pub fn variants(&self, summaries: &[Summary]) -> Vec<String> {
        let Some(first) = self.first().diff() else { return Vec::new() };
        let mut seen = vec![attributes::brief(first)];
        let mut variants = Vec::<String>::new();
        for member in &self.0 {
            let Some(brief) = member.item.diff().filter(|&diff| diff != first).map(attributes::brief) else { continue };
            if seen.contains(&brief) {
                continue;
            }
            if let Some(last) = variants.get_mut(VARIANTS - 1) {
                *last += "; others have more values";
                break;
            }
            variants.push(format!("{}: {}", self.name_of(summaries, member), differences(&seen[0], &brief)));
            seen.push(brief);
        }
        variants
    }
}

/// The lines of `other` that `shown` lacks, or else those that it lacks itself.
fn differences(shown: &Diff, other: &Diff) -> String {
    let only_in = |these: &Diff, those: &Diff| {
        let those: HashSet<_> = those.lines().map(|line| (line.sign, line.text)).collect();
        let own = these.lines().filter(|line| line.sign != Sign::Note && !those.contains(&(line.sign, line.text)));
        let tidied = own.map(|line| match attributes::split_name(line.text) {
            ("", value) => format!("{} {}", line.sign.symbol(), value.trim_end_matches(',')),
            (name, value) => format!("{} {name} = {value}", line.sign.symbol()),
        });
        let mut lines: Vec<_> = tidied.take(VARIANT_LINES + 1).collect();
        if let Some(more) = lines.get_mut(VARIANT_LINES) {
            *more = "…".to_owned();
        }
        (!lines.is_empty()).then(|| lines.join(", "))
    };
    only_in(other, shown)
        .or_else(|| Some(format!("without {}", only_in(shown, other)?)))
        .unwrap_or_else(|| "the same values, arranged differently".to_owned())
}
