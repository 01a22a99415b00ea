//! Walking a file's syntax tree, and editing its text, which is all that the interpreter takes.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::ops::Range;

use anyhow::Result;
use regorus::unstable::{Expr, Lexer, Literal, Module, Query, Ref, Rule, RuleHead, Span, Token, TokenKind};

/// A file's text, and the edits that are to be made in it. They must not overlap.
pub struct Editor<'m> {
    text: &'m str,
    /// Where the content of each string starts, and where it ends.
    string_starts: BTreeSet<u32>,
    string_ends: BTreeSet<u32>,
    edits: Vec<(Range<usize>, String)>,
}

impl<'m> Editor<'m> {
    pub fn new(module: &'m Module) -> Result<Self> {
        let source = &module.package.span.source;
        let mut editor = Self {
            text: source.contents(),
            string_starts: BTreeSet::new(),
            string_ends: BTreeSet::new(),
            edits: Vec::new(),
        };
        let mut lexer = Lexer::new(source);
        lexer.set_max_col(NonZeroU32::MAX);
        loop {
            match lexer.next_token()? {
                Token(TokenKind::Eof, _) => return Ok(editor),
                Token(TokenKind::String | TokenKind::RawString, span) => {
                    editor.string_starts.insert(span.start);
                    editor.string_ends.insert(span.end);
                }
                _ => {}
            }
        }
    }

    /// A span that starts or ends with a string leaves out that quote.
    fn range_of(&self, span: &Span) -> Range<usize> {
        let start = span.start as usize - usize::from(self.string_starts.contains(&span.start));
        start..span.end as usize + usize::from(self.string_ends.contains(&span.end))
    }

    pub fn replace(&mut self, span: &Span, text: String) {
        self.edits.push((self.range_of(span), text));
    }

    pub fn insert_before(&mut self, span: &Span, text: String) {
        let start = self.range_of(span).start;
        self.edits.push((start..start, text));
    }

    pub fn insert_after(&mut self, span: &Span, text: String) {
        let end = self.range_of(span).end;
        self.edits.push((end..end, text));
    }

    /// The text of `span`, with the edits so far.
    pub fn text_of(&self, span: &Span) -> String {
        let range = self.range_of(span);
        self.edited(range.clone(), self.edits.iter().filter(|(edited, _)| range.contains(&edited.start)).collect())
    }

    pub fn finish(self) -> String {
        self.edited(0..self.text.len(), self.edits.iter().collect())
    }

    fn edited(&self, range: Range<usize>, mut edits: Vec<&(Range<usize>, String)>) -> String {
        edits.sort_by_key(|(edited, _)| edited.start);
        let mut result = String::new();
        let mut copied = range.start;
        for (edited, text) in edits {
            result.extend([&self.text[copied..edited.start], text]);
            copied = edited.end;
        }
        result + &self.text[copied..range.end]
    }
}

/// Whether `expr` is a literal, or a collection of those.
pub fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Array { .. } | Expr::Set { .. } | Expr::Object { .. } => {
            operands(expr).into_iter().all(|item| is_constant(item))
        }
        _ => matches!(
            expr,
            Expr::String { .. } | Expr::RawString { .. } | Expr::Number { .. } | Expr::Bool { .. } | Expr::Null { .. }
        ),
    }
}

#[derive(Clone, Copy)]
pub enum Node<'m> {
    Statement(&'m Literal),
    Expr(&'m Expr),
}

/// Every statement and expression of the rules of `module`, at any depth, the outer ones first.
pub fn nodes(module: &Module) -> Vec<Node<'_>> {
    let mut nodes = Nodes(Vec::new());
    for rule in &module.policy {
        nodes.add_rule(rule);
    }
    let mut next = 0;
    while let Some(&node) = nodes.0.get(next) {
        match node {
            Node::Statement(statement) => nodes.add_parts_of_statement(statement),
            Node::Expr(expr) => nodes.add_parts_of_expr(expr),
        }
        next += 1;
    }
    nodes.0
}

/// What an operator, a call, a collection or a reference is made of.
pub fn operands(expr: &Expr) -> Vec<&Ref<Expr>> {
    match expr {
        Expr::Call { params: items, .. } | Expr::Array { items, .. } | Expr::Set { items, .. } => {
            items.iter().collect()
        }
        Expr::Object { fields, .. } => fields.iter().flat_map(|(_, key, value)| [key, value]).collect(),
        Expr::UnaryExpr { expr: inner, .. } | Expr::RefDot { refr: inner, .. } => vec![inner],
        Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => key.iter().chain([value, collection]).collect(),
        _ => Vec::new(),
    }
}

struct Nodes<'m>(Vec<Node<'m>>);

impl<'m> Nodes<'m> {
    fn add(&mut self, exprs: impl IntoIterator<Item = &'m Ref<Expr>>) {
        self.0.extend(exprs.into_iter().map(|expr| Node::Expr(expr)));
    }

    fn add_query(&mut self, query: &'m Query) {
        for statement in &query.stmts {
            self.0.push(Node::Statement(&statement.literal));
            self.add(statement.with_mods.iter().map(|with| &with.r#as));
        }
    }

    fn add_rule(&mut self, rule: &'m Rule) {
        let Rule::Spec { head, bodies, .. } = rule else { return };
        match head {
            RuleHead::Set { refr, key, .. } => self.add([refr].into_iter().chain(key)),
            RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. } => {
                self.add([refr].into_iter().chain(assign.iter().map(|assign| &assign.value)));
            }
        }
        for body in bodies {
            self.add(body.assign.iter().map(|assign| &assign.value));
            self.add_query(&body.query);
        }
    }

    fn add_parts_of_statement(&mut self, statement: &'m Literal) {
        match statement {
            Literal::SomeVars { .. } => {}
            Literal::SomeIn { collection: expr, .. } | Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => {
                self.add([expr])
            }
            Literal::Every { domain, query, .. } => {
                self.add([domain]);
                self.add_query(query);
            }
        }
    }

    fn add_parts_of_expr(&mut self, expr: &'m Expr) {
        match expr {
            Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
                self.add([term]);
                self.add_query(query);
            }
            Expr::ObjectCompr { key, value, query, .. } => {
                self.add([key, value]);
                self.add_query(query);
            }
            _ => self.add(operands(expr)),
        }
    }
}
