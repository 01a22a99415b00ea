//! Lines of text, their colours, and the escaping that keeps users' text from acting on a terminal.

use std::fmt::{self, Display, Write as _};
use std::io::{self, BufWriter, Write};

use anstyle::AnsiColor;
use textwrap::core::display_width;
use tfwave_run::wording::some_of;

/// Prose is wrapped to a fixed width, so that a log reads the same wherever it was made.
pub const WIDTH: usize = 100;

/// The column at which the text of a labelled field starts.
const FIELD_INDENT: usize = 14;

#[derive(Clone, Copy)]
pub struct Style {
    pub color: bool,
    /// Nothing is left out of tables and lists.
    pub verbose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
    Notice,
}

/// Text that is to be shown in an ink, if the page has colour.
pub struct Painted<T>(pub Ink, pub T);

pub struct Page<'p> {
    out: BufWriter<&'p mut dyn Write>,
    pub style: Style,
    is_empty: bool,
    wants_gap: bool,
    is_abridged: bool,
}

impl<'p> Page<'p> {
    pub fn print(
        out: &'p mut dyn Write,
        style: Style,
        fill: impl FnOnce(&mut Page<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let out = BufWriter::with_capacity(64 << 10, out);
        let mut page = Self { out, style, is_empty: true, wants_gap: false, is_abridged: false };
        fill(&mut page)?;
        page.out.flush()
    }

    /// Writes one line as it is. Any user's text in it must have gone through [`Plain`] or [`Self::paint`].
    pub fn line(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> {
        if std::mem::take(&mut self.wants_gap) {
            self.out.write_all(b"\n")?;
        }
        self.is_empty = false;
        self.out.write_fmt(text)?;
        self.out.write_all(b"\n")
    }

    /// Sets the next line apart from those above it.
    pub fn paragraph(&mut self) {
        self.wants_gap = !self.is_empty;
    }

    pub fn heading(&mut self, title: &str) -> io::Result<()> {
        let rule = "─".repeat(WIDTH.saturating_sub(display_width(title) + 4).max(2));
        let (start, end) = (self.paint(Ink::Faint, "──"), self.paint(Ink::Faint, &rule));
        self.paragraph();
        self.line(format_args!("{start} {} {end}", self.paint(Ink::Strong, title)))?;
        self.paragraph();
        Ok(())
    }

    /// Wrapped text, whose own line breaks are kept.
    pub fn prose(&mut self, text: &str) -> io::Result<()> {
        self.indented_prose(2, text)
    }

    pub fn indented_prose(&mut self, indent: usize, text: &str) -> io::Result<()> {
        let mut lines = wrap(text, WIDTH - indent).into_iter().map(|line| format!("{:indent$}{line}", ""));
        lines.try_for_each(|line| self.line(format_args!("{}", line.trim_end())))
    }

    /// Wrapped text beside a label.
    pub fn field(&mut self, label: &str, text: &str) -> io::Result<()> {
        self.field_lines(label, wrap(text, WIDTH - FIELD_INDENT))
    }

    /// Lines that are already escaped, with a label beside the first.
    pub fn field_lines(&mut self, mut label: &str, lines: Vec<String>) -> io::Result<()> {
        for line in lines {
            let padded = format!("  {:1$}", std::mem::take(&mut label), FIELD_INDENT - 2);
            self.line(format_args!("{}{line}", self.paint(Ink::Faint, &padded)))?;
        }
        Ok(())
    }

    /// Escapes `text`, and colours it if the page has colour.
    pub fn paint<'t>(&self, ink: Ink, text: &'t str) -> impl Display + use<'t> {
        let style = match ink {
            _ if !self.style.color => anstyle::Style::new(),
            Ink::Plain => anstyle::Style::new(),
            Ink::Strong => anstyle::Style::new().bold(),
            Ink::Faint => anstyle::Style::new().dimmed(),
            Ink::Good => AnsiColor::Green.on_default(),
            Ink::Warning => AnsiColor::Yellow.on_default(),
            Ink::Bad => AnsiColor::Red.on_default(),
            Ink::Notice => AnsiColor::Cyan.on_default(),
        };
        fmt::from_fn(
            move |f| if style.is_plain() { Plain(text).fmt(f) } else { write!(f, "{style}{}{style:#}", Plain(text)) },
        )
    }

    /// How many of `count` items to show, where `usual` is as many as a reader wants.
    pub fn room_for(&mut self, count: usize, usual: usize) -> usize {
        // Saying that one item is left out takes as much room as the item.
        if self.style.verbose || count <= usual + 1 {
            return count;
        }
        self.is_abridged = true;
        usual
    }

    /// Records that something was left out which `--verbose` shows.
    pub fn note_abridged(&mut self) {
        self.is_abridged = true;
    }

    pub fn is_abridged(&self) -> bool {
        self.is_abridged
    }

    /// Names with commas between them, cut short after `usual`.
    pub fn list(&mut self, names: impl ExactSizeIterator<Item = impl AsRef<str>>, usual: usize) -> String {
        let shown = self.room_for(names.len(), usual);
        some_of(names.map(|name| fmt::from_fn(move |f| Plain(name.as_ref()).fmt(f))), shown)
    }
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let wrap_line = |line| -> Vec<String> {
        textwrap::wrap(&Plain(line).to_string(), &options).into_iter().map(Into::into).collect()
    };
    text.lines().flat_map(wrap_line).collect()
}

/// `text` as [`Plain`] writes it, cut after about `longest` bytes.
pub fn shortened(text: &str, longest: usize) -> String {
    let mut line = Plain(text).to_string();
    if line.len() > longest {
        line.truncate(line.floor_char_boundary(longest));
        line.push('…');
    }
    line
}

/// Text with each character that a terminal would act on, or that reorders a line, written as an escape.
pub struct Plain<'a>(pub &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return f.write_str(self.0);
        }
        self.0.chars().try_for_each(|c| match c {
            '\n' => f.write_str("\\n"),
            '\r' => f.write_str("\\r"),
            '\t' => f.write_str("\\t"),
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}
