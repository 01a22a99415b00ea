//! The functions that real configurations call most.

use hashbrown::HashMap;

use super::access::ShapeCache;
use super::{Column, Kernel, Lanes};
use crate::functions;
use crate::value::{Type, Value};

/// Finds strings in lists. A long list that lane after lane searches gets a table, so that the batch takes linear time.
#[derive(Default)]
struct Finder<'a> {
    list: &'a [Value<'a>],
    positions: HashMap<&'a str, usize>,
}

impl<'a> Finder<'a> {
    const LONGEST_SCANNED: usize = 16;

    /// Where `wanted` first is in `list`, if anywhere. `None` unless both are plain.
    fn find(&mut self, list: Value<'a>, wanted: Value<'a>) -> Option<Option<usize>> {
        let (Value::List(seq) | Value::Tuple(seq), Value::Str(wanted)) = (list, wanted) else { return None };
        if list.holds_unknown() || !list.deep_marks().is_empty() {
            return None;
        }
        if !std::ptr::eq(self.list, seq.items) || seq.items.len() <= Self::LONGEST_SCANNED {
            *self = Self { list: seq.items, ..Self::default() };
            return Some(seq.items.iter().position(|item| item.as_str() == Some(wanted)));
        }
        if self.positions.is_empty() {
            let backwards = seq.items.iter().enumerate().rev();
            self.positions.extend(backwards.filter_map(|(position, item)| Some((item.as_str()?, position))));
        }
        Some(self.positions.get(wanted).copied())
    }
}

/// Whether [`Kernel::call`] has a kernel for the usual calls of `function`.
pub(in crate::eval) fn covers(function: u16) -> bool {
    let names = ["length", "lookup", "element", "contains", "index", "max", "min", "merge", "tostring"];
    names.contains(&functions::name(function))
}

impl<'s, 'a> Kernel<'s, 'a> {
    pub(super) fn call(&mut self, function: u16, arguments: &[Column<'s, 'a>]) -> Option<Lanes<'s, 'a>> {
        Some(match (functions::name(function), arguments) {
            ("length", [of]) => self.length(of.lanes),
            ("lookup", [map, key, default]) => self.lookup(map.lanes, key.lanes, default.lanes),
            ("element", [list, index]) => self.element(list.lanes, index.lanes),
            ("contains", [list, wanted]) => {
                let mut finder = Finder::default();
                let bits = self.each_bit(|lane| Some(finder.find(list.value(lane), wanted.value(lane))?.is_some()));
                Lanes::of_bools(bits, self.len)
            }
            ("index", [list, wanted]) => self.position(list.lanes, wanted.lanes),
            ("max", [a, b]) => self.arithmetic(a.lanes, b.lanes, |a, b| (a.max(b), 0), |_, _| None),
            ("min", [a, b]) => self.arithmetic(a.lanes, b.lanes, |a, b| (a.min(b), 0), |_, _| None),
            ("merge", [_, ..]) => self.merge(arguments)?,
            ("tostring", [_]) => self.template(arguments),
            _ => return None,
        })
    }

    /// `try`.
    pub(super) fn first_success(&mut self, attempts: &[Column<'s, 'a>]) -> Lanes<'s, 'a> {
        self.each_value(|lane| {
            let attempt = attempts.iter().find(|attempt| attempt.error_id(lane).is_none())?;
            Some(attempt.value(lane)).filter(|value| !value.holds_unknown())
        })
    }

    /// `can`.
    pub(super) fn success(&mut self, attempt: Column<'s, 'a>) -> Lanes<'s, 'a> {
        let bits = self.each_bit(|lane| match attempt.error_id(lane) {
            Some(_) => Some(false),
            None => (!attempt.value(lane).holds_unknown()).then_some(true),
        });
        Lanes::of_bools(bits, self.len)
    }

    fn length(&mut self, of: Lanes<'s, 'a>) -> Lanes<'s, 'a> {
        Lanes::of_ints(self.each(0, |lane| match of.get(lane) {
            Value::List(seq) | Value::Tuple(seq) => Some(seq.items.len() as i64),
            set @ Value::Set(seq) if !set.holds_unknown() => Some(seq.items.len() as i64),
            Value::Map(record) | Value::Object(record) => Some(record.keys.len() as i64),
            _ => None,
        }))
    }

    fn lookup(&mut self, maps: Lanes<'s, 'a>, keys: Lanes<'s, 'a>, defaults: Lanes<'s, 'a>) -> Lanes<'s, 'a> {
        let mut cache = ShapeCache::default();
        self.each_value(|lane| {
            let record = maps.get(lane).as_record()?;
            let key = keys.get(lane).as_str()?;
            let default = defaults.get(lane);
            let default = match (record.element, default) {
                (Type::Any, _) | (Type::String, Value::Str(_)) | (Type::Number, Value::Int(_)) => default,
                (element, Value::Null(Type::Any)) => Value::Null(element),
                _ => return None,
            };
            Some(cache.get(record, key).unwrap_or(default))
        })
    }

    fn position(&mut self, lists: Lanes<'s, 'a>, wanted: Lanes<'s, 'a>) -> Lanes<'s, 'a> {
        let mut finder = Finder::default();
        Lanes::of_ints(self.each(0, |lane| Some(finder.find(lists.get(lane), wanted.get(lane))?? as i64)))
    }

    fn element(&mut self, lists: Lanes<'s, 'a>, indexes: Lanes<'s, 'a>) -> Lanes<'s, 'a> {
        self.each_value(|lane| match (lists.get(lane), indexes.get(lane)) {
            (Value::List(seq) | Value::Tuple(seq), Value::Int(index)) => {
                Some(seq.items[index.checked_rem_euclid(seq.items.len() as i64)? as usize])
            }
            _ => None,
        })
    }
}
