//! `ignore_changes`.

use crate::arena::Arena;
use crate::ir::Span;
use crate::value::{Path, PathStep, Type, Value};

/// `config` with the prior value at each ignored path. A path that either side lacks is passed over.
pub(super) fn ignore_changes<'a>(
    arena: &Arena<'a>,
    ignored: &[(Path<'a>, Span)],
    prior: Value<'a>,
    config: Value<'a>,
) -> Value<'a> {
    ignored.iter().fold(config, |config, &(path, _)| {
        // A final key is looked up apart, since a map may gain or lose it.
        let (path, key) = match path {
            [to_map @ .., PathStep::Key(key)] => (to_map, Some(*key)),
            _ => (path, None),
        };
        match (arena.strict_part(prior, path), arena.strict_part(config, path)) {
            (Some(before), Some(now)) if !(before.raw_equals(now) && before.has_marks_of(now)) => {
                arena.update(config, path, &|now| match (key, now.outer_type()) {
                    (Some(key), Type::Map(element)) => restore_key(arena, key, element, before, now),
                    _ => before,
                })
            }
            _ => config,
        }
    })
}

fn restore_key<'a>(
    arena: &Arena<'a>,
    key: &'a str,
    element: &'a Type<'a>,
    before: Value<'a>,
    now: Value<'a>,
) -> Value<'a> {
    let (map, marks) = now.unmark();
    let others = map.as_record().into_iter().flat_map(|record| record.entries()).filter(|entry| entry.0 != key);
    let kept = before.bare().as_record().and_then(|record| record.get(key));
    let mut entries: Vec<_> = others.chain(kept.map(|value| (key, value))).collect();
    if !map.is_known()
        || map.is_null() && entries.is_empty()
        || kept.is_some_and(|value| !value.has_type(element) && entries.len() > 1)
    {
        return now;
    }
    let (keys, values) = arena.sorted_entries(&mut entries);
    arena.mark(arena.map(kept.map_or(element, |value| arena.type_of(value)), keys, values), marks)
}
