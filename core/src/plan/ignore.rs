//! `ignore_changes`.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::arena::Arena;
use crate::ir::Span;
use crate::value::{Marks, Path, PathStep, Type, Value};

/// `config` with the prior value at each ignored path. A path that either side lacks is passed over.
pub(super) fn ignore_changes<'a>(
    arena: &Arena<'a>,
    ignored: &[(Path<'a>, Span)],
    prior: Value<'a>,
    config: Value<'a>,
) -> Value<'a> {
    if ignored.is_empty() {
        return config;
    }
    restore(arena, ignored.iter().map(|&(path, _)| path).collect(), prior, config, Marks::NONE)
}

type Paths<'a> = SmallVec<[Path<'a>; 4]>;

/// Copies each collection once, however many of `paths` lead into it. `outer` are the marks of what holds `now`.
fn restore<'a>(arena: &Arena<'a>, paths: Paths<'a>, before: Value<'a>, now: Value<'a>, outer: Marks) -> Value<'a> {
    let mut is_ignored = false;
    let mut keys = SmallVec::<[&str; 4]>::new();
    let mut deeper = Paths::new();
    for path in paths {
        match *path {
            [] => is_ignored = true,
            // A final key is looked up apart, since a map may gain or lose it.
            [PathStep::Key(key)] => keys.push(key),
            _ => deeper.push(path),
        }
    }
    let differs = |now| {
        let now = arena.mark(now, outer);
        !(before.raw_equals(now) && before.has_marks_of(now))
    };
    let now = restore_children(arena, deeper, before, now, outer);
    match now.outer_type() {
        _ if !is_ignored && keys.is_empty() || !differs(now) => now,
        Type::Map(element) if !is_ignored => restore_keys(arena, &keys, element, before, now),
        _ => before,
    }
}

fn restore_children<'a>(
    arena: &Arena<'a>,
    mut paths: Paths<'a>,
    before: Value<'a>,
    now: Value<'a>,
    outer: Marks,
) -> Value<'a> {
    let (collection, marks) = now.unmark();
    if paths.is_empty() || collection.children().is_empty() {
        return now;
    }
    paths.sort_by_key(|path| path[0]);
    let children = arena.slice(collection.children());
    for same_child in paths.chunk_by(|a, b| a[0] == b[0]) {
        let step = same_child[0][0];
        if let Some(before) = arena.strict_part(before, &[step])
            && arena.strict_part(collection, &[step]).is_some()
            && let Some(position) = collection.position_of(step)
        {
            let inner = same_child.iter().map(|path| &path[1..]).collect();
            children[position] = restore(arena, inner, before, children[position], outer | marks);
        }
    }
    arena.mark(arena.with_children(collection, children), marks)
}

fn restore_keys<'a>(
    arena: &Arena<'a>,
    keys: &[&'a str],
    mut element: &'a Type<'a>,
    before: Value<'a>,
    now: Value<'a>,
) -> Value<'a> {
    let (map, marks) = now.unmark();
    let mut entries: BTreeMap<_, _> = map.as_record().into_iter().flat_map(|record| record.entries()).collect();
    for &key in keys {
        match before.bare().as_record().and_then(|record| record.get(key)) {
            None => _ = entries.remove(key),
            // A value of another type can only be the map's one entry.
            Some(kept) if kept.has_type(element) || entries.keys().all(|other| *other == key) => {
                element = arena.type_of(kept);
                entries.insert(key, kept);
            }
            Some(_) => {}
        }
    }
    if !map.is_known() || map.is_null() && entries.is_empty() {
        return now;
    }
    let keys = arena.collect(entries.keys().copied());
    arena.mark(arena.map(element, keys, arena.collect(entries.values().copied())), marks)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::arena::Arenas;

    const KEYS: [&str; 3] = ["a", "b", "c"];
    const TAGS: &Type<'static> = &Type::Map(&Type::String);

    fn tags<'a>(arena: &Arena<'a>, rng: &mut Rng) -> Value<'a> {
        let keys: Vec<_> = KEYS.into_iter().filter(|_| rng.bool()).collect();
        let values = keys
            .iter()
            .map(|_| arena.mark(arena.string(KEYS[rng.usize(..2)]), Marks::SENSITIVE.when(rng.u8(..5) == 0)));
        let map = arena.map(&Type::String, arena.slice(&keys), arena.collect(values));
        [Value::Null(TAGS), arena.unknown(TAGS), map, map, map][rng.usize(..5)]
    }

    fn resource<'a>(arena: &Arena<'a>, rng: &mut Rng) -> Value<'a> {
        let list = arena.list(TAGS, arena.collect((0..rng.usize(..3)).map(|_| tags(arena, rng))));
        arena.object_from(&mut [("list", list), ("tags", tags(arena, rng))])
    }

    #[test]
    fn paths_that_are_ignored_together_give_what_they_give_one_by_one() {
        let arenas = Arenas::default();
        let arena = &arenas.lend();
        for seed in 0..2000 {
            let rng = &mut Rng::with_seed(seed);
            let prior = resource(arena, rng);
            let config = resource(arena, rng);
            let path = |_| {
                let mut steps = match rng.bool() {
                    true => vec![PathStep::Attribute("tags")],
                    false => vec![PathStep::Attribute("list"), PathStep::Index(rng.i64(0..2))],
                };
                steps.push(PathStep::Key(KEYS[rng.usize(..3)]));
                steps.truncate(rng.usize(1..12));
                &*arena.slice(&steps)
            };
            let paths: Paths<'_> = (0..4).map(path).collect();
            let ignore = |config, paths| restore(arena, paths, prior, config, Marks::NONE);
            let in_turn = paths.iter().fold(config, |config, &path| ignore(config, [path].into_iter().collect()));
            let together = ignore(config, paths);
            assert!(together.raw_equals(in_turn) && together.has_marks_of(in_turn), "seed {seed}");
        }
    }
}
