//! Quoted strings, heredocs and template files.
//!
//! A template is read as flat pieces, trimmed, and then nested by its directives. Outside quotes each line is
//! a piece of its own, which is why a `~` strips white space only as far as the next line.

use bumpalo::collections::String;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::Span;
use tfwave_core::scan;

use super::scanner::{END, Parser};
use super::{Expr, For, ForClause, Kind, Parsed, SourceError};

#[derive(Clone, Copy)]
pub(super) enum Piece<'s> {
    Text(&'s str),
    Interpolation(&'s Expr<'s>),
    If(&'s Expr<'s>),
    For(&'s ForClause<'s>),
    /// `else`, `endif` or `endfor`.
    Closer(&'s str),
}

type Pieces<'s> = &'s [(Piece<'s>, Span)];

#[derive(Clone, Copy, PartialEq)]
enum Form<'s> {
    Quoted,
    Heredoc { marker: &'s str },
    Bare,
}

impl<'s> Parser<'s> {
    #[inline]
    pub(super) fn quoted(&mut self) -> Parsed<Expr<'s>> {
        let open = self.at;
        self.at += 1;
        let length = self.quoted_run();
        if self.byte(length) == b'"' {
            let text = &self.rest()[..length];
            self.at += length + 1;
            return Ok(Expr { kind: Kind::String(text), span: self.span_from(open) });
        }
        let pieces = self.pieces(Form::Quoted, open)?;
        self.assemble(pieces, self.span_from(open))
    }

    #[inline]
    fn quoted_run(&self) -> usize {
        scan::length_before(self.rest_bytes(), |block| {
            block.is(b'"') | block.is(b'\\') | block.is_between(b'$', b'%') | block.is(b'\n') | block.is(b'\r')
        })
    }

    pub(super) fn heredoc(&mut self) -> Parsed<Expr<'s>> {
        let open = self.at;
        let is_flush = self.byte(2) == b'-';
        self.at += 2 + usize::from(is_flush);
        let (Some(marker), [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..]) = (self.identifier(), self.rest_bytes())
        else {
            self.at = open;
            return Err(self.unexpected("a heredoc"));
        };
        self.at = self.source.text.len() - rest.len();
        let pieces = self.pieces(Form::Heredoc { marker: marker.text }, open)?;
        if is_flush {
            remove_indentation(pieces);
        }
        self.assemble(pieces, self.span_from(open))
    }

    pub(super) fn bare_template(&mut self) -> Parsed<Expr<'s>> {
        let pieces = self.pieces(Form::Bare, 0)?;
        self.assemble(pieces, self.span_from(0))
    }

    /// Reads through the end of the template that starts at `open`.
    fn pieces(&mut self, form: Form<'s>, open: usize) -> Parsed<&'s mut [(Piece<'s>, Span)]> {
        let mark = self.pieces.mark();
        let mut strips_next = false;
        while !self.eat_template_end(form, open)? {
            let start = self.at;
            let piece = if self.at_sequence() {
                if self.byte(2) == b'~'
                    && let [.., (Piece::Text(previous), _)] = &mut self.pieces.0[mark..]
                {
                    *previous = previous.trim_end();
                }
                let piece = self.nested(false, Self::sequence)?;
                strips_next = self.source.text[..self.at].ends_with("~}");
                piece
            } else {
                let text = match form {
                    Form::Quoted => self.quoted_text()?,
                    Form::Heredoc { .. } => self.heredoc_text()?,
                    Form::Bare => self.line_text(),
                };
                Piece::Text(if std::mem::take(&mut strips_next) { text.trim_start() } else { text })
            };
            self.pieces.push((piece, self.span_from(start)));
        }
        Ok(self.pieces.take(mark))
    }

    fn eat_template_end(&mut self, form: Form<'s>, open: usize) -> Parsed<bool> {
        match (form, self.byte(0)) {
            (Form::Bare, byte) => Ok(byte == END),
            (Form::Quoted, b'\n' | b'\r' | END) => {
                let detail = "A quoted string must end on its own line. Add the `\"`, or use `\\n` or a heredoc.";
                Err(SourceError::new(self.span_from(self.at), Code::UnclosedString, detail))
            }
            (Form::Quoted, byte) => {
                self.at += usize::from(byte == b'"');
                Ok(byte == b'"')
            }
            (Form::Heredoc { marker }, END) => Err(self.unclosed_heredoc(marker, open)),
            (Form::Heredoc { marker }, _) => Ok(self.eat_marker(marker)),
        }
    }

    /// Reads a line that holds only `marker`, up to its line ending.
    fn eat_marker(&mut self, marker: &str) -> bool {
        let is_blank = |c: char| c != '\n' && c.is_whitespace();
        if self.source.text.as_bytes()[self.at - 1] != b'\n' {
            return false;
        }
        let after = self.rest().trim_start_matches(is_blank).strip_prefix(marker);
        let ending = after.map(|after| after.trim_start_matches(is_blank)).filter(|ending| ending.starts_with('\n'));
        ending.inspect(|ending| self.at = self.source.text.len() - ending.len()).is_some()
    }

    #[cold]
    fn unclosed_heredoc(&self, marker: &str, open: usize) -> Box<SourceError> {
        let text = self.source.text;
        let detail = if text.lines().next_back().is_some_and(|line| line.trim() == marker) {
            format!("The closing `{marker}` must be followed by a line ending. Add one at the end of the file.")
        } else {
            let line = text[..open].matches('\n').count() + 1;
            format!("No line holds only `{marker}`, to end the heredoc that starts on line {line}.")
        };
        SourceError::new(self.span_from(self.at), Code::UnclosedHeredoc, detail)
    }

    fn at_sequence(&self) -> bool {
        matches!(self.rest_bytes(), [b'$' | b'%', b'{', ..])
    }

    /// Reads text up to the next sequence or the end of the string, decoding its escapes.
    fn quoted_text(&mut self) -> Parsed<&'s str> {
        let mut decoded = String::new_in(self.bump);
        let mut run_start = self.at;
        loop {
            self.at += self.quoted_run();
            let run = &self.source.text[run_start..self.at];
            match self.rest_bytes() {
                [b'\\', ..] => {
                    decoded.push_str(run);
                    decoded.push(self.escape()?);
                    run_start = self.at;
                }
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => {
                    decoded.push_str(run);
                    run_start = self.at + 1;
                    self.at += 3;
                }
                [b'$' | b'%', ..] if !self.at_sequence() => self.at += 1,
                _ if decoded.is_empty() => return Ok(run),
                _ => {
                    decoded.push_str(run);
                    return Ok(decoded.into_bump_str());
                }
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        let (decoded, length) = match self.byte(1) {
            b'n' => (Some('\n'), 2),
            b'r' => (Some('\r'), 2),
            b't' => (Some('\t'), 2),
            byte @ (b'"' | b'\\') => (Some(char::from(byte)), 2),
            b'u' => (self.hexadecimal(2, 4).and_then(char::from_u32), 6),
            b'U' => (self.hexadecimal(2, 8).and_then(char::from_u32), 10),
            _ => (None, 1),
        };
        let decoded = decoded.ok_or_else(|| {
            let detail = r#"The escapes are \n, \r, \t, \", \uNNNN and \UNNNNNNNN. For a backslash itself, write \\."#;
            SourceError::new(self.span(self.at, self.at + 1), Code::InvalidEscape, detail)
        })?;
        self.at += length;
        Ok(decoded)
    }

    pub(super) fn hexadecimal(&self, ahead: usize, digits: usize) -> Option<u32> {
        (ahead..ahead + digits).try_fold(0, |code, at| Some(code << 4 | char::from(self.byte(at)).to_digit(16)?))
    }

    fn heredoc_text(&mut self) -> Parsed<&'s str> {
        let start = self.at;
        let text = self.line_text();
        match memchr::memchr(b'\r', text.as_bytes()).filter(|&at| &text[at..] != "\r\n") {
            Some(at) => {
                let span = self.span(start + at, start + at + 1);
                Err(SourceError::new(span, Code::StrayCarriageReturn, "Lines must end with LF or CRLF."))
            }
            None => Ok(text),
        }
    }

    /// Reads text through the end of the line, or up to the next sequence. An escaped opener ends it early.
    fn line_text(&mut self) -> &'s str {
        let start = self.at;
        loop {
            let rest = self.rest_bytes();
            self.at += memchr::memchr3(b'\n', b'$', b'%', rest).unwrap_or(rest.len());
            match self.rest_bytes() {
                [] | [b'$' | b'%', b'{', ..] => break,
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => {
                    self.at += 2;
                    return &self.source.text[start..self.at - 1];
                }
                [b'\n', ..] => break self.at += 1,
                _ => self.at += 1,
            }
        }
        &self.source.text[start..self.at]
    }

    /// Reads a whole `${ }` or `%{ }`.
    fn sequence(&mut self) -> Parsed<Piece<'s>> {
        let open = self.at + 1;
        let is_directive = self.byte(0) == b'%';
        self.at += 2 + usize::from(self.byte(2) == b'~');
        let piece =
            if is_directive { self.directive()? } else { Piece::Interpolation(self.bump.alloc(self.expression()?)) };
        if !self.eat("~}") {
            let expected = if is_directive {
                "`}` (for a plain `%{`, write `%%{`)"
            } else {
                "`}` (for a plain `${`, write `$${`)"
            };
            self.close(open, "}", expected)?;
        }
        Ok(piece)
    }

    fn directive(&mut self) -> Parsed<Piece<'s>> {
        if self.eat_keyword("if") {
            Ok(Piece::If(self.bump.alloc(self.expression()?)))
        } else if self.eat_keyword("for") {
            Ok(Piece::For(self.bump.alloc(self.for_clause()?)))
        } else {
            let closer = ["else", "endif", "endfor"].into_iter().find(|word| self.eat_keyword(word));
            let expected = "`if`, `else`, `endif`, `for` or `endfor` (for a plain `%{`, write `%%{`)";
            closer.map(Piece::Closer).ok_or_else(|| self.unexpected(expected))
        }
    }

    fn assemble(&mut self, mut pieces: Pieces<'s>, span: Span) -> Parsed<Expr<'s>> {
        if let [(Piece::Interpolation(inner), _)] = pieces {
            return Ok(Expr { kind: Kind::Interpolated(inner), span });
        }
        let template = self.section(&mut pieces, span)?;
        match pieces {
            [(Piece::Closer(word), span), ..] => Err(stray_closer(word, *span)),
            _ => Ok(template),
        }
    }

    /// Takes pieces up to a closer that belongs to an outer directive.
    fn section(&mut self, pieces: &mut Pieces<'s>, span: Span) -> Parsed<Expr<'s>> {
        let mark = self.exprs.mark();
        while let [(piece, opener), rest @ ..] = *pieces {
            let part = match *piece {
                Piece::Closer(_) => break,
                Piece::Text(_) => self.joined_text(pieces),
                Piece::Interpolation(inner) => {
                    *pieces = rest;
                    *inner
                }
                Piece::If(condition) => {
                    *pieces = rest;
                    self.nested(false, |parser| parser.if_directive(condition, pieces, *opener, span))?
                }
                Piece::For(clause) => {
                    *pieces = rest;
                    self.nested(false, |parser| parser.for_directive(clause, pieces, *opener, span))?
                }
            };
            self.exprs.push(part);
        }
        let kind = match &*self.exprs.take(mark) {
            [] => Kind::String(""),
            [Expr { kind: text @ Kind::String(_), .. }] => *text,
            parts => Kind::Template(parts),
        };
        Ok(Expr { kind, span })
    }

    /// Takes the run of text at the start of `pieces`.
    fn joined_text(&self, pieces: &mut Pieces<'s>) -> Expr<'s> {
        let all = *pieces;
        let texts = all.iter().map_while(|(piece, _)| if let Piece::Text(text) = piece { Some(*text) } else { None });
        let (run, rest) = all.split_at(texts.clone().count());
        *pieces = rest;
        let text = if let [(Piece::Text(only), _)] = run {
            only
        } else {
            let mut joined = String::with_capacity_in(texts.clone().map(str::len).sum(), self.bump);
            joined.extend(texts);
            joined.into_bump_str()
        };
        Expr { kind: Kind::String(text), span: Span { end: run[run.len() - 1].1.end, ..run[0].1 } }
    }

    fn if_directive(&mut self, test: &Expr<'s>, pieces: &mut Pieces<'s>, opener: Span, all: Span) -> Parsed<Expr<'s>> {
        let then = self.section(pieces, all)?;
        let mut otherwise = Expr { kind: Kind::String(""), span: opener };
        if let [(Piece::Closer("else"), _), rest @ ..] = *pieces {
            *pieces = rest;
            otherwise = self.section(pieces, all)?;
        }
        let span = take_closer(pieces, "endif", opener, all)?;
        let parts = [*test, Expr { span, ..then }, Expr { span, ..otherwise }];
        Ok(Expr { kind: Kind::Conditional(self.bump.alloc(parts)), span })
    }

    fn for_directive(
        &mut self,
        clause: &ForClause<'s>,
        pieces: &mut Pieces<'s>,
        opener: Span,
        all: Span,
    ) -> Parsed<Expr<'s>> {
        let value = self.section(pieces, all)?;
        let span = take_closer(pieces, "endfor", opener, all)?;
        let each = For { clause: *clause, key: None, value: Expr { span, ..value }, grouped: false, condition: None };
        Ok(Expr { kind: Kind::Joined(self.bump.alloc(Expr { kind: Kind::For(self.bump.alloc(each)), span })), span })
    }
}

