//! Functions on maps and objects.

use smallvec::SmallVec;

use super::{Answer, Call, Function, Param, STRINGS, any, bad_argument, failure, string};
use crate::address::Quoted;
use crate::diagnostic::EvalError;
use crate::value::{Marks, Record, Type, Value};

const LISTS_BY_KEY: &Type<'_> = &Type::Map(STRINGS);
const MAP: Param = any("map").allow_marked();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("keys", &[MAP.allow_unknown()], &Type::Any, keys).not_null(),
    Function::new("lookup", &[MAP.allow_unknown(), string("key").allow_unknown().allow_marked()], &Type::Any, lookup)
        .variadic(any("default").allow_null().allow_unknown().allow_dynamic().allow_marked()),
    Function::generic("merge", &[], merge_type, merge).variadic(MAP.allow_null().allow_dynamic()).not_null(),
    Function::new("transpose", &[Param::new("values", LISTS_BY_KEY)], LISTS_BY_KEY, transpose).not_null(),
    Function::generic("values", &[MAP], values_type, values).not_null(),
    Function::generic(
        "zipmap",
        &[Param::new("keys", STRINGS).allow_marked(), any("values").allow_marked()],
        zipmap_type,
        zipmap,
    )
    .not_null(),
];

type Entries<'a> = SmallVec<[(&'a str, Value<'a>); 32]>;

fn not_a_map(call: &Call<'_, '_>, index: usize) -> EvalError {
    call.wrong_kind(index, "a map or an object")
}

fn keys<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (arena, (map, marks)) = (call.arena, call.arguments[0].unmark());
    let strings = |keys: &'a [&'a str]| &*arena.collect(keys.iter().map(Value::Str));
    let keys = match (map, map.outer_type()) {
        (Value::Map(record), _) => arena.list(&Type::String, strings(record.keys)),
        (Value::Object(record), _) => arena.tuple(strings(record.keys)),
        (_, Type::Map(_)) => arena.unknown(STRINGS),
        (_, Type::Object(object)) => arena.tuple(strings(object.keys)),
        _ => return Err(not_a_map(call, 0)),
    };
    Ok(arena.mark(keys, marks))
}

/// The default, if there is one, in the type that the result has when it is used.
fn lookup_default<'a>(call: &Call<'_, 'a>) -> Result<Option<Value<'a>>, EvalError> {
    match call.arguments {
        [_, _] => Ok(None),
        &[_, _, default] => match call.arena.convert(default, call.element_type(0)) {
            Ok(default) => Ok(Some(default)),
            Err(_) => Err(bad_argument(2, "It must have the same type as the elements of the map.")),
        },
        _ => Err(failure("It takes two or three arguments.")),
    }
}

#[cold]
fn no_such_key(key: &str) -> EvalError {
    failure(format!("There is no key {}, and no default.", Quoted(key)))
}

fn lookup_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    let default = lookup_default(call)?;
    match (call.arguments[0].outer_type(), call.arguments[1].bare().as_str()) {
        (Type::Map(element), _) => Ok(element),
        (Type::Object(_), None) => Ok(&Type::Any),
        (Type::Object(object), Some(key)) => {
            object.get(key).or_else(|| Some(call.arena.type_of(default?))).ok_or_else(|| no_such_key(key))
        }
        _ => Err(not_a_map(call, 0)),
    }
}

fn lookup<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let ((map, map_marks), (key, key_marks)) = (call.arguments[0].unmark(), call.arguments[1].unmark());
    if !map.is_known() || !key.is_known() {
        return Ok(call.arena.mark(call.arena.unknown(lookup_type(call)?), map_marks | key_marks));
    }
    let (record, key) = map.as_record().zip(key.as_str()).ok_or_else(|| not_a_map(call, 0))?;
    let found = record.get(key).or(lookup_default(call)?).ok_or_else(|| no_such_key(key))?;
    Ok(call.arena.mark(found, map_marks | key_marks))
}

/// Refuses what is not a map or an object. Terraform stops checking at the first argument that has no type.
fn check_merged(call: &Call<'_, '_>) -> Result<(), EvalError> {
    let mut types = call.arguments.iter().map(|argument| argument.outer_type()).take_while(|ty| !ty.is_any());
    types
        .position(|ty| !matches!(ty, Type::Map(_) | Type::Object(_)))
        .map_or(Ok(()), |index| Err(not_a_map(call, index)))
}

fn have_one_type(arguments: &[Value<'_>]) -> bool {
    arguments.array_windows().all(|[a, b]| a.has_type_of(*b))
}

fn merge_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    check_merged(call)?;
    if have_one_type(call.arguments) {
        return Ok(call.type_of(0));
    }
    // An object of nulls stands for the result, to have its type.
    let mut entries = Entries::new();
    for (index, argument) in call.arguments.iter().enumerate() {
        match (argument.bare(), call.type_of(index)) {
            (Value::Null(_), Type::Map(_) | Type::Object(_)) => {}
            (_, Type::Object(object)) => {
                entries.extend(object.keys.iter().zip(object.types).map(|(&key, ty)| (key, Value::Null(ty))))
            }
            (Value::Map(record), _) => {
                entries.extend(record.keys.iter().map(|&key| (key, Value::Null(record.element))))
            }
            _ => return Ok(&Type::Any),
        }
    }
    Ok(call.arena.type_of(call.arena.object_from(&mut entries)))
}

