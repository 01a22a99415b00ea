//! A pattern of a `CODEOWNERS` file.

use wildmatch::WildMatch;

enum Segment {
    Literal(String),
    Wild(WildMatch),
    /// `**`: any number of folders.
    Descend,
}

/// Like one of `.gitignore`, except that `folder/*` does not reach into subfolders.
pub(super) struct Pattern {
    segments: Vec<Segment>,
    matches_file: bool,
    /// Whether it covers the files below a folder that it matches.
    matches_folder: bool,
}

impl Pattern {
    /// `None` for the syntax of `.gitignore` that GitHub does not support.
    pub fn new(text: &str) -> Option<Self> {
        if text.starts_with('!') || text.contains(['[', ']']) {
            return None;
        }
        let is_anchored = text.trim_end_matches('/').contains('/');
        let mut names: Vec<_> = text.split('/').filter(|name| !name.is_empty()).collect();
        let matches_folder = text.ends_with('/') || *names.last()? != "*" || !is_anchored;
        if *names.last()? == "**" {
            names.push("*");
        }
        if !is_anchored {
            names.insert(0, "**");
        }
        let segment = |name: &str| match name {
            "**" => Segment::Descend,
            _ if name.contains(['*', '?']) => Segment::Wild(WildMatch::new(name)),
            _ => Segment::Literal(name.to_owned()),
        };
        Some(Self {
            segments: names.into_iter().map(segment).collect(),
            matches_file: !text.ends_with('/'),
            matches_folder,
        })
    }

    /// The names that a path must have in order to match.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.segments
            .iter()
            .filter_map(|segment| if let Segment::Literal(name) = segment { Some(&**name) } else { None })
    }

    /// `path` is the names from the top of the repository down to a file.
    pub fn matches(&self, path: &[&str]) -> bool {
        // Whether the segments so far match the first so many names.
        let mut reached = vec![false; path.len() + 1];
        reached[0] = true;
        for segment in &self.segments {
            let fits = |name: &str| match segment {
                Segment::Literal(literal) => literal == name,
                Segment::Wild(pattern) => pattern.matches(name),
                Segment::Descend => true,
            };
            if let Segment::Descend = segment {
                for length in 1..reached.len() {
                    reached[length] |= reached[length - 1];
                }
            } else {
                for length in (0..reached.len()).rev() {
                    reached[length] = length > 0 && reached[length - 1] && fits(path[length - 1]);
                }
            }
        }
        self.matches_file && reached[path.len()] || self.matches_folder && reached[..path.len()].contains(&true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_follow_githubs_rules() {
        let paths = ["a/main.tf", "a/b/main.tf", "c/a/main.tf", "main.tf"];
        for (pattern, expected) in [
            ("*", "yyyy"),
            ("*.tf", "yyyy"),
            ("/*.tf", "nnny"),
            ("/*", "nnny"),
            ("a", "yyyn"),
            ("a/", "yyyn"),
            ("/a", "yynn"),
            ("/a/", "yynn"),
            ("a/*", "ynnn"),
            ("a/*/", "nynn"),
            ("a/**", "yynn"),
            ("a/b", "nynn"),
            ("**/a", "yyyn"),
            ("/a/**/main.tf", "yynn"),
            ("/?/a/", "nnyn"),
            ("main.tf/", "nnnn"),
            ("A/", "nnnn"),
        ] {
            let matches = |path: &str| Pattern::new(pattern).unwrap().matches(&Vec::from_iter(path.split('/')));
            assert_eq!(
                String::from_iter(paths.map(|path| if matches(path) { 'y' } else { 'n' })),
                expected,
                "{pattern}"
            );
        }
        assert!(["!a", "[ab]/", "/"].into_iter().all(|pattern| Pattern::new(pattern).is_none()));
    }
}
