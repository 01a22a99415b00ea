//! The `[[drift.ignore]]` rules of tfwave.toml.

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::value::PathStep;
use tfwave_loader::DriftIgnore;
use wildmatch::WildMatch;

#[derive(Default)]
pub struct Rules(Vec<Rule>);

struct Rule {
    /// The address itself, its instances, and what lies inside it.
    addresses: [WildMatch; 3],
    /// A pattern for each step of each path. With no paths, the rule covers the whole object.
    paths: Vec<Vec<WildMatch>>,
}

/// The rules that apply to one object.
pub struct Cover<'r>(Vec<&'r Rule>);

impl Rules {
    pub fn new(entries: &[DriftIgnore]) -> Result<Self, Box<Diagnostic>> {
        let parse = |path: &String| {
            let detail = format!("{path:?} in [[drift.ignore]] is not a path such as `rule[0].port` or `tags.Name`.");
            steps(path).ok_or_else(|| Box::new(Diagnostic::error(Code::InvalidTfwaveToml, detail)))
        };
        let rule = |entry: &DriftIgnore| {
            let addresses = ["", "[*]", ".*"].map(|tail| WildMatch::new(&format!("{}{tail}", entry.address)));
            Ok(Rule { addresses, paths: entry.paths.iter().map(parse).collect::<Result<_, Box<_>>>()? })
        };
        entries.iter().map(rule).collect::<Result<_, _>>().map(Self)
    }

    pub fn cover(&self, address: &str) -> Cover<'_> {
        // A module's instance holds objects too, so each way to cut the address after a key is tried.
        let enclosing = || address.match_indices("].").map(|(at, _)| &address[..=at]).chain([address]);
        let applies = |rule: &&Rule| enclosing().any(|part| rule.addresses.iter().any(|it| it.matches(part)));
        Cover(self.0.iter().filter(applies).collect())
    }
}

impl Cover<'_> {
    pub fn hides_all(&self) -> bool {
        self.0.iter().any(|rule| rule.paths.is_empty())
    }

    /// Whether a rule names `path`, or something that holds it.
    pub fn hides(&self, path: &[PathStep<'_>]) -> bool {
        let fits = |(pattern, step): (&WildMatch, &PathStep<'_>)| match *step {
            PathStep::Attribute(name) | PathStep::Key(name) => pattern.matches(name),
            PathStep::Index(index) => pattern.matches(itoa::Buffer::new().format(index)),
        };
        let mut patterns = self.0.iter().flat_map(|rule| &rule.paths);
        self.hides_all() || patterns.any(|pattern| pattern.len() <= path.len() && pattern.iter().zip(path).all(fits))
    }
}

fn steps(path: &str) -> Option<Vec<WildMatch>> {
    let mut steps = Vec::new();
    let mut rest = path;
    while steps.is_empty() || !rest.is_empty() {
        let step;
        (step, rest) = if let Some(quoted) = rest.strip_prefix("[\"") {
            quoted.split_once("\"]")?
        } else if let Some(index) = rest.strip_prefix('[') {
            index.split_once(']')?
        } else {
            let name = if steps.is_empty() { rest } else { rest.strip_prefix('.')? };
            Some(name.split_at(name.find(['.', '[']).unwrap_or(name.len()))).filter(|(name, _)| !name.is_empty())?
        };
        steps.push(WildMatch::new(step));
    }
    Some(steps)
}
