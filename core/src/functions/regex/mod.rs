//! `regex`, `regexall`, and `replace` with a pattern.

mod syntax;

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use regex_automata::meta;
use regex_automata::util::captures::Captures;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Answer, Call, Function, Param, bad_argument, failure, string};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::value::{Shape, Type, Value};

const PARAMS: &[Param] = &[string("pattern"), string("string")];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::generic("regex", PARAMS, match_type, regex).not_null(),
    Function::generic("regexall", PARAMS, |call| Ok(call.arena.alloc(Type::List(match_type(call)?))), regexall)
        .not_null(),
];

/// The most memory that one compiled pattern may take, and that a thread's cache holds before it starts afresh.
const MAX_MEMORY: usize = 32 << 20;
const MAX_CACHED: usize = 512;

/// A regular expression in Go's syntax.
pub struct Pattern {
    pub regex: meta::Regex,
    /// The name of each capture group, empty for one that has none.
    names: Vec<String>,
}

#[derive(Default)]
struct Cache {
    patterns: HashMap<String, Rc<Pattern>>,
    memory: usize,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

impl Pattern {
    /// Compiles a pattern in Go's syntax, or finds it compiled already. The error is a sentence.
    pub fn get(source: &str) -> Result<Rc<Self>, &'static str> {
        CACHE.with_borrow_mut(|cache| {
            if let Some(pattern) = cache.patterns.get(source) {
                return Ok(Rc::clone(pattern));
            }
            let pattern = Rc::new(Self::compile(source)?);
            if cache.patterns.len() >= MAX_CACHED || cache.memory >= MAX_MEMORY {
                *cache = Cache::default();
            }
            cache.memory += pattern.regex.memory_usage();
            cache.patterns.insert(source.to_owned(), Rc::clone(&pattern));
            Ok(pattern)
        })
    }

    fn compile(source: &str) -> Result<Self, &'static str> {
        let (translated, names) = syntax::translate(source)?;
        // Most patterns meet a few short strings, so engines that are slow to build never pay for themselves.
        let config = meta::Config::new().hybrid(false).dfa(false).onepass(false).nfa_size_limit(Some(MAX_MEMORY));
        let regex = meta::Builder::new().configure(config).build(&translated);
        Ok(Self { regex: regex.map_err(|_| "The pattern is too large or too deeply nested.")?, names })
    }

    fn of_argument(source: &str, index: usize) -> Result<Rc<Self>, EvalError> {
        Self::get(source).map_err(|reason| bad_argument(index, reason))
    }
}

/// The form in which `regex` and `regexall` return a match.
enum Form<'a> {
    Whole,
    Numbered(usize),
    /// The sorted names, and the group of each.
    Named(Shape<'a>, Vec<usize>),
}

impl<'a> Form<'a> {
    fn of(arena: &Arena<'a>, pattern: &Pattern) -> Result<Self, EvalError> {
        let names = &pattern.names;
        match names.iter().filter(|name| name.is_empty()).count() {
            _ if names.is_empty() => Ok(Form::Whole),
            0 => {
                // Of groups with one name, the last wins.
                let groups: std::collections::BTreeMap<_, _> = names.iter().zip(1..).collect();
                Ok(Form::Named(
                    arena.collect(groups.keys().map(|name| arena.str(name))),
                    groups.into_values().collect(),
                ))
            }
            unnamed if unnamed == names.len() => Ok(Form::Numbered(unnamed)),
            _ => Err(bad_argument(0, "Either all its capture groups must have names, or none.")),
        }
    }

    fn ty(&self, arena: &Arena<'a>) -> &'a Type<'a> {
        let strings = |count| arena.collect(std::iter::repeat_n(&Type::String, count));
        match *self {
            Form::Whole => &Type::String,
            Form::Numbered(count) => arena.alloc(Type::Tuple(strings(count))),
            Form::Named(keys, _) => arena.object_type(keys, strings(keys.len())),
        }
    }

