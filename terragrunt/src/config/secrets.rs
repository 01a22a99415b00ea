//! `sops_decrypt_file`, by the user's `sops`, and keeping what it reveals out of reports.
//!
//! To mark a decrypted value as sensitive would change what Terraform accepts, and so the plan. It is left as Terragrunt
//! leaves it, and its text is taken out of whatever is shown to people.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use path_clean::PathClean;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::eval::hosted;
use tfwave_core::value::{Cause, Type, Value};

use super::Config;
use super::functions::{Answer, failure};
use crate::error::{Checked, UnitError};

const HIDDEN: &str = "(sensitive value)";

/// A shorter secret is hidden only where it is a whole string, or it would blot out parts of other words.
const SHORTEST_PART: usize = 6;

/// The texts that one unit has decrypted, and the keys that it has been given.
#[derive(Default)]
pub struct Secrets(
    /// The longest comes first, so that one inside another leaves no part of that behind.
    BTreeSet<(Reverse<usize>, String)>,
);

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that `text` holds, each spelled as it is there.
    pub fn found_in(&self, text: &str) -> Vec<String> {
        self.0.iter().map(|(_, secret)| secret).filter(|secret| text.contains(*secret)).cloned().collect()
    }

    /// `text` without any of them.
    pub fn hide<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.0.iter().fold(Cow::Borrowed(text), |text, (_, secret)| match text.contains(secret) {
            true => text.replace(secret, HIDDEN).into(),
            false => text,
        })
    }

    pub fn hide_in(&self, diagnostic: &mut Diagnostic) {
        let line = diagnostic.place.as_mut().map(|place| &mut place.line_text);
        for text in [&mut diagnostic.summary, &mut diagnostic.detail].into_iter().chain(&mut diagnostic.address) {
            *text = self.hide(text).into_owned();
        }
        // The place's columns would no longer fit a line with a part replaced.
        if let Some(line) = line.filter(|line| matches!(self.hide(line), Cow::Owned(_))) {
            line.clear();
        }
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn add_keys(&mut self, variables: &[(String, String)]) {
        variables.iter().for_each(|(_, text)| self.add(text));
    }

    /// Reports show a long text line by line, and a short one in quotes.
    fn add(&mut self, secret: &str) {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_PART);
        let bare = lines.flat_map(|line| {
            let escaped = quoted(line);
            [line.to_owned(), escaped[1..escaped.len() - 1].to_owned()]
        });
        let short = (1..SHORTEST_PART).contains(&secret.trim().len()).then(|| quoted(secret));
        self.0.extend(bare.chain(short).map(|text| (Reverse(text.len()), text)));
    }

    /// Adds the values in `plain`, which is the file at `path` decrypted, bar those that `stored` has in the clear.
    fn add_file(&mut self, arena: &Arena<'_>, path: &Path, plain: &str, stored: &str) {
        let mut values = Vec::new();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("yaml" | "yml" | "json") if let Ok(document) = hosted::yamldecode(arena, plain) => {
                collect_texts(arena, document, &mut values);
            }
            Some("env" | "ini") => values.extend(plain.lines().filter_map(|line| Some(line.split_once('=')?.1.trim()))),
            _ => values.push(plain),
        }
        let is_encrypted = |value: &&str| value.len() < SHORTEST_PART || !stored.contains(value);
        values.into_iter().filter(is_encrypted).for_each(|value| self.add(value));
    }
}

fn collect_texts<'t, 'a: 't>(arena: &Arena<'a>, value: Value<'a>, texts: &mut Vec<&'t str>) {
    if !matches!(value, Value::Bool(_)) {
        texts.extend(arena.convert(value, &Type::String).ok().and_then(Value::as_str));
    }
    value.children().iter().for_each(|&child| collect_texts(arena, child, texts));
}

impl<'a> Config<'_, 'a> {
    pub(crate) fn decrypt(&self, path: &str) -> Checked<Answer<'a>> {
        let reading = self.reading;
        let shared = reading.terragrunt;
        let named = self.folder().join(path).clean();
        let file = reading.real(&named);
        let name = reading.show(&named);
        let stored = match reading.disk().read_source(&file, &name, reading.arena.limits()) {
            Ok(stored) => stored,
            Err(error) => return Ok(Err(failure(error.detail))),
        };
        let unknown = || reading.lacking(&Type::String, Cause::Data, &format!("sops_decrypt_file({name:?})"));
        if shared.credentials.is_none() && reading.is_lenient {
            return Ok(Ok(unknown()));
        }
        let env = self.ambient()?;
        let words = ["sops", "--decrypt", &file.to_string_lossy()];
        let folder = file.parent().unwrap_or(Path::new("/"));
        Ok(match shared.decrypted.get(&file, || reading.output(&words, folder, &env)) {
            Ok(plain) => {
                reading.secrets.borrow_mut().add_file(reading.arena, &file, &plain, &stored);
                Ok(reading.arena.string(&plain))
            }
            Err(_) if reading.is_lenient => Ok(unknown()),
            // Terragrunt needs no program for this, so `try` must not hide that there is none.
            Err(reason) => {
                return Err(UnitError::refused(Code::FileCannotBeDecrypted, format!("For {name}, {reason}")));
            }
        })
    }
}
