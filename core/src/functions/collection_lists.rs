//! Functions that make lists and tuples.

use std::iter::repeat_n;

use smallvec::SmallVec;

use super::{Answer, Call, Function, Param, STRINGS, any, bad_argument, failure, number};
use crate::diagnostic::EvalError;
use crate::ops::are_equal;
use crate::value::{Distinct, Marks, Number, Type, Value};

const fn list(name: &'static str) -> Param {
    Param::new(name, &Type::List(&Type::Any))
}

pub(super) const FUNCTIONS: &[Function] = &[
    Function::generic(
        "chunklist",
        &[list("list").allow_marked(), number("size").allow_marked()],
        chunklist_type,
        chunklist,
    )
    .not_null(),
    Function::new("compact", &[Param::new("list", STRINGS)], STRINGS, compact).not_null(),
    Function::generic("concat", &[], concat_type, concat).variadic(any("seqs").allow_marked()).not_null(),
    Function::generic("distinct", &[list("list")], first_type, distinct).not_null(),
    Function::new("flatten", &[any("list").allow_marked()], &Type::Any, flatten),
    Function::generic("matchkeys", &[list("values"), list("keys"), list("searchset")], matchkeys_type, matchkeys)
        .not_null(),
    Function::new("range", &[], &Type::List(&Type::Number), range).variadic(number("params")).not_null(),
    Function::generic("reverse", &[any("list").allow_marked()], reverse_type, reverse).not_null(),
    Function::generic(
        "slice",
        &[any("list").allow_marked(), number("start_index"), number("end_index")],
        slice_type,
        slice,
    )
    .not_null(),
    Function::new("sort", &[Param::new("list", STRINGS).allow_unknown()], STRINGS, sort).not_null(),
];

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;

pub(super) type Items<'a> = SmallVec<[Value<'a>; 32]>;

impl<'a> Call<'_, 'a> {
    pub(super) fn type_of(&self, index: usize) -> &'a Type<'a> {
        self.arena.type_of(self.arguments[index])
    }

    /// The element type of a list, set or map argument.
    pub(super) fn element_type(&self, index: usize) -> &'a Type<'a> {
        self.arguments[index].outer_type().element().unwrap_or(&Type::Any)
    }

    /// The marks on the arguments themselves.
    pub(super) fn outer_marks(&self) -> Marks {
        self.arguments.iter().fold(Marks::NONE, |marks, argument| marks | argument.marks())
    }

    /// The items of the first argument, a list, that `keep` accepts. It sees each once, in order.
    fn filtered(&self, mut keep: impl FnMut(Value<'a>) -> bool) -> Value<'a> {
        let list = self.arguments[0];
        let kept: Items<'a> = list.children().iter().copied().filter(|&item| keep(item)).collect();
        if kept.len() == list.children().len() { list } else { self.arena.with_children(list, self.arena.slice(&kept)) }
    }
}

fn first_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    Ok(call.type_of(0))
}

fn chunklist_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    Ok(call.arena.alloc(Type::List(call.type_of(0))))
}

fn chunklist<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let list = call.arguments[0].bare();
    let size = match call.arguments[1].bare().as_i64() {
        Some(0) => usize::MAX,
        Some(size @ 1..) => size as usize,
        _ => return Err(bad_argument(1, "It must be a whole number, and not negative.")),
    };
    let chunks = arena.collect(list.children().chunks(size).map(|chunk| arena.with_children(list, chunk)));
    Ok(arena.mark(arena.list(call.type_of(0), chunks), call.outer_marks()))
}

fn compact<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    if call.arguments[0].holds_unknown() {
        return Ok(call.arena.unknown(STRINGS));
    }
    Ok(call.filtered(|item| item.as_str().is_some_and(|text| !text.is_empty())))
}

/// The common type of the arguments, if all are lists and they have one.
fn common_list_type<'a>(call: &Call<'_, 'a>) -> Option<&'a Type<'a>> {
    let are_lists = call.arguments.iter().all(|argument| matches!(argument.outer_type(), Type::List(_)));
    are_lists.then(|| call.arena.unify_values(call.arguments))?
}

