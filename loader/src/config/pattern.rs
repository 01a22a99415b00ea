//! Patterns for folders, matched one name at a time so that a walk can pass over what cannot match.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use regex::Regex;

#[derive(Clone)]
enum Segment {
    Literal(OsString),
    /// `*`, or `{name}`.
    Any(Option<String>),
    Mixed(Regex),
    /// `**`.
    Descend,
}

/// An absolute pattern.
#[derive(Clone)]
pub(crate) struct Pattern(Vec<Segment>);

/// The text that each `{name}` stood for.
pub(crate) type Captures = Vec<(String, String)>;

impl Pattern {
    /// `text` starts at `base`.
    pub fn new(base: &Path, text: &str) -> Result<Self, String> {
        let start = if text.starts_with('/') { Path::new("/") } else { base };
        let mut segments: Vec<_> = start.iter().map(|name| Segment::Literal(name.to_owned())).collect();
        for name in text.split('/').filter(|name| !matches!(*name, "" | ".")) {
            match name {
                ".." => drop(segments.pop()),
                "**" => segments.push(Segment::Descend),
                "*" => segments.push(Segment::Any(None)),
                _ if !name.contains(['*', '?', '[', '{']) => segments.push(Segment::Literal(name.into())),
                _ => segments.push(match placeholder(name) {
                    Some((capture, "")) => Segment::Any(Some(capture.to_owned())),
                    _ => Segment::Mixed(translate(name).ok_or_else(|| format!("{name:?} is not a valid pattern"))?),
                }),
            }
        }
        Ok(Self(segments))
    }

    /// The folder that holds all that it can match.
    pub fn fixed_part(&self) -> PathBuf {
        self.0
            .iter()
            .map_while(|segment| if let Segment::Literal(name) = segment { Some(name) } else { None })
            .collect()
    }

    pub fn captures(&self, wanted: &str) -> bool {
        self.0.iter().any(|segment| match segment {
            Segment::Any(name) => name.as_deref() == Some(wanted),
            Segment::Mixed(regex) => regex.capture_names().any(|name| name == Some(wanted)),
            Segment::Literal(_) | Segment::Descend => false,
        })
    }
}

/// A pattern for the folders of roots, as `match` has.
#[derive(Clone)]
pub struct FolderPattern {
    /// As it was written.
    pub text: String,
    pattern: Pattern,
}

impl FolderPattern {
    /// `text` starts at `base`.
    pub fn new(base: &Path, text: &str) -> Result<Self, String> {
        Ok(Self { text: text.to_owned(), pattern: Pattern::new(base, text)? })
    }

    /// `folder` must be absolute.
    pub fn matches(&self, folder: &Path) -> bool {
        Progress::at([&self.pattern], &folder.clean()).matches().next().is_some()
    }
}

/// A pattern for a workspace's name.
pub(crate) struct NamePattern(Regex);

impl NamePattern {
    /// `None` for a plain name, and for a text that is no valid pattern, and so no valid name either.
    pub fn new(text: &str) -> Option<Self> {
        text.contains(['*', '?', '[', '{']).then(|| translate(text).map(Self))?
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

/// The name in a leading `{name}`, and what follows it.
pub(super) fn placeholder(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('{')?;
    let (name, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    Some((name, rest.strip_prefix('}')?)).filter(|_| name.starts_with(|c: char| c.is_ascii_alphabetic()))
}

fn translate(mut glob: &str) -> Option<Regex> {
    let mut regex = String::from("(?s)^");
    while let Some(first) = glob.chars().next() {
        let after = &glob[first.len_utf8()..];
        let (part, rest) = match (first, placeholder(glob)) {
            (_, Some((name, rest))) => (format!("(?P<{name}>.+)"), rest),
            ('*', _) => (".*".to_owned(), after),
            ('?', _) => (".".to_owned(), after),
            ('{', _) => {
                let (choices, rest) = after.split_once('}')?;
                (format!("(?:{})", choices.split(',').map(regex::escape).collect::<Vec<_>>().join("|")), rest)
            }
            ('[', _) => {
                let (class, rest) = after.split_once(']')?;
                (class.strip_prefix('!').map_or_else(|| format!("[{class}]"), |class| format!("[^{class}]")), rest)
            }
            _ => (regex::escape(&glob[..first.len_utf8()]), after),
        };
        regex.push_str(&part);
        glob = rest;
    }
    Regex::new(&(regex + "$")).ok()
}

/// How far each of some patterns has matched the path of one folder.
#[derive(Clone, Default)]
pub(crate) struct Progress<'p>(Vec<Attempt<'p>>);

#[derive(Clone)]
struct Attempt<'p> {
    pattern: usize,
    rest: &'p [Segment],
    captures: Captures,
}

impl<'p> Progress<'p> {
    pub fn at(patterns: impl IntoIterator<Item = &'p Pattern>, folder: &Path) -> Self {
        let mut start = Self::default();
        for (pattern, segments) in patterns.into_iter().enumerate() {
            start.add(Attempt { pattern, rest: &segments.0, captures: Vec::new() });
        }
        folder.iter().fold(start, |progress, name| progress.enter(name))
    }