fn merge<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    check_merged(call)?;
    let arena = call.arena;
    let mut records = SmallVec::<[&Record<'a>; 8]>::new();
    let mut marks = Marks::NONE;
    for (index, argument) in call.arguments.iter().enumerate().filter(|(_, argument)| !argument.is_null()) {
        marks |= argument.marks();
        match argument.bare() {
            Value::Map(record) | Value::Object(record) if !record.keys.is_empty() => records.push(record),
            other if !other.outer_type().is_primitive() && other.children().is_empty() => {}
            _ => return Err(not_a_map(call, index)),
        }
    }
    let (keys, values) = match records[..] {
        [only] => (only.keys, only.values),
        _ => {
            call.limits().check_items(records.iter().map(|record| record.keys.len()).sum())?;
            arena.sorted_entries(&mut records.iter().flat_map(|record| record.entries()).collect::<Entries<'a>>())
        }
    };
    let merged = match call.arguments.first().map(|first| first.outer_type()) {
        Some(Type::Map(element)) if have_one_type(call.arguments) => arena.map(element, keys, values),
        Some(Type::Object(first)) if keys.len() < first.keys.len() && have_one_type(call.arguments) => {
            return Err(failure("Terraform cannot merge objects of one type that are all null."));
        }
        _ => arena.object(keys, values),
    };
    Ok(arena.mark(merged, marks))
}

fn transpose<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let map = call.arguments[0];
    let Some(record) = map.as_record().filter(|_| !map.holds_unknown()) else { return Ok(arena.unknown(LISTS_BY_KEY)) };
    let holds_null = || bad_argument(0, "It must not hold a null.");
    let mut pairs = Entries::new();
    for (key, list) in record.keys.iter().zip(record.values) {
        for item in list.as_items().ok_or_else(holds_null)? {
            pairs.push((item.as_str().ok_or_else(holds_null)?, Value::Str(key)));
        }
    }
    pairs.sort_by_key(|pair| pair.0);
    let groups = pairs.chunk_by(|a, b| a.0 == b.0);
    let lists =
        groups.map(|group| (group[0].0, arena.list(&Type::String, arena.collect(group.iter().map(|pair| pair.1)))));
    let (keys, values) = arena.sorted_entries(&mut lists.collect::<Entries<'a>>());
    Ok(arena.map(STRINGS, keys, values))
}

fn values_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    match call.arguments[0].outer_type() {
        Type::Map(element) => Ok(call.arena.alloc(Type::List(element))),
        Type::Object(object) => Ok(call.arena.alloc(Type::Tuple(object.types))),
        _ => Err(not_a_map(call, 0)),
    }
}

fn values<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    match call.arguments[0].unmark() {
        (Value::Map(record), marks) => Ok(arena.mark(arena.list(record.element, record.values), marks)),
        (Value::Object(record), marks) => Ok(arena.mark(arena.tuple(record.values), marks)),
        _ => Err(not_a_map(call, 0)),
    }
}

/// Pairs the keys, which are all known, with `values`.
fn zipped<'a>(call: &Call<'_, 'a>, values: impl ExactSizeIterator<Item = Value<'a>>) -> Result<Entries<'a>, EvalError> {
    let keys = call.arguments[0].bare().children();
    if keys.len() != values.len() {
        return Err(failure(format!("There are {} keys and {} values.", keys.len(), values.len())));
    }
    let entries = keys.iter().zip(values).map(|(key, value)| Some((key.bare().as_str()?, value)));
    entries.collect::<Option<_>>().ok_or_else(|| bad_argument(0, "It must not hold a null."))
}

fn zipmap_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    match call.arguments[1].outer_type() {
        Type::List(element) => Ok(call.arena.alloc(Type::Map(element))),
        Type::Tuple(_) if call.arguments[0].holds_unknown() => Ok(&Type::Any),
        Type::Tuple(types) => {
            let nulls = call.arena.object_from(&mut zipped(call, types.iter().map(|ty| Value::Null(ty)))?);
            Ok(call.arena.type_of(nulls))
        }
        _ => Err(call.wrong_kind(1, "a list or a tuple")),
    }
}

fn zipmap<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let keys = call.arguments[0];
    let list = call.arguments[1].bare();
    if keys.holds_unknown() {
        return Ok(arena.mark(arena.unknown(zipmap_type(call)?), call.outer_marks()));
    }
    let (Value::List(seq) | Value::Tuple(seq)) = list else { return Err(call.wrong_kind(1, "a list or a tuple")) };
    let (shape, values) = arena.sorted_entries(&mut zipped(call, seq.items.iter().copied())?);
    let map =
        if let Value::List(_) = list { arena.map(seq.element, shape, values) } else { arena.object(shape, values) };
    Ok(arena.mark(map, call.outer_marks() | keys.deep_marks()))
}
