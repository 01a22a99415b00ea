//! Functions on paths, which follow Go's lexical rules for Unix.

use super::{Answer, Call, Function, Param, bad_argument, failure, string};
use crate::diagnostic::EvalError;
use crate::host::Files;
use crate::value::Type;

const PATH: &[Param] = &[string("path")];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("abspath", PATH, &Type::String, abspath).not_null().reads_surroundings(),
    Function::new("basename", PATH, &Type::String, basename).not_null(),
    Function::new("dirname", PATH, &Type::String, dirname).not_null(),
    Function::new("pathexpand", PATH, &Type::String, |call| Ok(call.arena.string(&call.expanded_path()?)))
        .not_null()
        .reads_surroundings(),
];

impl<'a> Call<'_, 'a> {
    pub fn files(&self) -> Result<&'a dyn Files, EvalError> {
        self.around.files().ok_or_else(|| failure("Files cannot be used here."))
    }

    /// The first argument, with the user's home in place of a leading `~`.
    pub fn expanded_path(&self) -> Result<String, EvalError> {
        let Some(rest) = self.str(0).strip_prefix('~') else { return Ok(self.str(0).to_owned()) };
        if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
            return Err(bad_argument(0, "A leading \"~\" cannot name another user."));
        }
        let home = self.files()?.home().ok_or_else(|| failure("The home folder is not known: set HOME."))?;
        Ok(clean(&format!("{home}/{rest}")))
    }
}

/// The shortest path that means the same, if there are no symbolic links.
pub(crate) fn clean(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if absolute || names.last().is_some_and(|&last| last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match names.join("/") {
        joined if absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

pub(super) fn absolute(files: &dyn Files, path: &str) -> String {
    if path.starts_with('/') { clean(path) } else { clean(&format!("{}/{path}", files.folder())) }
}

/// The path that leads from one absolute, clean path to another.
pub(super) fn relative(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|path| path.split('/').filter(|name| !name.is_empty()));
    let shared = from.clone().zip(to.clone()).take_while(|(a, b)| a == b).count();
    clean(&from.skip(shared).map(|_| "..").chain(to.skip(shared)).collect::<Vec<_>>().join("/"))
}

fn abspath<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call.arena.string(&absolute(call.files()?, call.str(0))))
}

fn basename<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let path = call.str(0);
    call.part(path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" }))
}

fn dirname<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call.arena.string(&clean(call.str(0).trim_end_matches(|c| c != '/'))))
}
