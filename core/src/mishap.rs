//! What editors, shells and merges do to text, named so that a syntax error can give its likely cause.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mishap {
    pub summary: &'static str,
    /// One or two sentences, which quote nothing of the text.
    pub advice: &'static str,
}

impl Mishap {
    /// What explains that `text` cannot be parsed at the byte `at`.
    #[cold]
    pub fn find(text: &str, at: usize) -> Option<Self> {
        let has_line = |marker| text.lines().any(|line| line.starts_with(marker));
        let (summary, advice) = match text[text.floor_char_boundary(at)..].chars().next() {
            _ if text.chars().take(4).any(|c| c == '\0') => {
                ("NUL character", "It may be saved as UTF-16. Save it as UTF-8.")
            }
            _ if has_line("<<<<<<<") || has_line(">>>>>>>") => (
                "Merge conflict marker",
                "A merge has left conflict markers in it. Resolve the conflict and remove them.",
            ),
            Some('\u{feff}') if at == 0 => (
                "Byte order mark",
                "It starts with a byte order mark, which Terraform refuses too. Save it as UTF-8 without one.",
            ),
            Some('“' | '”' | '„' | '‘' | '’') => {
                ("Curly quote", "Replace this typographic quote with a straight one (\").")
            }
            Some('\u{a0}' | '\u{2000}'..='\u{200d}' | '\u{202f}' | '\u{2060}' | '\u{3000}' | '\u{feff}') => {
                ("Invisible character", "This is not an ordinary space. Delete it, or type a space in its place.")
            }
            _ if text.trim().is_empty() => ("Empty text", "It is empty."),
            _ => return None,
        };
        Some(Self { summary, advice })
    }

    /// `sentence`, followed by the advice for the mishap at `at` if there is one.
    pub fn explain(sentence: String, text: &str, at: usize) -> String {
        Self::find(text, at).into_iter().fold(sentence, |sentence, mishap| format!("{sentence} {}", mishap.advice))
    }
}