fn concat_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    if let Some(ty) = common_list_type(call) {
        return Ok(ty);
    }
    let mut types = Vec::new();
    for (index, argument) in call.arguments.iter().enumerate() {
        match call.type_of(index) {
            Type::Tuple(own) => types.extend_from_slice(own),
            Type::List(element) if argument.is_known() => {
                types.extend(repeat_n(element, argument.bare().children().len()))
            }
            Type::List(_) => return Ok(&Type::Any),
            _ => return Err(call.wrong_kind(index, "a list or a tuple")),
        }
        call.limits().check_items(types.len())?;
    }
    Ok(call.arena.alloc(Type::Tuple(call.arena.slice(&types))))
}

fn concat<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    if call.arguments.is_empty() {
        return Err(failure("It needs at least one argument."));
    }
    let arena = call.arena;
    let list_type = common_list_type(call);
    let total = call.arguments.iter().map(|argument| argument.bare().children().len()).sum();
    call.limits().check_items(total)?;
    let mut items = Items::with_capacity(total);
    for (index, &argument) in call.arguments.iter().enumerate() {
        match arena.convert(argument, list_type.unwrap_or(&Type::Any)).map_err(|error| error.at_operand(index))?.bare()
        {
            Value::List(seq) | Value::Tuple(seq) => items.extend_from_slice(seq.items),
            _ => return Err(call.wrong_kind(index, "a list or a tuple")),
        }
    }
    let joined = match list_type.and_then(Type::element) {
        None => arena.tuple(arena.slice(&items)),
        Some(element) if items.is_empty() || !element.holds_any() => arena.list(element, arena.slice(&items)),
        Some(_) => arena.list_of(&items).ok_or_else(|| failure("The items of the lists must have the same type."))?,
    };
    Ok(arena.mark(joined, call.outer_marks()))
}

fn distinct<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    if call.arguments[0].holds_unknown() {
        return Ok(call.arena.unknown(call.type_of(0)));
    }
    let mut seen = Distinct::default();
    Ok(call.filtered(|item| seen.insert(item)))
}

#[derive(Default)]
struct Flattened<'a> {
    items: Items<'a>,
    marks: Marks,
    is_open: bool,
}

impl<'a> Flattened<'a> {
    fn add(&mut self, value: Value<'a>) -> Result<(), EvalError> {
        if value.is_null() || !matches!(value.outer_type(), Type::List(_) | Type::Set(_) | Type::Tuple(_)) {
            // Terraform overlooks an unknown of unknown type if it is marked, and keeps it as one item.
            self.is_open |= matches!(value, Value::Unknown(unknown) if unknown.ty.is_any());
            self.items.push(value);
            return Ok(());
        }
        self.add_children(value)
    }

    fn add_children(&mut self, value: Value<'a>) -> Result<(), EvalError> {
        self.marks |= value.marks();
        self.is_open |= !value.has_known_length();
        value.bare().children().iter().try_for_each(|&item| self.add(item))
    }
}

fn flatten<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let list = call.arguments[0];
    // Terraform checks the argument only once it is wholly known.
    if list.bare().as_items().is_none() && !list.holds_unknown() {
        return Err(call.wrong_kind(0, "a list, a set or a tuple"));
    }
    let mut flat = Flattened::default();
    flat.add_children(list)?;
    let result = if flat.is_open { Value::DYNAMIC } else { call.arena.tuple(call.arena.slice(&flat.items)) };
    Ok(call.arena.mark(result, flat.marks))
}

fn key_list_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    call.arena
        .unify_values(&call.arguments[1..])
        .ok_or_else(|| failure("The keys and the search set must have a type in common."))
}

fn matchkeys_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    key_list_type(call).map(|_| call.type_of(0))
}

fn matchkeys<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let values = call.arguments[0];
    let key_list = key_list_type(call)?;
    let keys = arena.convert(call.arguments[1], key_list)?;
    let wanted = arena.convert(call.arguments[2], key_list)?;
    if keys.children().len() != values.children().len() {
        return Err(failure("There must be as many keys as values."));
    }
    if !wanted.children().is_empty() && (values.holds_unknown() || keys.holds_unknown()) {
        return Ok(arena.unknown(call.type_of(0)));
    }
    let known: Distinct<'a> = wanted.children().iter().copied().collect();
    // Terraform gives up with an empty list once it compares a key with an unknown to no avail.
    let is_undecided = |&key: &Value<'a>| {
        let mut answers = wanted.children().iter().map(|&item| are_equal(arena, key, item));
        answers.find(|&answer| answer != Some(false)) == Some(None)
    };
    let gives_up = wanted.holds_unknown() && keys.children().iter().any(is_undecided);
    let mut keys = keys.children().iter();
    Ok(call.filtered(|_| keys.next().is_some_and(|&key| !gives_up && known.contains(key))))
}

