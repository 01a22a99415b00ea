//! The syntax tree. It borrows from the source text and the parser's arena, and owns nothing.
//!
//! Runs of operators, conditionals and traversal steps are lists, so the tree is only as deep as the text nests.

use tfwave_core::ir::{BinaryOp, Span, UnaryOp};

#[derive(Clone, Copy, Debug)]
pub struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Body<'s> {
    /// Sorted by name, and distinct.
    pub attributes: &'s [Attribute<'s>],
    /// In source order.
    pub blocks: &'s [Block<'s>],
}

impl<'s> Body<'s> {
    #[inline]
    pub fn attribute(&self, name: &str) -> Option<&'s Attribute<'s>> {
        // Most bodies are small, and a scan rejects most names by their length alone.
        if self.attributes.len() <= 32 {
            return self.attributes.iter().find(|attribute| attribute.name.text == name);
        }
        self.attributes.binary_search_by_key(&name, |attribute| attribute.name.text).ok().map(|at| &self.attributes[at])
    }

    pub fn value(&self, name: &str) -> Option<&'s Expr<'s>> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub(crate) fn blocks_named(&self, name: &'static str) -> impl Iterator<Item = &'s Block<'s>> + use<'s> {
        self.blocks.iter().filter(move |block| block.name.text == name)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'s> {
    pub name: Name<'s>,
    pub value: Expr<'s>,
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'s> {
    pub name: Name<'s>,
    pub labels: &'s [Name<'s>],
    pub body: Body<'s>,
    /// The name and labels; in JSON, the bracket that opens the body.
    pub header: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'s> {
    pub kind: Kind<'s>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind<'s> {
    Null,
    Bool(bool),
    /// The digits as written. Lowering finds out whether they make a number.
    Number(&'s str),
    /// A template that is all text, with its escapes decoded.
    String(&'s str),
    Template(&'s [Expr<'s>]),
    /// `"${inner}"`, which has the value of `inner` whatever its type.
    Interpolated(&'s Expr<'s>),
    /// The `for` expression of a `%{ for }` directive, whose results are joined.
    Joined(&'s Expr<'s>),
    Parenthesized(&'s Expr<'s>),
    Name(&'s str),
    Traversal(&'s Traversal<'s>),
    Unary(UnaryOp, &'s Expr<'s>),
    Operations(&'s Operations<'s>),
    /// `a ? b : c ? d : e` as `[a, b, c, d, e]`.
    Conditional(&'s [Expr<'s>]),
    Tuple(&'s [Expr<'s>]),
    /// Keys and values alternate.
    Object(&'s [Expr<'s>]),
    Call(&'s Call<'s>),
    For(&'s For<'s>),
    /// Its place decides whether it is plain text, a template or an expression.
    JsonString(&'s str),
    JsonArray(&'s [Expr<'s>]),
    /// Keys and values alternate. Keys are JSON strings, and may repeat.
    JsonObject(&'s [Expr<'s>]),
}

impl<'s> Expr<'s> {
    pub(crate) fn is_literal(&self) -> bool {
        matches!(self.kind, Kind::Null | Kind::Bool(_) | Kind::Number(_) | Kind::String(_))
    }

    /// The word, if the expression is one bare word.
    pub fn keyword(&self) -> Option<&'s str> {
        match self.kind {
            Kind::Name(name) => Some(name),
            Kind::Null => Some("null"),
            Kind::Bool(true) => Some("true"),
            Kind::Bool(false) => Some("false"),
            _ => None,
        }
    }

    /// The items, if the expression is written as a list.
    pub fn items(&self) -> Option<&'s [Expr<'s>]> {
        if let Kind::Tuple(items) | Kind::JsonArray(items) = self.kind { Some(items) } else { None }
    }

    /// The keys and values, if the expression is written as an object.
    pub fn entries(&self) -> Option<&'s [[Expr<'s>; 2]]> {
        if let Kind::Object(parts) | Kind::JsonObject(parts) = self.kind { Some(parts.as_chunks().0) } else { None }
    }

    /// The first word and the steps after it, if the expression is a word or a traversal of one.
    ///
    /// The word may be `null`, which is also a provider's name.
    pub(crate) fn rooted(&self) -> Option<(Name<'s>, &'s [Step<'s>])> {
        let (root, steps) =
            if let Kind::Traversal(traversal) = self.kind { (&traversal.of, traversal.steps) } else { (self, &[][..]) };
        Some((Name { text: root.keyword()?, span: root.span }, steps))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Traversal<'s> {
    pub of: Expr<'s>,
    pub steps: &'s [Step<'s>],
}

#[derive(Clone, Copy, Debug)]
pub struct Step<'s> {
    pub kind: StepKind<'s>,
    /// The offset just after the step.
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum StepKind<'s> {
    Attribute(&'s str),
    Index(&'s Expr<'s>),
    /// `[*]` or `.*`, with the steps that it applies to each item.
    Splat(&'s [Step<'s>]),
}

impl<'s> Step<'s> {
    pub fn attribute(&self) -> Option<&'s str> {
        if let StepKind::Attribute(name) = self.kind { Some(name) } else { None }
    }

    /// The key, if the step is an index by a literal.
    pub(crate) fn literal_key(&self) -> Option<&'s Expr<'s>> {
        let StepKind::Index(key) = self.kind else { return None };
        key.is_literal().then_some(key)
    }

    /// Whether the step is known without evaluating anything.
    pub(crate) fn is_static(&self) -> bool {
        self.attribute().is_some() || self.literal_key().is_some()
    }
}

/// Binary operators, applied from left to right. Those that bind tighter are inside the operands.
#[derive(Clone, Copy, Debug)]
pub struct Operations<'s> {
    pub first: Expr<'s>,
    pub rest: &'s [(BinaryOp, Expr<'s>)],
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'s> {
    /// With its namespaces, such as `provider::aws::arn_parse`.
    pub name: Name<'s>,
    pub arguments: &'s [Expr<'s>],
    /// The last argument is followed by `...`.
    pub spread: bool,
}

/// `for key_name, value_name in collection`.
#[derive(Clone, Copy, Debug)]
pub struct ForClause<'s> {
    pub key_name: Option<&'s str>,
    pub value_name: &'s str,
    pub collection: Expr<'s>,
}

#[derive(Clone, Copy, Debug)]
pub struct For<'s> {
    pub clause: ForClause<'s>,
    /// Present when the result is an object.
    pub key: Option<Expr<'s>>,
    pub value: Expr<'s>,
    pub grouped: bool,
    pub condition: Option<Expr<'s>>,
}
