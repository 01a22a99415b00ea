//! Versions and version constraints, as Terraform reads them.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use crate::Error;

/// A version such as `1.2.3-beta.1+build`. Missing numbers are zero, and build metadata does not affect order.
#[derive(Clone, Debug)]
pub struct Version {
    /// As many as were written.
    numbers: Vec<u64>,
    prerelease: String,
    build: String,
}

impl Version {
    pub(crate) fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    fn number(&self, index: usize) -> u64 {
        self.numbers.get(index).copied().unwrap_or(0)
    }

    fn significant_numbers(&self) -> &[u64] {
        &self.numbers[..self.numbers.iter().rposition(|&number| number != 0).map_or(0, |last| last + 1)]
    }

    /// Numeric identifiers sort by value, and before the others.
    fn identifiers(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease.split('.').map(|identifier| identifier.parse().map_err(|_| identifier))
    }
}

impl FromStr for Version {
    type Err = Error;

    /// Accepts a leading `v`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::new(format!("{text:?} is not a version, such as 1.2.3."));
        let is_label = |label: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-~".contains(&byte);
            label.split('.').all(|part| !part.is_empty() && part.bytes().all(is_allowed))
        };
        let rest = text.strip_prefix('v').unwrap_or(text);
        let (rest, build) = rest.split_once('+').map_or((rest, None), |(rest, build)| (rest, Some(build)));
        let (numbers, suffix) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let prerelease = (!suffix.is_empty()).then(|| suffix.strip_prefix('-').unwrap_or(suffix));
        if !prerelease.into_iter().chain(build).all(is_label) {
            return Err(invalid());
        }
        Ok(Self {
            numbers: numbers.split('.').map(str::parse).collect::<Result<_, _>>().map_err(|_| invalid())?,
            prerelease: prerelease.unwrap_or_default().to_owned(),
            build: build.unwrap_or_default().to_owned(),
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.number(0))?;
        (1..self.numbers.len().max(3)).try_for_each(|index| write!(f, ".{}", self.number(index)))?;
        [('-', &self.prerelease), ('+', &self.build)]
            .into_iter()
            .filter(|(_, label)| !label.is_empty())
            .try_for_each(|(sign, label)| write!(f, "{sign}{label}"))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.significant_numbers().cmp(other.significant_numbers()))
            .then(other.is_prerelease().cmp(&self.is_prerelease()))
            .then_with(|| self.identifiers().cmp(other.identifiers()))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl Hash for Version {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.significant_numbers().hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    /// `~>`: at least the bound, with its first `fixed` numbers unchanged.
    Compatible {
        fixed: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Constraint {
    operator: Operator,
    bound: Version,
    text: String,
}

impl Constraint {
    fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let (sign, bound) = text.split_at(text.find(|c| !"<>=!~".contains(c)).unwrap_or(text.len()));
        let invalid =
            || Error::new(format!("{text:?} is not a version constraint, such as \">= 1.2\" or \"~> 1.2.0\"."));
        let bound: Version = bound.trim_start().parse().map_err(|_| invalid())?;
        let operator = match sign {
            "" | "=" => Operator::Equal,
            "!=" => Operator::NotEqual,
            ">" => Operator::Greater,
            ">=" => Operator::GreaterOrEqual,
            "<" => Operator::Less,
            "<=" => Operator::LessOrEqual,
            "~>" => Operator::Compatible { fixed: bound.numbers.len() - 1 },
            _ => return Err(invalid()),
        };
        Ok(Self { operator, bound, text: text.to_owned() })
    }

    /// Its rank among constraints with an equal bound, and its text.
    fn canonical(&self) -> (u8, String) {
        let bound = &self.bound;
        match self.operator {
            Operator::Greater => (0, format!("> {bound}")),
            Operator::GreaterOrEqual => (1, format!(">= {bound}")),
            Operator::Equal => (2, bound.to_string()),
            Operator::Compatible { fixed: 2.. } => (3, format!("~> {bound}")),
            Operator::Compatible { .. } => (4, format!("~> {}.{}", bound.number(0), bound.number(1))),
            Operator::LessOrEqual => (5, format!("<= {bound}")),
            Operator::Less => (6, format!("< {bound}")),
            Operator::NotEqual => (7, format!("!= {bound}")),
        }
    }

    fn holds_for(&self, version: &Version) -> bool {
        let bound = &self.bound;
        match self.operator {
            Operator::Equal => version == bound,
            Operator::NotEqual => version != bound,
            Operator::Greater => version > bound,
            Operator::GreaterOrEqual => version >= bound,
            Operator::Less => version < bound,
            Operator::LessOrEqual => version <= bound,
            Operator::Compatible { fixed } => {
                version >= bound && (0..fixed).all(|index| version.number(index) == bound.number(index))
            }
        }
    }
}

/// Constraints that must all hold. The default has none, and allows every release.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints(Vec<Constraint>);

impl Constraints {
    /// Reads a module call's `version`, or `required_version`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        text.split(',').map(Constraint::parse).collect::<Result<_, _>>().map(Self)
    }

    /// Reads a provider's `version`, which may be blank, takes no `v`, and keeps the major number fixed in `~> 1`.
    pub fn parse_for_provider(text: &str) -> Result<Self, Error> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut constraints = Self::parse(text)?;
        for Constraint { operator, bound, text } in &mut constraints.0 {
            if bound.numbers.len() > 3 || text.trim_start_matches(|c| "<>=!~ ".contains(c)).starts_with('v') {
                return Err(Error::new(format!(
                    "In {text:?}, a provider's version has up to three numbers and no \"v\"."
                )));
            }
            if let Operator::Compatible { fixed } = operator {
                *fixed = (*fixed).max(1);
            }
        }
        Ok(constraints)
    }

    /// Adds the constraints of `other`.
    pub fn merge(&mut self, other: Self) {
        for constraint in other.0 {
            if !self.0.contains(&constraint) {
                self.0.push(constraint);
            }
        }
    }

    /// A provider's constraints as Terraform prints them: in full, sorted by version, and without repeats.
    pub fn canonical(&self) -> String {
        let mut spelled: Vec<_> = self.0.iter().map(|constraint| (&constraint.bound, constraint.canonical())).collect();
        spelled.sort_unstable();
        spelled.dedup();
        spelled.into_iter().map(|(_, (_, text))| text).collect::<Vec<_>>().join(", ")
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A prerelease is allowed only where a constraint names it exactly.
    pub fn allows(&self, version: &Version) -> bool {
        self.0.iter().all(|constraint| constraint.holds_for(version)) && (!version.is_prerelease() || self.is_exact())
    }

    /// Whether at most one version is allowed, so that a later release cannot change the choice.
    pub fn is_exact(&self) -> bool {
        self.0.iter().any(|constraint| constraint.operator == Operator::Equal)
    }

    /// Whether the constraints, as a `required_version`, allow the release `version`.
    pub fn allows_release(&self, version: &str) -> bool {
        version.parse().is_ok_and(|version| self.allows(&version))
    }

    /// The oldest version 1.x that the constraints allow, whether or not it has been released.
    pub fn oldest_of_first_major(&self) -> Option<Version> {
        let release = |numbers: [u64; 3]| Version { numbers: numbers.into(), prerelease: "".into(), build: "".into() };
        // The oldest is the first of all, or else lies at a bound or just past one.
        let near_bounds = self.0.iter().flat_map(|Constraint { bound, .. }| {
            let [major, minor, patch] = [0, 1, 2].map(|index| bound.number(index));
            let prerelease = bound.is_prerelease().then(|| bound.clone());
            [patch, patch.saturating_add(1)].map(|patch| release([major, minor, patch])).into_iter().chain(prerelease)
        });
        near_bounds.chain([release([1, 0, 0])]).filter(|version| version.number(0) == 1 && self.allows(version)).min()
    }

    /// The candidate with the newest version that is allowed.
    pub fn newest<T>(&self, candidates: impl IntoIterator<Item = T>, version_of: impl Fn(&T) -> &Version) -> Option<T> {
        candidates
            .into_iter()
            .filter(|candidate| self.allows(version_of(candidate)))
            .max_by(|a, b| version_of(a).cmp(version_of(b)))
    }
}

impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("any version");
        }
        f.write_str(&self.0.iter().map(|constraint| constraint.text.as_str()).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn provider_constraints_print_as_terraform_prints_them() {
        for (given, printed) in [
            ("<7, >= 5, ~> 6.0, != 6.1.0, >= 5.0.0, ~> 6.46.0", ">= 5.0.0, ~> 6.0, != 6.1.0, ~> 6.46.0, < 7.0.0"),
            ("= 3.9.0", "3.9.0"),
            ("~> 3", "~> 3.0"),
            ("", ""),
        ] {
            assert_eq!(Constraints::parse_for_provider(given).unwrap().canonical(), printed);
        }
    }

    #[test]
    fn versions_sort_as_semantic_versioning_says() {
        let ascending =
            ["0.9", "1.0.0-2", "1.0.0-10", "1.0.0-alpha", "1.0.0-alpha.1", "1.0.0rc1", "v1", "1.0.1", "1.10"];
        assert!(ascending.map(version).is_sorted_by(|a, b| a < b));
        assert_eq!(version("1.2+a"), version("1.2.0+b"));
        assert_eq!(version("v1.2-rc.1+a").to_string(), "1.2.0-rc.1+a");
    }

    #[test]
    fn the_oldest_allowed_version_is_the_one_that_a_search_finds() {
        let all = || (0..5).flat_map(|minor| (0..5).map(move |patch| version(&format!("1.{minor}.{patch}"))));
        let bounds = ["0.15", "1", "1.0.1", "1.2", "1.2.0", "1.2.1", "1.3.0-rc1", "2"];
        let singles = ["!=", ">", ">=", "<", "<=", "~>"].map(|sign| bounds.map(|bound| format!("{sign} {bound}")));
        let singles = singles.as_flattened();
        for text in singles.iter().flat_map(|first| singles.iter().map(move |second| format!("{first}, {second}"))) {
            let constraints = Constraints::parse(&text).unwrap();
            assert_eq!(constraints.oldest_of_first_major(), all().find(|it| constraints.allows(it)), "{text}");
        }
    }

    #[test]
    fn malformed_text_is_refused() {
        for text in ["", "latest", "1.", "1..2", "1.x", "1.2.*", "1.0-", "=> 1", ">= 1 < 2", ">= 1,", "^1.2", "1 || 2"]
        {
            assert!(Constraints::parse(text).is_err(), "{text}");
        }
        for text in ["v1.2.3", ">= v1", "1.2.3.4"] {
            assert!(Constraints::parse(text).is_ok() && Constraints::parse_for_provider(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_newest_allowed_version_is_chosen() {
        let offered = ["1.2.0", "1.2.9", "1.3.0", "2.0.0", "2.1.0-beta"].map(version);
        let choose = |constraints: Constraints| constraints.newest(&offered, |version| version).map(Version::to_string);
        for (text, expected) in [
            ("~> 1.2.0", Some("1.2.9")),
            ("~>1.2", Some("1.3.0")),
            ("~> 1", Some("2.0.0")),
            ("1.2", Some("1.2.0")),
            (">= 1.2, != 1.3.0, < 2", Some("1.2.9")),
            (">= 2.1.0-beta", None),
            ("= 2.1.0-beta", Some("2.1.0-beta")),
        ] {
            assert_eq!(choose(Constraints::parse(text).unwrap()).as_deref(), expected, "{text}");
        }
        assert_eq!(choose(Constraints::parse_for_provider("~> 1").unwrap()).as_deref(), Some("1.3.0"));
        assert_eq!(choose(Constraints::default()).as_deref(), Some("2.0.0"));
    }
}
