//! Functions that read files.

use std::io;

use super::regex::Pattern;
use super::{Answer, Call, Function, Param, bad_argument, failure, glob, path, string, template};
use crate::diagnostic::EvalError;
use crate::host::Files;
use crate::limits::Limit;
use crate::value::{Type, Value};

const PATH: Param = string("path");

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("file", &[PATH], &Type::String, |call| Ok(call.arena.string(&call.text_file()?)))
        .not_null()
        .reads_surroundings(),
    Function::new("filebase64", &[PATH], &Type::String, |call| call.base64(&call.embedded_file()?))
        .not_null()
        .reads_surroundings(),
    Function::new("fileexists", &[PATH], &Type::Bool, fileexists).not_null().reads_surroundings(),
    Function::new("fileset", &[PATH, string("pattern")], &Type::Set(&Type::String), fileset)
        .not_null()
        .reads_surroundings(),
];

impl<'a> Call<'_, 'a> {
    fn disk(&self) -> Result<&'a dyn Files, EvalError> {
        if template::in_template_string() {
            return Err(failure("The template of templatestring cannot read files. Pass what it needs as a variable."));
        }
        self.files()
    }

    /// The bytes of the file that the first argument names.
    pub fn file(&self) -> Result<Vec<u8>, EvalError> {
        self.disk()?.read(&path::clean(&self.expanded_path()?)).map_err(|error| self.unreadable(&error))
    }

    pub fn text_file(&self) -> Result<String, EvalError> {
        String::from_utf8(self.embedded_file()?).map_err(|error| {
            let path = self.str(0);
            let bytes = error.as_bytes();
            let line = memchr::memchr_iter(b'\n', &bytes[..error.utf8_error().valid_up_to()]).count() + 1;
            let cause = match bytes {
                [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "is saved as UTF-16".to_owned(),
                _ => format!("has a byte on line {line} that is not UTF-8"),
            };
            bad_argument(0, format!("{path:?} {cause}. Save it as UTF-8, or use filebase64 if it is not text."))
        })
    }

    /// The bytes of a file that will be part of a value.
    fn embedded_file(&self) -> Result<Vec<u8>, EvalError> {
        let bytes = self.file()?;
        self.limits().check(Limit::ValueSize, bytes.len()).map(|()| bytes)
    }

    fn unreadable(&self, error: &io::Error) -> EvalError {
        let path = self.str(0);
        match error.kind() {
            io::ErrorKind::NotFound => bad_argument(0, format!("There is no file at {path:?}.")),
            io::ErrorKind::FileTooLarge => self.limits().passed(Limit::DataFileSize).at_operand(0),
            _ => bad_argument(0, format!("{path:?} cannot be read: {error}.")),
        }
    }
}

fn fileexists<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let exists = call.disk()?.exists(&path::clean(&call.expanded_path()?));
    exists.map(Value::Bool).map_err(|error| call.unreadable(&error))
}

fn fileset<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let files = call.disk()?;
    let base = if call.str(0).is_empty() { "." } else { call.str(0) };
    // Terraform globs the two arguments joined, so the first may hold wildcards and the second may climb out of it.
    let joined = path::clean(&format!("{base}/{}", call.str(1)));
    let (folder, pattern) = glob::split(&joined);
    let folder = path::absolute(files, folder);

    let mut found = match pattern {
        "" if files.exists(&folder).unwrap_or(false) => vec![String::new()],
        "" => Vec::new(),
        _ => match files.list(&folder, glob::depth(pattern)) {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => Vec::new(),
            listed => listed.map_err(|error| call.unreadable(&error))?,
        },
    };
    if !pattern.is_empty() && !found.is_empty() {
        let pattern = glob::to_regex(pattern).and_then(|regex| Pattern::get(&regex));
        let pattern = pattern.map_err(|reason| bad_argument(1, reason))?;
        found.retain(|name| pattern.regex.is_match(name));
    }

    let way = path::relative(&path::absolute(files, base), &folder);
    let names: Vec<_> = found.iter().map(|name| call.arena.string(&path::clean(&format!("{way}/{name}")))).collect();
    Ok(call.arena.set(&Type::String, &names))
}
