//! What editors, shells and merges do to text, named so that a syntax error can give its likely cause.

use crate::diagnostic::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mishap {
    pub code: Code,
    /// One or two sentences, which quote nothing of the text.
    pub advice: &'static str,
}

impl Mishap {
    /// What explains that `text` cannot be parsed at the byte `at`.
    #[cold]
    pub fn find(text: &str, at: usize) -> Option<Self> {
        let has_line = |marker| text.lines().any(|line| line.starts_with(marker));
        let (code, advice) = match text[text.floor_char_boundary(at)..].chars().next() {
            _ if text.chars().take(4).any(|c| c == '\0') => {
                (Code::NulCharacter, "It may be saved as UTF-16. Save it as UTF-8.")
            }
            _ if has_line("<<<<<<<") || has_line(">>>>>>>") => (
                Code::MergeConflictMarker,
                "A merge has left conflict markers in it. Resolve the conflict and remove them.",
            ),
            Some('\u{feff}') if at == 0 => (
                Code::ByteOrderMark,
                "It starts with a byte order mark, which Terraform refuses too. Save it as UTF-8 without one.",
            ),
            Some('“' | '”' | '„' | '‘' | '’') => {
                (Code::CurlyQuote, "Replace this typographic quote with a straight one (\").")
            }
            Some('\u{a0}' | '\u{2000}'..='\u{200d}' | '\u{202f}' | '\u{2060}' | '\u{3000}' | '\u{feff}') => {
                (Code::InvisibleCharacter, "This is not an ordinary space. Delete it, or type a space in its place.")
            }
            _ if text.trim().is_empty() => (Code::EmptyText, "It is empty."),
            _ => return None,
        };
        Some(Self { code, advice })
    }

    /// `sentence`, followed by the advice for the mishap at `at` if there is one.
    pub fn explain(sentence: String, text: &str, at: usize) -> String {
        Self::find(text, at).into_iter().fold(sentence, |sentence, mishap| format!("{sentence} {}", mishap.advice))
    }
}
