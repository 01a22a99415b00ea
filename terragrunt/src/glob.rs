//! The two dialects of wildcards that Terragrunt has.

use regex::Regex;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// In filters, `**` is any text at all.
    Filter,
    /// In the rules on what is copied, `**/` is any number of folders, even none.
    Copy,
}

/// `None` if a bracket or brace is left open.
pub(crate) fn compile(pattern: &str, dialect: Dialect) -> Option<Regex> {
    let mut regex = String::from("(?s)^");
    let mut rest = pattern;
    let mut open_braces = 0;
    while let Some(first) = rest.chars().next() {
        let (meaning, length) = match first {
            '*' if dialect == Dialect::Copy && rest.starts_with("**/") => ("(?:.*/)?".to_owned(), 3),
            '*' if dialect == Dialect::Filter && rest.starts_with("**") => (".*".to_owned(), 2),
            '*' => ("[^/]*".to_owned(), 1),
            '?' => ("[^/]".to_owned(), 1),
            '[' => {
                let class = &rest[..=rest.find(']')?];
                (class.replacen("[!", "[^", 1), class.len())
            }
            '{' => {
                open_braces += 1;
                ("(?:".to_owned(), 1)
            }
            ',' if open_braces > 0 => ("|".to_owned(), 1),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                (")".to_owned(), 1)
            }
            '\\' => {
                let escaped = rest[1..].chars().next()?;
                (regex::escape(&escaped.to_string()), 1 + escaped.len_utf8())
            }
            plain => (regex::escape(&plain.to_string()), plain.len_utf8()),
        };
        regex += &meaning;
        rest = &rest[length..];
    }
    Regex::new(&(regex + "$")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_stars_may_stand_for_no_folder_only_when_copying() {
        let matches = |pattern, dialect, path| compile(pattern, dialect).unwrap().is_match(path);
        assert!(matches("**/.keep", Dialect::Copy, ".keep") && matches("**/.keep", Dialect::Copy, "a/b/.keep"));
        assert!(!matches("**/app", Dialect::Filter, "app") && matches("**/app", Dialect::Filter, "a/b/app"));
        assert!(!matches("prod/*", Dialect::Filter, "prod/a/b") && matches("prod/**", Dialect::Filter, "prod/a/b"));
        assert!(matches("*.{md,t[xy]t}", Dialect::Copy, "é.txt") && !matches("a.b", Dialect::Copy, "axb"));
        assert!(["{a", "[a", "a\\"].iter().all(|pattern| compile(pattern, Dialect::Copy).is_none()));
    }
}