    fn value(&self, arena: &Arena<'a>, text: &'a str, captures: &Captures) -> Value<'a> {
        let group = |index| {
            captures.get_group(index).map_or(Value::Null(&Type::String), |span| arena.shared_string(&text[span]))
        };
        match self {
            Form::Whole => group(0),
            Form::Numbered(count) => arena.tuple(arena.collect((1..count + 1).map(group))),
            Form::Named(keys, groups) => arena.object(keys, arena.collect(groups.iter().copied().map(group))),
        }
    }
}

fn match_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    let Some(source) = call.arguments[0].as_str() else { return Ok(&Type::Any) };
    Ok(Form::of(call.arena, &*Pattern::of_argument(source, 0)?)?.ty(call.arena))
}

fn regex<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let pattern = Pattern::of_argument(call.str(0), 0)?;
    let text = call.str(1);
    let form = Form::of(call.arena, &pattern)?;
    let mut captures = pattern.regex.create_captures();
    pattern.regex.captures(text, &mut captures);
    match captures.is_match() {
        true => Ok(form.value(call.arena, text, &captures)),
        false => Err(failure("The pattern matches no part of the string.")),
    }
}

fn regexall<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let pattern = Pattern::of_argument(call.str(0), 0)?;
    let text = call.str(1);
    let form = Form::of(arena, &pattern)?;
    let mut matches = Vec::new();
    for found in pattern.regex.captures_iter(text) {
        matches.push(form.value(arena, text, &found));
        call.limits().check_items(matches.len() * found.group_len())?;
    }
    Ok(arena.list(form.ty(arena), arena.slice(&matches)))
}

/// The body of `replace` when its second argument is `source` between slashes.
pub(super) fn replace<'a>(call: &Call<'_, 'a>, source: &str) -> Answer<'a> {
    let text = call.str(0);
    let pattern = Pattern::of_argument(source, 1)?;
    let template = call.str(2);
    call.build(|out| {
        let mut copied = 0;
        for captures in pattern.regex.captures_iter(text) {
            let Some(found) = captures.get_match() else { continue };
            out.push(&text[copied..found.start()]);
            for piece in pattern.replacement(&captures, text, template) {
                out.push(piece);
                out.check_length()?;
            }
            copied = found.end();
        }
        out.push(&text[copied..]);
        Ok(())
    })
}

impl Pattern {
    /// The pieces of `template` with `$name` and `${name}` filled in from a match in `text`. `$$` is a dollar sign, as is
    /// any `$` that names nothing.
    pub fn replacement<'t>(
        &self,
        captures: &Captures,
        text: &'t str,
        template: &'t str,
    ) -> impl Iterator<Item = &'t str> {
        let mut rest = template;
        std::iter::from_fn(move || {
            let (piece, after) = match rest.strip_prefix('$') {
                None if rest.is_empty() => return None,
                None => rest.split_at(rest.find('$').unwrap_or(rest.len())),
                Some(after) => match reference(after) {
                    Some((name, after)) => (self.group(captures, name).map_or("", |span| &text[span]), after),
                    None => ("$", after.strip_prefix('$').unwrap_or(after)),
                },
            };
            rest = after;
            Some(piece)
        })
    }

    /// The group with this number, or the first with this name that took part in the match.
    fn group(&self, captures: &Captures, name: &str) -> Option<regex_automata::Span> {
        match name.parse::<u16>() {
            Ok(number) if name == "0" || !name.starts_with('0') => captures.get_group(number.into()),
            _ => self.names.iter().zip(1..).filter(|(own, _)| *own == name).find_map(|(_, at)| captures.get_group(at)),
        }
    }
}

/// The name that `text` starts with, bare or in braces, and what follows it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let in_name = |c: char| match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || c == '_',
        false => {
            c.general_category_group() == GeneralCategoryGroup::Letter
                || c.general_category() == GeneralCategory::DecimalNumber
        }
    };
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let (name, rest) = text.split_at(text.find(|c| !in_name(c)).unwrap_or(text.len()));
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}
