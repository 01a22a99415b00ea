//! The paths of `--column`, such as `tags.Name`, `tags["kubernetes.io/role"]` and `ingress[0].port`.

use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Code;
use tfwave_core::value::Value;

use crate::error::Error;

pub struct Column<'p> {
    pub path: &'p str,
    /// Names, keys and indexes alike, since without a schema nothing tells a map from an object.
    steps: Vec<String>,
}

impl<'p> Column<'p> {
    pub fn parse(path: &'p str) -> Result<Self, Error> {
        let steps = steps_of(path).filter(|steps| !steps.is_empty()).ok_or_else(|| {
            let detail = format!("`{path}` is not a path such as engine, tags.Name, tags[\"a.b\"] or ingress[0].port.");
            Error::refused(Code::InvalidColumn, detail)
        })?;
        Ok(Self { path, steps })
    }

    /// Null where nothing is set. A part of what is unknown or sensitive is so too.
    pub fn pick<'a>(&self, arena: &Arena<'a>, values: Value<'a>) -> Value<'a> {
        let step_into = |value: Value<'a>, step: &String| match value {
            Value::Marked(_) => Some(value),
            Value::Unknown(_) => Some(Value::DYNAMIC),
            _ if let Some(record) = value.as_record() => record.get(arena.normalized(step)),
            _ => value.as_items()?.get(step.parse::<usize>().ok()?).copied(),
        };
        self.steps.iter().try_fold(values, step_into).unwrap_or(Value::NULL)
    }
}

fn steps_of(path: &str) -> Option<Vec<String>> {
    let mut steps = Vec::new();
    let mut rest = path;
    while !rest.is_empty() {
        if let Some(quoted) = rest.strip_prefix('[').filter(|inner| inner.starts_with('"')) {
            let mut strings = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
            steps.push(strings.next()?.ok()?);
            rest = quoted[strings.byte_offset()..].strip_prefix(']')?;
        } else if let Some(inner) = rest.strip_prefix('[') {
            let (index, after) = inner.split_once(']')?;
            steps.push(index.parse::<usize>().ok()?.to_string());
            rest = after;
        } else {
            let named = if steps.is_empty() { rest } else { rest.strip_prefix('.')? };
            let (name, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            steps.push(Some(name).filter(|name| !name.is_empty() && *name != "*")?.to_owned());
            rest = after;
        }
    }
    Some(steps)
}