fn range<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let towards = |start, end| Number::Int(if end < start { -1 } else { 1 });
    let (start, end, step) = match call.arguments.len() {
        1 => (Number::ZERO, call.number(0), towards(Number::ZERO, call.number(0))),
        2 => (call.number(0), call.number(1), towards(call.number(0), call.number(1))),
        3 => (call.number(0), call.number(1), call.number(2)),
        _ => return Err(failure("It takes one, two or three arguments.")),
    };
    let is_before = |a: Number, b: Number| if step < Number::ZERO { a > b } else { a < b };
    if is_before(end, start) {
        return Err(bad_argument(1, "The step leads away from it."));
    }
    let mut items = Items::new();
    let mut next = start;
    while is_before(next, end) && !next.equals(end) {
        if items.len() == MAX_RANGE {
            return Err(failure("A range may have at most 1024 numbers."));
        }
        items.push(call.arena.number(next));
        next = next.checked_add(step).ok_or_else(|| bad_argument(2, "It cannot be added to the start."))?;
    }
    Ok(call.arena.list(&Type::Number, call.arena.slice(&items)))
}

fn reverse_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    match call.arguments[0].outer_type() {
        Type::Tuple(types) => Ok(call.arena.alloc(Type::Tuple(call.arena.collect(types.iter().rev().copied())))),
        Type::List(element) | Type::Set(element) => Ok(call.arena.alloc(Type::List(element))),
        _ => Err(call.wrong_kind(0, "a list, a set or a tuple")),
    }
}

fn reverse<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (arena, (list, marks)) = (call.arena, call.arguments[0].unmark());
    let items = list.as_items().ok_or_else(|| call.wrong_kind(0, "a list, a set or a tuple"))?;
    let items = arena.collect(items.iter().rev().copied());
    Ok(arena.mark(
        list.outer_type().element().map_or_else(|| arena.tuple(items), |element| arena.list(element, items)),
        marks,
    ))
}

/// The start and end of a slice, if both are known, checked against the length if that is known.
fn slice_range(call: &Call<'_, '_>, length: Option<usize>) -> Result<Option<std::ops::Range<usize>>, EvalError> {
    let position = |index: usize| {
        let position = usize::try_from(call.int(index)?).ok().filter(|&at| length.is_none_or(|length| at <= length));
        position.ok_or_else(|| bad_argument(index, "It must lie between zero and the length of the list."))
    };
    let [start, end] = [1, 2].map(|index| call.arguments[index].is_known().then(|| position(index)).transpose());
    match start?.zip(end?) {
        Some((start, end)) if start > end => Err(bad_argument(1, "It must not be past the end index.")),
        ends => Ok(ends.map(|(start, end)| start..end)),
    }
}

fn slice_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    match call.type_of(0) {
        ty @ Type::List(_) => slice_range(call, call.arguments[0].bare().as_items().map(<[_]>::len)).map(|_| ty),
        Type::Tuple(types) => Ok(slice_range(call, Some(types.len()))?
            .map_or(&Type::Any, |range| call.arena.alloc(Type::Tuple(&types[range])))),
        _ => Err(call.wrong_kind(0, "a list or a tuple")),
    }
}

fn slice<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (list @ (Value::List(seq) | Value::Tuple(seq)), marks) = call.arguments[0].unmark() else {
        return Err(call.wrong_kind(0, "a list or a tuple"));
    };
    let range = slice_range(call, Some(seq.items.len()))?.unwrap_or_default();
    Ok(call.arena.mark(call.arena.with_children(list, &seq.items[range]), marks))
}

fn sort<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let list = call.arguments[0];
    if list.holds_unknown() {
        return Ok(call.arena.unknown_with_length(STRINGS, list.length_bounds()));
    }
    if list.children().iter().any(|item| item.is_null()) {
        return Err(bad_argument(0, "It must not hold a null."));
    }
    let items = call.arena.slice(list.children());
    items.sort_unstable_by_key(|item| item.as_str());
    Ok(call.arena.list(&Type::String, items))
}
