//! Calls a built-in function that parses text. The first byte picks it, and NULs part its arguments.

#![no_main]

use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::EvalError;
use tfwave_core::functions::{self, Surroundings};
use tfwave_core::host::Files;
use tfwave_core::value::{Record, Value};

#[rustfmt::skip]
const FUNCTIONS: [&str; 26] = [
    "yamldecode", "jsondecode", "csvdecode", "format", "regex", "regexall", "replace", "formatdate", "timeadd",
    "timecmp", "cidrhost", "cidrnetmask", "cidrsubnet", "cidrsubnets", "tonumber", "parseint", "base64decode",
    "base64gzip", "textdecodebase64", "textencodebase64", "substr", "strrev", "title", "yamlencode", "uuidv5",
    "rsadecrypt",
];

struct Nothing;

impl<'a> Surroundings<'a> for Nothing {
    fn files(&self) -> Option<&'a dyn Files> {
        None
    }

    fn plan_timestamp(&self) -> Option<&'a str> {
        None
    }

    fn render(&self, _: &str, _: &'a Record<'a>) -> Result<Value<'a>, EvalError> {
        unreachable!("none of the functions renders a template")
    }
}

/// As in Terraform, an accent combines with the last letter of an escape before it, and so spoils the JSON.
fn escapes_are_intact(json: &str) -> bool {
    json.replace(r"\\", "").split('\\').skip(1).all(|rest| {
        let length = if rest.starts_with('u') { 5 } else { 1 };
        rest.bytes().take(length).all(|byte| byte.is_ascii())
    })
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut text = input.chars();
    let Some(name) = text.next().map(|first| FUNCTIONS[first as usize % FUNCTIONS.len()]) else { return };
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let call = |name, arguments: &[_]| functions::call(functions::find(name).unwrap(), &arena, &Nothing, arguments);
    let arguments: Vec<_> = text.as_str().split('\0').map(|argument| arena.string(argument)).collect();
    let Ok(value) = call(name, &arguments) else { return };

    _ = call("yamlencode", &[value]);
    if let Ok(json) = call("jsonencode", &[value])
        && json.as_str().is_some_and(escapes_are_intact)
    {
        let again = call("jsondecode", &[json]).and_then(|decoded| call("jsonencode", &[decoded]));
        assert!(again.is_ok(), "{json:?} does not decode: {again:?}");
    }
});
