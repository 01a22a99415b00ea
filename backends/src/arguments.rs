//! A backend's configuration.

use tfwave_core::address::Quoted;
use tfwave_core::arena::Arenas;
use tfwave_core::value::{Number, Value, json};

use crate::access::RootEnv;
use crate::error::Error;

/// The arguments of a backend, or of an object or block within it. A null argument is unset.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    /// What the arguments belong to, for messages.
    owner: &'a str,
    value: Value<'a>,
}

impl<'a> Arguments<'a> {
    pub fn new(owner: &'a str, value: Value<'a>) -> Result<Self, Error> {
        let value = value.bare();
        if value.holds_unknown() || (value.as_record().is_none() && !value.is_null()) {
            return Err(Error::configuration(format!("The settings of `{owner}` must be an object of known values.")));
        }
        Ok(Self { owner, value })
    }

    /// Runs `work` on settings that come from no configuration.
    pub fn with_json<T>(
        owner: &str,
        settings: &serde_json::Value,
        work: impl FnOnce(Arguments<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let arenas = Arenas::default();
        let value = json::decode_implied(&arenas.lend(), &settings.to_string());
        let value = value.map_err(|_| Error::configuration(format!("The settings of `{owner}` are too large.")))?;
        work(Arguments::new(owner, value)?)
    }

    /// For settings that may be unknown. Asking for an unknown one is an error.
    pub fn partial(owner: &'a str, value: Value<'a>) -> Self {
        Self { owner, value: value.bare() }
    }

    /// Refuses any argument that is not among the space-separated `names`.
    pub fn expect(&self, names: &str) -> Result<(), Error> {
        let mut keys = self.value.as_record().into_iter().flat_map(|record| record.keys);
        match keys.find(|key| !names.split_whitespace().any(|name| name == **key)) {
            Some(key) => Err(Error::configuration(format!("`{}` has no argument {}.", self.owner, Quoted(key)))),
            None => Ok(()),
        }
    }

    fn get(&self, name: &str) -> Option<Value<'a>> {
        match self.value {
            Value::Unknown(_) => Some(Value::DYNAMIC),
            known => known.as_record()?.get(name).map(Value::bare).filter(|value| !value.is_null()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The argument as a string, which may be empty.
    pub fn exact_text(&self, name: &str) -> Result<Option<String>, Error> {
        self.get(name).map(|value| text_of(value).ok_or_else(|| self.invalid(name, "must be a string"))).transpose()
    }

    /// The argument as a string. An empty one is unset.
    pub fn text(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(self.exact_text(name)?.filter(|text| !text.is_empty()))
    }

    /// The argument, or else the first of the space-separated environment `variables` that is set.
    pub fn text_or(&self, name: &str, env: &RootEnv, variables: &str) -> Result<Option<String>, Error> {
        Ok(self.text(name)?.or_else(|| env.var(variables)))
    }

    pub fn required(&self, name: &str) -> Result<String, Error> {
        self.text(name)?.ok_or_else(|| self.missing(name))
    }

    pub fn required_or(&self, name: &str, env: &RootEnv, variables: &str) -> Result<String, Error> {
        self.text_or(name, env, variables)?.ok_or_else(|| self.missing(name))
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, Error> {
        self.text(name)?.map(|text| self.parse_flag(name, &text)).transpose()
    }

    pub fn flag_or(&self, name: &str, env: &RootEnv, variables: &str) -> Result<Option<bool>, Error> {
        self.text_or(name, env, variables)?.map(|text| self.parse_flag(name, &text)).transpose()
    }

    fn parse_flag(&self, name: &str, text: &str) -> Result<bool, Error> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(self.invalid(name, "must be true or false")),
        }
    }

    pub fn count_or(&self, name: &str, env: &RootEnv, variables: &str) -> Result<Option<u32>, Error> {
        let parse =
            |text: String| text.parse().map_err(|_| self.invalid(name, "must be a whole number, and not negative"));
        self.text_or(name, env, variables)?.map(parse).transpose()
    }

    pub fn list(&self, name: &str) -> Result<Vec<String>, Error> {
        let Some(value) = self.get(name) else { return Ok(Vec::new()) };
        let items = value.as_items().and_then(|items| items.iter().copied().map(text_of).collect());
        items.ok_or_else(|| self.invalid(name, "must be a list of strings"))
    }

    pub fn map(&self, name: &str) -> Result<Vec<(&'a str, String)>, Error> {
        let Some(value) = self.get(name) else { return Ok(Vec::new()) };
        let entries = value.as_record().and_then(|map| map.entries().map(|(k, v)| Some((k, text_of(v)?))).collect());
        entries.ok_or_else(|| self.invalid(name, "must be a map of strings"))
    }

    /// The object or single block `name`, whose arguments must be among `names`. If it is absent, all are unset.
    pub fn nested(&self, name: &'a str, names: &str) -> Result<Self, Error> {
        let value = self.get(name).unwrap_or(Value::NULL);
        let nested = Self::partial(name, if let Some(&[block]) = value.as_items() { block } else { value });
        if nested.value.as_record().is_none() && !nested.value.is_null() {
            return Err(self.invalid(name, "must be an object"));
        }
        nested.expect(names)?;
        Ok(nested)
    }

    /// For [`Self::with_json`]. Numbers and bools become the strings that they are read as anyway.
    pub fn to_json(self) -> serde_json::Value {
        json_of(self.value)
    }

    pub fn missing(&self, name: &str) -> Error {
        self.invalid(name, "is required")
    }

    pub fn invalid(&self, name: &str, problem: &str) -> Error {
        Error::configuration(format!("The argument `{name}` of `{}` {problem}.", self.owner))
    }
}

fn json_of(value: Value<'_>) -> serde_json::Value {
    match (value.as_items(), value.as_record()) {
        (Some(items), _) => items.iter().copied().map(json_of).collect(),
        (_, Some(record)) => record.entries().map(|(name, value)| (name, json_of(value))).collect(),
        _ => text_of(value).into(),
    }
}

fn text_of(value: Value<'_>) -> Option<String> {
    match value.bare() {
        Value::Str(text) => Some((*text).to_owned()),
        Value::Bool(flag) => Some(flag.to_string()),
        other => Number::of(other).map(|number| number.to_string()),
    }
}
