//! Splitting YAML into tokens, with indentation made explicit.

use std::borrow::Cow;

use super::cursor::{Cursor, at_gap, is_blank};
use super::error;
use crate::diagnostic::EvalError;
use crate::limits::{Limit, Limits};

/// The longest key that needs no `?` before it.
const MAX_KEY_LENGTH: usize = 1024;
/// Each tag is looked for among them all.
const MAX_HANDLES: usize = 256;
pub(super) const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Plain,
    Quoted,
    Block,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Directive,
    DocumentStart,
    DocumentEnd,
    BlockSequence,
    BlockMapping,
    BlockEnd,
    FlowSequence,
    FlowSequenceEnd,
    FlowMapping,
    FlowMappingEnd,
    Dash,
    Comma,
    Key,
    Colon,
    Alias,
    Anchor,
    Tag,
    Scalar(Style),
    End,
}

pub(super) struct Token<'t> {
    pub kind: Kind,
    /// The name of an alias or anchor, a tag in full, or a scalar's content.
    pub text: Cow<'t, str>,
    pub line: usize,
}

/// The tokens of `text`. The last is [`Kind::End`].
pub(super) fn scan<'t>(text: &'t str, limits: &Limits) -> Result<Vec<Token<'t>>, EvalError> {
    let allowed = |c| matches!(c, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..);
    if let Some(at) = text.find(|c| !allowed(c)) {
        return Err(error(text[..at].matches('\n').count() + 1, "there is a control character"));
    }
    let mut scanner = Scanner {
        at: Cursor { rest: text.strip_prefix('\u{feff}').unwrap_or(text), line: 1, column: 0 },
        tokens: Vec::new(),
        blocks: Vec::new(),
        candidate: None,
        outer_candidates: Vec::new(),
        key_allowed: true,
        handles: vec![("!!", STANDARD_TAGS)],
    };
    while let Some(next) = scanner.skip_to_token() {
        scanner.token(next)?;
        limits.check(Limit::Nesting, scanner.outer_candidates.len())?;
        limits.check_items(scanner.tokens.len() / 2)?;
    }
    scanner.end_document()?;
    scanner.push(Kind::End);
    Ok(scanner.tokens)
}

/// A place where a key starts, if a colon turns out to follow.
#[derive(Clone, Copy)]
struct Candidate<'t> {
    at: Cursor<'t>,
    token: usize,
    /// It lines up with the keys before it, so it can be nothing else.
    required: bool,
}

struct Scanner<'t> {
    at: Cursor<'t>,
    tokens: Vec<Token<'t>>,
    /// The column of each open block collection.
    blocks: Vec<usize>,
    candidate: Option<Candidate<'t>>,
    /// The candidate outside each open flow collection.
    outer_candidates: Vec<Option<Candidate<'t>>>,
    key_allowed: bool,
    /// Each tag handle and its prefix.
    handles: Vec<(&'t str, &'t str)>,
}

impl<'t> Scanner<'t> {
    fn in_flow(&self) -> bool {
        !self.outer_candidates.is_empty()
    }

    fn push(&mut self, kind: Kind) {
        self.tokens.push(Token { kind, text: "".into(), line: self.at.line });
    }

    fn skip_to_token(&mut self) -> Option<char> {
        loop {
            let tabs_allowed = self.in_flow() || !self.key_allowed;
            self.at.take_while(|c| c == ' ' || (c == '\t' && tabs_allowed));
            self.at.skip_comment();
            if self.at.line_break().is_none() {
                return self.at.peek();
            }
            self.key_allowed |= !self.in_flow();
        }
    }

    fn token(&mut self, first: char) -> Result<(), EvalError> {
        self.close_blocks(self.at.column + 1);
        let in_flow = self.in_flow();
        let alone = at_gap(&self.at.rest[first.len_utf8()..]);
        match first {
            '%' if self.at.column == 0 => self.directive(),
            '-' | '.' if self.at.at_document_marker() => {
                self.end_document()?;
                self.at.take(3);
                self.push(if first == '-' { Kind::DocumentStart } else { Kind::DocumentEnd });
                Ok(())
            }
            '[' => self.open_flow(Kind::FlowSequence),
            '{' => self.open_flow(Kind::FlowMapping),
            ']' => self.close_flow(Kind::FlowSequenceEnd),
            '}' => self.close_flow(Kind::FlowMappingEnd),
            ',' => self.indicator(Kind::Comma, true),
            '-' if alone => self.entry(Kind::BlockSequence, Kind::Dash),
            '?' if alone || in_flow => self.entry(Kind::BlockMapping, Kind::Key),
            ':' if alone || in_flow => self.colon(),
            '|' | '>' if !in_flow => {
                self.drop_candidate()?;
                self.key_allowed = true;
                let line = self.at.line;
                let text = self.at.block(self.blocks.last().copied())?.into();
                self.tokens.push(Token { kind: Kind::Scalar(Style::Block), text, line });
                Ok(())
            }
            '\t' => Err(self.at.error("a tab is used to indent")),
            '|' | '>' | '%' | '@' | '`' => Err(self.at.error("a value that starts with this character needs quotes")),
            _ => self.word(first),
        }
    }

