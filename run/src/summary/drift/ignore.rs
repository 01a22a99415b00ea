//! The `[[drift.ignore]]` rules of tfwave.toml.

use std::path::Path;
use std::sync::Arc;

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::value::PathStep;
use tfwave_loader::DriftIgnore;
use wildmatch::WildMatch;

use super::Finding;

#[derive(Default)]
pub struct Rules(Vec<Arc<Rule>>);

struct Rule {
    entry: DriftIgnore,
    is_expired: bool,
    /// The address itself, its instances, and what lies inside it.
    addresses: [WildMatch; 3],
    /// A pattern for each step of each path. With no paths, the rule covers the whole object.
    paths: Vec<Vec<WildMatch>>,
}

/// The rules that apply to one object.
pub struct Cover<'r>(Vec<&'r Rule>);

impl Rules {
    /// `now` is a timestamp in UTC.
    pub fn new(entries: &[DriftIgnore], now: &str) -> Result<Self, Box<Diagnostic>> {
        let parse = |path: &String| {
            let detail = format!("{path:?} in [[drift.ignore]] is not a path such as `rule[0].port` or `tags.Name`.");
            steps(path).ok_or_else(|| Box::new(Diagnostic::error(Code::InvalidTfwaveToml, detail)))
        };
        let rule = |entry: &DriftIgnore| {
            let addresses = ["", "[*]", ".*"].map(|tail| WildMatch::new(&format!("{}{tail}", entry.address)));
            let paths = entry.paths.iter().map(parse).collect::<Result<_, Box<_>>>()?;
            let is_expired = entry.until.as_deref().is_some_and(|last_day| last_day < super::day(now));
            Ok(Arc::new(Rule { entry: entry.clone(), is_expired, addresses, paths }))
        };
        entries.iter().map(rule).collect::<Result<_, _>>().map(Self)
    }

    /// Those that are for the roots in `folder`.
    pub fn in_folder(&self, folder: &Path) -> Self {
        let applies = |rule: &&Arc<Rule>| rule.entry.root.as_ref().is_none_or(|pattern| pattern.matches(folder));
        Self(self.0.iter().filter(applies).cloned().collect())
    }

    pub fn cover(&self, address: &str) -> Cover<'_> {
        Cover(self.0.iter().map(Arc::as_ref).filter(|rule| !rule.is_expired && rule.covers(address)).collect())
    }

    /// One for each expired rule that covers one of `findings`.
    pub fn expiry_warnings(&self, findings: &[Finding]) -> Vec<Diagnostic> {
        let warning = |rule: &Arc<Rule>| {
            let DriftIgnore { address, reason, until, .. } = &rule.entry;
            let until = until.as_ref().filter(|_| rule.is_expired)?;
            findings.iter().find(|finding| rule.covers(&finding.address))?;
            let reason = reason.as_ref().map(|reason| format!(" Its reason was: {reason}")).unwrap_or_default();
            let detail =
                format!("The rule for {address} lasted until {until}, so its drift is reported again.{reason}");
            Some(Diagnostic::warning(Code::IgnoreRuleHasExpired, detail))
        };
        self.0.iter().filter_map(warning).collect()
    }

    /// The texts that tell these rules from others which would hide something else.
    pub fn identities(&self) -> impl Iterator<Item = Vec<String>> {
        self.0.iter().filter(|rule| !rule.is_expired).map(|rule| {
            let DriftIgnore { address, paths, root, .. } = &rule.entry;
            let root = root.iter().map(|pattern| format!("root {}", pattern.text));
            [address].into_iter().chain(paths).cloned().chain(root).collect()
        })
    }
}

impl Rule {
    fn covers(&self, address: &str) -> bool {
        // A module's instance holds objects too, so each way to cut the address after a key is tried.
        let mut enclosing = address.match_indices("].").map(|(at, _)| &address[..=at]).chain([address]);
        enclosing.any(|part| self.addresses.iter().any(|pattern| pattern.matches(part)))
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