    pub fn enter(&self, name: &OsStr) -> Self {
        let mut next = Self::default();
        for Attempt { pattern, rest, captures } in &self.0 {
            let Some((segment, after)) = rest.split_first() else { continue };
            let text = name.to_string_lossy();
            let (rest, found) = match segment {
                Segment::Literal(literal) if literal != name => continue,
                Segment::Literal(_) | Segment::Any(None) => (after, Vec::new()),
                Segment::Any(Some(capture)) => (after, vec![(capture.clone(), text.into_owned())]),
                Segment::Descend => (*rest, Vec::new()),
                Segment::Mixed(regex) => {
                    let Some(groups) = regex.captures(&text) else { continue };
                    (after, regex.capture_names().flatten().map(|name| (name.into(), groups[name].into())).collect())
                }
            };
            next.add(Attempt { pattern: *pattern, rest, captures: captures.iter().cloned().chain(found).collect() });
        }
        next
    }

    fn add(&mut self, mut attempt: Attempt<'p>) {
        while !self.0.iter().any(|other| (other.pattern, other.rest.len()) == (attempt.pattern, attempt.rest.len())) {
            let [Segment::Descend, after @ ..] = attempt.rest else { return self.0.push(attempt) };
            self.0.push(attempt.clone());
            attempt.rest = after;
        }
    }

    /// The patterns that match the folder itself, in order.
    pub fn matches(&self) -> impl Iterator<Item = (usize, &Captures)> {
        self.0.iter().filter(|attempt| attempt.rest.is_empty()).map(|attempt| (attempt.pattern, &attempt.captures))
    }

    pub fn is_hopeless(&self) -> bool {
        self.0.is_empty()
    }

    fn next_segments(&self) -> impl Iterator<Item = &'p Segment> {
        self.0.iter().filter_map(|attempt| attempt.rest.first())
    }

    /// The names that patterns spell out next.
    pub fn literals(&self) -> impl Iterator<Item = &'p OsStr> {
        self.next_segments()
            .filter_map(|segment| if let Segment::Literal(name) = segment { Some(&**name) } else { None })
    }

    /// Whether only a listing can say where to go next.
    pub fn has_wildcard(&self) -> bool {
        self.next_segments().any(|segment| !matches!(segment, Segment::Literal(_)))
    }

    /// Whether `**` is in play, so that following a link might never end.
    pub fn is_unbounded(&self) -> bool {
        self.next_segments().any(|segment| matches!(segment, Segment::Descend))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_names_and_capture() {
        for (pattern, path, expected) in [
            ("a/*/{name}/c", "/r/a/b/x/c", Some("x")),
            ("a/*", "/r/a/b/c", None),
            ("**/examples/**", "/r/examples", Some("")),
            ("**/{name}/b/**", "/r/x/y/b/c/d", Some("y")),
            ("env-{name}.{zone}", "/r/env-a.b", Some("ab")),
            ("{dev,prod}/v[!a-c]?", "/r/prod/v12", Some("")),
            ("{dev,prod}", "/r/production", None),
            ("../s/./a/", "/s/a", Some("")),
            (".", "/r", Some("")),
        ] {
            let patterns = [Pattern::new(Path::new("/r"), pattern).unwrap()];
            let progress = Progress::at(&patterns, Path::new(path));
            let captured =
                progress.matches().next().map(|(_, all)| all.iter().map(|(_, text)| &**text).collect::<String>());
            assert_eq!(captured.as_deref(), expected, "{pattern} on {path}");
        }
    }
}
