//! Functions on strings.

use super::{Answer, Call, Function, Param, STRINGS, bad_argument, failure, grapheme, number, regex, string};
use crate::limits::Limit;
use crate::value::{Refinement, Type, Value};

const STR: Param = string("str");

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("chomp", &[STR], &Type::String, chomp).not_null(),
    Function::new("endswith", &[STR, string("suffix")], &Type::Bool, endswith).not_null(),
    Function::new("indent", &[number("spaces"), STR], &Type::String, indent).not_null(),
    Function::new("join", &[string("separator")], &Type::String, join)
        .variadic(Param::new("lists", STRINGS))
        .not_null(),
    Function::new("lower", &[STR], &Type::String, lower).not_null(),
    Function::new("replace", &[STR, string("substr"), string("replace")], &Type::String, replace).not_null(),
    Function::new("split", &[string("separator"), STR], STRINGS, split).not_null(),
    Function::new("startswith", &[STR.allow_unknown(), string("prefix")], &Type::Bool, startswith).not_null(),
    Function::new("strcontains", &[STR, string("substr")], &Type::Bool, strcontains),
    Function::new("strrev", &[STR], &Type::String, strrev).not_null(),
    Function::new("substr", &[STR, number("offset"), number("length")], &Type::String, substr).not_null(),
    Function::new("title", &[STR], &Type::String, title).not_null(),
    Function::new("trim", &[STR, string("cutset")], &Type::String, trim).not_null(),
    Function::new("trimprefix", &[STR, string("prefix")], &Type::String, trimprefix).not_null(),
    Function::new("trimspace", &[STR], &Type::String, trimspace).not_null(),
    Function::new("trimsuffix", &[STR, string("suffix")], &Type::String, trimsuffix).not_null(),
    Function::new("upper", &[STR], &Type::String, upper).not_null(),
];

fn lower<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    map_characters(call, u8::to_ascii_lowercase, simple_lowercase)
}

fn simple_lowercase(c: char) -> char {
    c.to_lowercase().next().filter(|_| !is_newly_cased(c)).unwrap_or(c)
}

/// Whether `c` gained its other case after Unicode 15.0, which is the version that Terraform has.
fn is_newly_cased(c: char) -> bool {
    matches!(
        u32::from(c),
        0x19B | 0x264 | 0x1C89 | 0x1C8A | 0xA7CB..=0xA7CF | 0xA7D2..=0xA7D5 | 0xA7DA..=0xA7DC
            | 0x10D50..=0x10D85 | 0x16EA0..=0x16ED3
    )
}

fn upper<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    map_characters(call, u8::to_ascii_uppercase, simple_uppercase)
}

#[inline]
fn map_characters<'a>(call: &Call<'_, 'a>, ascii: impl Fn(&u8) -> u8, any: impl Fn(char) -> char) -> Answer<'a> {
    let text = call.str(0);
    call.build(|out| {
        match text.is_ascii() {
            true => out.bytes.extend(text.as_bytes().iter().map(ascii)),
            false => text.chars().for_each(|c| out.push_char(any(c))),
        }
        Ok(())
    })
}

/// Go maps one character to one, so `ß` stays as it is.
fn simple_uppercase(c: char) -> char {
    let further = |distance| char::from_u32(u32::from(c) + distance).unwrap_or(c);
    match c {
        // Greek letters with a subscript iota have a one-character capital beside their longer one.
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => further(8),
        'ᾳ' | 'ῃ' | 'ῳ' => further(9),
        _ if is_newly_cased(c) => c,
        _ => Some(c.to_uppercase()).filter(|upper| upper.len() == 1).and_then(|mut upper| upper.next()).unwrap_or(c),
    }
}

fn simple_titlecase(c: char) -> char {
    match c {
        _ if c.is_ascii() => c.to_ascii_uppercase(),
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => c,
        _ => simple_uppercase(c),
    }
}

fn title<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.build(|out| {
        let mut starts_word = true;
        for c in call.str(0).chars() {
            out.push_char(if starts_word { simple_titlecase(c) } else { c });
            starts_word = if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() };
        }
        Ok(())
    })
}