    /// A token that may be the start of a key.
    fn word(&mut self, first: char) -> Result<(), EvalError> {
        self.note_candidate()?;
        self.key_allowed = false;
        let line = self.at.line;
        let (kind, text) = match first {
            '*' => (Kind::Alias, self.anchor_name()?.into()),
            '&' => (Kind::Anchor, self.anchor_name()?.into()),
            '!' => (Kind::Tag, self.tag()),
            '"' | '\'' => (Kind::Scalar(Style::Quoted), self.at.quoted(first)?),
            _ => {
                let indent = self.blocks.last().map_or(0, |column| column + 1);
                let in_flow = self.in_flow();
                let text;
                (text, self.key_allowed) = self.at.plain(indent, in_flow)?;
                (Kind::Scalar(Style::Plain), text)
            }
        };
        self.tokens.push(Token { kind, text, line });
        Ok(())
    }

    fn anchor_name(&mut self) -> Result<&'t str, EvalError> {
        self.at.take(1);
        let name = self.at.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let ended = at_gap(self.at.rest) || self.at.rest.starts_with(['?', ':', ',', ']', '}', '%', '@', '`']);
        match ended && !name.is_empty() {
            true => Ok(name),
            false => Err(self.at.error("the name after \"&\" or \"*\" must be letters, digits, \"_\" or \"-\"")),
        }
    }

    fn tag(&mut self) -> Cow<'t, str> {
        let tag = self.at.take_while(|c| !is_blank(c));
        if let Some(verbatim) = tag.strip_prefix("!<").and_then(|rest| rest.strip_suffix('>')) {
            return verbatim.into();
        }
        let (handle, suffix) = tag.split_at(tag[1..].find('!').map_or(1, |second| second + 2));
        let known = self.handles.iter().rfind(|known| known.0 == handle);
        known.map_or(tag.into(), |(_, prefix)| format!("{prefix}{suffix}").into())
    }

    fn directive(&mut self) -> Result<(), EvalError> {
        self.end_document()?;
        let words = self.at.take_while(|_| true).split_whitespace().take_while(|word| !word.starts_with('#'));
        match words.collect::<Vec<_>>()[..] {
            ["%YAML", "1.1"] => {}
            ["%TAG", handle, prefix] if self.handles.len() < MAX_HANDLES => self.handles.push((handle, prefix)),
            _ => return Err(self.at.error("the only directives are %YAML 1.1 and %TAG")),
        }
        self.push(Kind::Directive);
        Ok(())
    }

    fn end_document(&mut self) -> Result<(), EvalError> {
        self.close_blocks(0);
        self.key_allowed = false;
        self.drop_candidate()
    }

    /// A one-character token that no key reaches across.
    fn indicator(&mut self, kind: Kind, key_allowed: bool) -> Result<(), EvalError> {
        self.drop_candidate()?;
        self.key_allowed = key_allowed;
        self.at.take(1);
        self.push(kind);
        Ok(())
    }

    fn open_flow(&mut self, kind: Kind) -> Result<(), EvalError> {
        self.note_candidate()?;
        self.outer_candidates.push(self.candidate.take());
        self.indicator(kind, true)
    }

    fn close_flow(&mut self, kind: Kind) -> Result<(), EvalError> {
        self.indicator(kind, false)?;
        self.candidate = self.outer_candidates.pop().flatten();
        Ok(())
    }

    /// A `-`, `?` or `:` that starts an entry, and may start its `collection`.
    fn entry(&mut self, collection: Kind, kind: Kind) -> Result<(), EvalError> {
        if !self.in_flow() && !self.key_allowed {
            return Err(self.at.error("an entry cannot start here. Check the indentation, or put the value in quotes"));
        }
        self.open_block(collection, self.at, self.tokens.len());
        self.indicator(kind, !self.in_flow())
    }

    fn colon(&mut self) -> Result<(), EvalError> {
        let here = self.at;
        match self.candidate.take_if(|key| key.at.line == here.line && here.column - key.at.column <= MAX_KEY_LENGTH) {
            Some(key) => {
                self.tokens.insert(key.token, Token { kind: Kind::Key, text: "".into(), line: here.line });
                self.open_block(Kind::BlockMapping, key.at, key.token);
                self.indicator(Kind::Colon, false)
            }
            None => self.entry(Kind::BlockMapping, Kind::Colon),
        }
    }

    fn note_candidate(&mut self) -> Result<(), EvalError> {
        if self.key_allowed {
            self.drop_candidate()?;
            let required = !self.in_flow() && self.blocks.last() == Some(&self.at.column);
            self.candidate = Some(Candidate { at: self.at, token: self.tokens.len(), required });
        }
        Ok(())
    }

    fn drop_candidate(&mut self) -> Result<(), EvalError> {
        match self.candidate.take() {
            Some(key) if key.required => Err(key.at.error("a key has no colon after it")),
            _ => Ok(()),
        }
    }

    /// Starts a block collection before the token `before`, if `at` is indented further than the open one.
    fn open_block(&mut self, kind: Kind, at: Cursor<'t>, before: usize) {
        if !self.in_flow() && self.blocks.last().is_none_or(|&column| column < at.column) {
            self.blocks.push(at.column);
            self.tokens.insert(before, Token { kind, text: "".into(), line: at.line });
        }
    }

    /// Ends each block collection that starts at `column` or further right.
    fn close_blocks(&mut self, column: usize) {
        while !self.in_flow() && self.blocks.pop_if(|start| *start >= column).is_some() {
            self.push(Kind::BlockEnd);
        }
    }
}
