//! Expressions, by recursive descent.

use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{BinaryOp, Span, UnaryOp};

use super::scanner::{END, Parser, byte_set};
use super::{Call, Expr, For, ForClause, Kind, Name, Operations, Parsed, SourceError, Step, StepKind, Traversal};

/// The offset after a splat's marker, and the steps that it applies to each item.
type SplatParts<'s> = (usize, &'s [Step<'s>]);

/// What can start a step, an operator or a conditional. For `==` the second byte is looked at too.
static CONTINUATIONS: [bool; 256] =
    byte_set!(b'.' | b'[' | b'?' | b'|' | b'&' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'%');

impl<'s> Parser<'s> {
    pub(super) fn whole_expression(&mut self) -> Parsed<Expr<'s>> {
        let expr = self.expression()?;
        if self.peek() == END { Ok(expr) } else { Err(self.unexpected("the end of the expression")) }
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr<'s>> {
        let term = self.term()?;
        let next = self.peek();
        if CONTINUATIONS[usize::from(next)] || next == b'=' && self.byte(1) == b'=' {
            self.continued(term)
        } else {
            Ok(term)
        }
    }

    /// The rest of an expression that starts with `term`.
    fn continued(&mut self, term: Expr<'s>) -> Parsed<Expr<'s>> {
        let first = self.traversal(term)?;
        let first = self.operations_after(first, 0)?;
        if self.peek() == b'?' { self.conditional(first) } else { Ok(first) }
    }

    fn conditional(&mut self, first: Expr<'s>) -> Parsed<Expr<'s>> {
        let mark = self.exprs.mark();
        let mut last = first;
        while self.eat("?") {
            self.exprs.push(last);
            let then = self.nested(self.newlines_matter, Self::expression)?;
            self.exprs.push(then);
            if !self.eat(":") {
                return Err(self.unexpected("`:` and the result for when the condition is false"));
            }
            last = self.operations(0)?;
        }
        self.exprs.push(last);
        Ok(Expr { kind: Kind::Conditional(self.exprs.take(mark)), span: Span { end: last.span.end, ..first.span } })
    }

    /// Reads operands joined by operators that bind tighter than `floor`.
    fn operations(&mut self, floor: u8) -> Parsed<Expr<'s>> {
        let first = self.operand()?;
        self.operations_after(first, floor)
    }

    #[inline(always)]
    fn operations_after(&mut self, first: Expr<'s>, floor: u8) -> Parsed<Expr<'s>> {
        let mark = self.operations.mark();
        let mut span = first.span;
        while let Some((operator, length, precedence)) = self.operator().filter(|operator| operator.2 > floor) {
            self.at += length;
            let operand = self.nested(self.newlines_matter, |parser| parser.operations(precedence))?;
            span.end = operand.span.end;
            self.operations.push((operator, operand));
        }
        if self.operations.mark() == mark {
            return Ok(first);
        }
        Ok(Expr {
            kind: Kind::Operations(self.bump.alloc(Operations { first, rest: self.operations.take(mark) })),
            span,
        })
    }

    /// The binary operator that comes next, with its length and precedence.
    #[inline]
    fn operator(&mut self) -> Option<(BinaryOp, usize, u8)> {
        Some(match (self.peek(), self.byte(1)) {
            (b'|', b'|') => (BinaryOp::Or, 2, 1),
            (b'&', b'&') => (BinaryOp::And, 2, 2),
            (b'=', b'=') => (BinaryOp::Equal, 2, 3),
            (b'!', b'=') => (BinaryOp::NotEqual, 2, 3),
            (b'<', b'=') => (BinaryOp::LessOrEqual, 2, 4),
            (b'>', b'=') => (BinaryOp::GreaterOrEqual, 2, 4),
            (b'<', _) => (BinaryOp::Less, 1, 4),
            (b'>', _) => (BinaryOp::Greater, 1, 4),
            (b'+', _) => (BinaryOp::Add, 1, 5),
            (b'-', _) => (BinaryOp::Subtract, 1, 5),
            (b'*', _) => (BinaryOp::Multiply, 1, 6),
            (b'/', _) => (BinaryOp::Divide, 1, 6),
            (b'%', _) => (BinaryOp::Modulo, 1, 6),
            _ => return None,
        })
    }

    fn operand(&mut self) -> Parsed<Expr<'s>> {
        let term = self.term()?;
        self.traversal(term)
    }

    #[inline(always)]
    fn traversal(&mut self, of: Expr<'s>) -> Parsed<Expr<'s>> {
        if !self.at_step() {
            return Ok(of);
        }
        let steps = self.steps()?;
        let span = Span { end: steps.last().map_or(of.span.end, |step| step.end), ..of.span };
        Ok(Expr { kind: Kind::Traversal(self.bump.alloc(Traversal { of, steps })), span })
    }

    #[inline(always)]
    fn term(&mut self) -> Parsed<Expr<'s>> {
        match self.peek() {
            b'"' => self.quoted(),
            b'<' if self.byte(1) == b'<' => self.heredoc(),
            b'0'..=b'9' => Ok(self.number_literal()),
            b'[' => self.bracketed(false, Self::tuple),
            b'{' => self.bracketed(true, Self::object),
            b'(' => self.bracketed(false, Self::parenthesized),
            b'-' => self.unary(UnaryOp::Negate),
            b'!' => self.unary(UnaryOp::Not),
            _ => self.name_or_call(),
        }
    }

    pub(super) fn number_literal(&mut self) -> Expr<'s> {
        let start = self.at;
        Expr { kind: Kind::Number(self.number()), span: self.span_from(start) }
    }

    /// Steps over an opening bracket. `parse` gets its offset, and reads through the closing one.
    #[inline]
    pub(super) fn bracketed(
        &mut self,
        newlines_matter: bool,
        parse: impl FnOnce(&mut Self, usize) -> Parsed<Kind<'s>>,
    ) -> Parsed<Expr<'s>> {
        let open = self.at;
        self.at += 1;
        let kind = self.nested(newlines_matter, |parser| parse(parser, open))?;
        Ok(Expr { kind, span: self.span_from(open) })
    }

    fn unary(&mut self, operator: UnaryOp) -> Parsed<Expr<'s>> {
        let sign = self.span_from(self.at);
        self.at += 1;
        let operand = self.nested(self.newlines_matter, Self::operand)?;
        Ok(Expr { kind: Kind::Unary(operator, self.bump.alloc(operand)), span: Span { end: operand.span.end, ..sign } })
    }

    fn parenthesized(&mut self, _open: usize) -> Parsed<Kind<'s>> {
        let inner = self.expression()?;
        if self.eat(")") { Ok(Kind::Parenthesized(self.bump.alloc(inner))) } else { Err(self.unexpected("`)`")) }
    }

    fn name_or_call(&mut self) -> Parsed<Expr<'s>> {
        let name = self.identifier().ok_or_else(|| self.unexpected("an expression"))?;
        let kind = match (self.peek(), name.text) {
            (b'(', _) => return self.call(name),
            (b':', _) if self.byte(1) == b':' => return self.namespaced_call(name),
            (_, "null") => Kind::Null,
            (_, "true") => Kind::Bool(true),
            (_, "false") => Kind::Bool(false),
            (_, text) => Kind::Name(text),
        };
        Ok(Expr { kind, span: name.span })
    }

    fn namespaced_call(&mut self, first: Name<'s>) -> Parsed<Expr<'s>> {
        let mut text = bumpalo::collections::String::from_str_in(first.text, self.bump);
        let mut span = first.span;
        while self.eat("::") {
            let part = self.expect_identifier("a function's name after `::`")?;
            text.extend(["::", part.text]);
            span.end = part.span.end;
        }
        if self.peek() != b'(' {
            return Err(self.unexpected("`(` after the function's name"));
        }
        self.call(Name { text: text.into_bump_str(), span })
    }

    #[inline(never)]
    fn call(&mut self, name: Name<'s>) -> Parsed<Expr<'s>> {
        let call = self.bracketed(false, |parser, open| {
            let mark = parser.exprs.mark();
            parser.comma_separated(b')')?;
            let spread = parser.eat("...");
            parser.close(
                open,
                ")",
                if spread { "`)`, as only the last argument can have `...`" } else { "`,` or `)`" },
            )?;
            Ok(Kind::Call(parser.bump.alloc(Call { name, arguments: parser.exprs.take(mark), spread })))
        })?;
        Ok(Expr { span: Span { start: name.span.start, ..call.span }, ..call })
    }

    /// Pushes expressions until one has no comma after it, or `closer` comes next.
    fn comma_separated(&mut self, closer: u8) -> Parsed<()> {
        while self.peek() != closer {
            let item = self.expression()?;
            self.exprs.push(item);
            if !self.eat(",") {
                break;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn tuple(&mut self, open: usize) -> Parsed<Kind<'s>> {
        if self.eat_keyword("for") {
            return self.for_expression(open, false);
        }
        let mark = self.exprs.mark();
        self.comma_separated(b']')?;
        self.close(open, "]", "`,` or `]`")?;
        Ok(Kind::Tuple(self.exprs.take(mark)))
    }

    #[inline(never)]
    fn object(&mut self, open: usize) -> Parsed<Kind<'s>> {
        self.peek_past_newlines();
        if self.eat_keyword("for") {
            self.newlines_matter = false;
            return self.for_expression(open, true);
        }
        let mark = self.exprs.mark();
        while self.peek_past_newlines() != b'}' {
            let key = self.expression()?;
            self.exprs.push(key);
            if !self.eat_equals() && !self.eat(":") {
                return Err(self.unexpected_inside(open, "`=` after the key"));
            }
            let value = self.expression()?;
            self.exprs.push(value);
            if !self.eat(",") && self.byte(0) != b'\n' {
                break;
            }
        }
        self.close(open, "}", "`,`, `}` or a new line")?;
        Ok(Kind::Object(self.exprs.take(mark)))
    }

    /// Reads what follows the word `for`, through the collection.
    pub(super) fn for_clause(&mut self) -> Parsed<ForClause<'s>> {
        let first = self.expect_identifier("a name after `for`")?.text;
        let (key_name, value_name) =
            if self.eat(",") { (Some(first), self.expect_identifier("a second name")?.text) } else { (None, first) };
        if !self.eat_keyword("in") {
            return Err(self.unexpected("`in`"));
        }
        Ok(ForClause { key_name, value_name, collection: self.expression()? })
    }

    fn for_expression(&mut self, open: usize, makes_object: bool) -> Parsed<Kind<'s>> {
        let clause = self.for_clause()?;
        if !self.eat(":") {
            return Err(self.unexpected("`:` after the collection"));
        }
        let mut key = None;
        let mut value = self.expression()?;
        if makes_object {
            if !self.eat("=>") {
                let detail = "Between `{` and `}`, a `for` gives `key => value`. For a list, use `[` and `]`.";
                return Err(SourceError::new(value.span, Code::MissingKeyInFor, detail));
            }
            key = Some(value);
            value = self.expression()?;
        }
        let grouped = makes_object && self.eat("...");
        let condition = if self.eat_keyword("if") { Some(self.expression()?) } else { None };
        if !makes_object && self.eat("=>") {
            let detail = "A `for` between `[` and `]` makes a list, which has no keys. For an object, use `{` and `}`.";
            return Err(SourceError::new(value.span, Code::UnexpectedKeyInFor, detail));
        }
        self.close(open, if makes_object { "}" } else { "]" }, "the end of the `for` expression")?;
        Ok(Kind::For(self.bump.alloc(For { clause, key, value, grouped, condition })))
    }

    #[inline]
    fn at_step(&mut self) -> bool {
        self.peek() == b'[' || self.at_dot()
    }

    #[inline]
    fn at_dot(&mut self) -> bool {
        self.peek() == b'.' && !self.rest_bytes().starts_with(b"...")
    }

    fn steps(&mut self) -> Parsed<&'s [Step<'s>]> {
        let mark = self.steps.mark();
        while self.at_step() {
            let is_dot = self.byte(0) == b'.';
            self.at += 1;
            let step = match (is_dot, self.peek()) {
                (true, b'*') => self.splat(Self::dotted_steps)?,
                (true, _) => self.dotted_step()?,
                (false, b'*') => self.splat(Self::full_splat_steps)?,
                (false, _) => self.nested(false, Self::index)?,
            };
            self.steps.push(step);
        }
        Ok(self.steps.take(mark))
    }

    fn step_ending_here(&self, kind: StepKind<'s>) -> Step<'s> {
        Step { kind, end: self.span_from(self.at).end }
    }

    fn index(&mut self) -> Parsed<Step<'s>> {
        let key = self.expression()?;
        if !self.eat("]") {
            return Err(self.unexpected("`]` after the index"));
        }
        Ok(self.step_ending_here(StepKind::Index(self.bump.alloc(key))))
    }

    /// Reads what follows a dot: a name, or the digits of a legacy index.
    fn dotted_step(&mut self) -> Parsed<Step<'s>> {
        if !self.peek().is_ascii_digit() {
            let name = self.identifier().ok_or_else(|| self.unexpected("an attribute's name after `.`"))?;
            return Ok(self.step_ending_here(StepKind::Attribute(name.text)));
        }
        let key = self.number_literal();
        if matches!(key.kind, Kind::Number(digits) if digits.contains('.')) {
            let detail = "Two indexes written with dots read as one number. Use brackets, as in `[0][1]`.";
            return Err(SourceError::new(key.span, Code::InvalidIndex, detail));
        }
        Ok(self.step_ending_here(StepKind::Index(self.bump.alloc(key))))
    }

    /// Steps over a `*`. `each` reads the rest.
    fn splat(&mut self, each: fn(&mut Self) -> Parsed<SplatParts<'s>>) -> Parsed<Step<'s>> {
        self.at += 1;
        let (marker_end, each) = self.nested(self.newlines_matter, each)?;
        let end = each.last().map_or(self.span(marker_end, marker_end).end, |step| step.end);
        Ok(Step { kind: StepKind::Splat(each), end })
    }

    /// `[*]` takes every step after it.
    fn full_splat_steps(&mut self) -> Parsed<SplatParts<'s>> {
        if self.eat("]") { Ok((self.at, self.steps()?)) } else { Err(self.unexpected("`]` after `[*`")) }
    }

    /// `.*` takes only the steps written with dots.
    fn dotted_steps(&mut self) -> Parsed<SplatParts<'s>> {
        let marker_end = self.at;
        let mark = self.steps.mark();
        while self.at_dot() {
            self.at += 1;
            if self.peek() == b'*' {
                return Err(self.unexpected("an attribute's name (to nest splats, write both as `[*]`)"));
            }
            let step = self.dotted_step()?;
            self.steps.push(step);
        }
        Ok((marker_end, self.steps.take(mark)))
    }
}