/// Takes the closer `word`, and gives the span of the whole directive.
fn take_closer(pieces: &mut Pieces<'_>, word: &str, opener: Span, template: Span) -> Parsed<Span> {
    match pieces.split_off_first() {
        Some(&(Piece::Closer(found), span)) if found == word => Ok(Span { end: span.end, ..opener }),
        Some(&(Piece::Closer(found), span)) => Err(stray_closer(found, span)),
        _ => {
            let detail = format!("The template ends here, and still needs a `%{{ {word} }}`.");
            Err(SourceError::new(Span { start: template.end, ..template }, Code::UnclosedDirective, detail))
        }
    }
}

fn stray_closer(word: &str, span: Span) -> Box<SourceError> {
    SourceError::new(
        span,
        Code::UnexpectedDirective,
        format!("This `{word}` does not match the directive that is open here."),
    )
}

/// Removes the indentation that the lines of a `<<-` heredoc share. Blank lines do not count, and stay as they are.
fn remove_indentation(pieces: &mut [(Piece<'_>, Span)]) {
    let mut shared = usize::MAX;
    for_each_line_start(pieces, |piece| {
        let text = if let Piece::Text(text) = piece { *text } else { "" };
        shared = text.chars().take_while(|c| c.is_whitespace()).take(shared).count();
    });
    for_each_line_start(pieces, |piece| {
        if let Piece::Text(text) = piece {
            *text = &text[text.chars().take(shared).map(char::len_utf8).sum()..];
        }
    });
}

/// Visits the first piece of each line that is not blank.
fn for_each_line_start<'s>(pieces: &mut [(Piece<'s>, Span)], mut visit: impl FnMut(&mut Piece<'s>)) {
    let mut starts_line = true;
    for (piece, _) in pieces {
        let line_end = if let Piece::Text(text) = *piece { text.strip_suffix('\n') } else { None };
        if starts_line && !line_end.is_some_and(|text| text.trim_start().is_empty()) {
            visit(piece);
        }
        starts_line = line_end.is_some();
    }
}