fn strrev<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.build(|out| {
        // Turning the whole round puts the bytes of each cluster right again.
        grapheme::clusters(call.str(0)).for_each(|cluster| out.bytes.extend(cluster.bytes().rev()));
        out.bytes.reverse();
        Ok(())
    })
}

fn substr<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let text = call.str(0);
    let offset = call.int(1)?;
    let length = call.int(2)?;
    let distance = offset.unsigned_abs() as usize;
    let skipped = if offset < 0 { grapheme::count(text).saturating_sub(distance) } else { distance };
    let rest = grapheme::split_at(text, skipped).1;
    // After a negative offset, Terraform reads a length of zero as "to the end".
    let to_the_end = length < 0 || (length == 0 && offset < 0);
    call.part(if to_the_end { rest } else { grapheme::split_at(rest, length as usize).0 })
}

fn chomp<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.part(call.str(0).trim_end_matches(['\r', '\n']))
}

fn trim<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let cutset = call.str(1);
    call.part(call.str(0).trim_matches(|c| cutset.contains(c)))
}

fn trimprefix<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.str(0).strip_prefix(call.str(1)).map_or(Ok(call.arguments[0]), |rest| call.part(rest))
}

fn trimsuffix<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.str(0).strip_suffix(call.str(1)).map_or(Ok(call.arguments[0]), |rest| call.part(rest))
}

fn trimspace<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.part(call.str(0).trim())
}

fn indent<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let spaces = usize::try_from(call.int(0)?).map_err(|_| bad_argument(0, "It must not be negative."))?;
    let text = call.str(1);
    call.limits().check(Limit::ValueSize, spaces.saturating_mul(text.matches('\n').count()))?;
    call.build(|out| {
        for line in text.split_inclusive('\n') {
            out.push(line);
            out.fill(b' ', if line.ends_with('\n') { spaces } else { 0 });
        }
        Ok(())
    })
}

/// What an unknown string is known to start with.
pub(super) fn known_prefix<'a>(value: Value<'a>) -> &'a str {
    match value {
        Value::Unknown(unknown) if let Refinement::Prefix(prefix) = unknown.refinement => prefix,
        _ => "",
    }
}

fn startswith<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let text = call.arguments[0];
    let prefix = call.str(1);
    let known = text.as_str().unwrap_or_else(|| known_prefix(text));
    let decided = text.is_known() || known.len() >= prefix.len();
    Ok(if decided { Value::Bool(known.starts_with(prefix)) } else { call.arena.unknown(&Type::Bool) })
}

fn endswith<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(Value::Bool(call.str(0).ends_with(call.str(1))))
}

fn strcontains<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(Value::Bool(call.str(0).contains(call.str(1))))
}

fn join<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let separator = call.str(0);
    let lists = &call.arguments[1..];
    if lists.is_empty() {
        return Err(failure("It needs at least one list after the separator."));
    }
    if lists.iter().any(|list| list.holds_unknown()) {
        return Ok(call.arena.unknown(&Type::String));
    }
    call.build(|out| {
        let mut before = "";
        for (index, list) in lists.iter().enumerate() {
            for item in list.children() {
                out.push(std::mem::replace(&mut before, separator));
                out.push(item.as_str().ok_or_else(|| bad_argument(index + 1, "It must not hold a null."))?);
                out.check_length()?;
            }
        }
        Ok(())
    })
}

fn split<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let separator = call.str(0);
    let text = call.str(1);
    // An empty separator parts the characters, with no empty piece at either end.
    let pieces = text.split(separator).filter(|piece| !(separator.is_empty() && piece.is_empty()));
    let mut items = smallvec::SmallVec::<[_; 8]>::new();
    for piece in pieces {
        items.push(arena.shared_string(piece));
        call.limits().check_items(items.len())?;
    }
    Ok(arena.list(&Type::String, arena.slice(&items)))
}

fn replace<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let text = call.str(0);
    let wanted = call.str(1);
    let replacement = call.str(2);
    if let Some(pattern) = wanted.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        return regex::replace(call, pattern);
    }
    if !text.contains(wanted) {
        return Ok(call.arguments[0]);
    }
    call.build(|out| {
        let mut before = "";
        for piece in text.split(wanted) {
            out.push(std::mem::replace(&mut before, replacement));
            out.push(piece);
            out.check_length()?;
        }
        Ok(())
    })
}
