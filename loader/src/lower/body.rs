//! Bodies whose schema belongs to a provider, a provisioner, a backend or another module.

use bumpalo::collections::Vec as BumpVec;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{self, Dynamic, Span};

use super::layout;
use super::lowerer::{Binding, Lowerer, Names, Scope};
use super::report::{check_labels, required};
use crate::syntax::{Attribute, Block, Body, Expr, Kind, Parsed, SourceError, json};

/// The names that mean something to Terraform itself in one kind of block.
pub struct Meta {
    pub arguments: &'static [&'static str],
    pub blocks: &'static [&'static str],
}

impl Meta {
    pub const NONE: Self = Self { arguments: &[], blocks: &[] };
}

impl<'a, 's> Lowerer<'a, 's> {
    /// What `block` holds besides `meta`, with the contents of its `_` block.
    pub fn without_meta(&mut self, block: &Block<'s>, meta: &Meta) -> Body<'s> {
        let is_meta_argument = |attribute: &Attribute<'_>| meta.arguments.contains(&attribute.name.text);
        let is_meta_block = |block: &Block<'_>| block.name.text == "_" || meta.blocks.contains(&block.name.text);
        if !block.body.attributes.iter().any(is_meta_argument) && !block.body.blocks.iter().any(is_meta_block) {
            return block.body;
        }
        let escaped = self.report.single(block, "_").map(|escape| escape.body).unwrap_or_default();
        let mut attributes = BumpVec::with_capacity_in(block.body.attributes.len(), self.bump);
        attributes.extend(block.body.attributes.iter().filter(|attribute| !is_meta_argument(attribute)));
        if !escaped.attributes.is_empty() {
            attributes.extend(escaped.attributes);
            attributes.sort_by_key(|attribute: &Attribute<'_>| attribute.name.text);
            for [_, again] in attributes.array_windows().filter(|[first, again]| first.name.text == again.name.text) {
                self.report.error(again.name.span, Code::ArgumentSetTwice, "It is also set outside the `_` block.");
            }
        }
        let blocks = block.body.blocks.iter().filter(|block| !is_meta_block(block)).chain(escaped.blocks);
        Body {
            attributes: attributes.into_bump_slice(),
            blocks: BumpVec::from_iter_in(blocks.copied(), self.bump).into_bump_slice(),
        }
    }

    pub fn foreign_body(&mut self, block: &Block<'s>, meta: &Meta, scope: Scope<'s>) -> Option<ir::Body<'a>> {
        let body = self.without_meta(block, meta);
        let lowered = self.within(scope, |this| this.body(body, block.header));
        self.report.ok(lowered)
    }

    /// A `backend`, `cloud` or `provider_meta` block, with its name.
    pub fn named_body(&mut self, block: &Block<'s>, scope: Scope<'s>) -> Option<(&'a str, ir::Body<'a>)> {
        let name = self.arena.str(block.labels.first().unwrap_or(&block.name).text);
        Some((name, self.foreign_body(block, &Meta::NONE, scope)?))
    }

    /// Fails only for a malformed `dynamic` block.
    fn body(&mut self, body: Body<'s>, span: Span) -> Parsed<ir::Body<'a>> {
        let attributes = self.arena.collect(body.attributes.iter().map(|attribute| self.argument_or_blocks(attribute)));
        Ok(ir::Body { attributes, blocks: self.blocks(body.blocks)?, span })
    }

    pub fn argument(&mut self, Attribute { name, value }: &Attribute<'s>) -> ir::Attribute<'a> {
        // Terraform looks inside a `dynamic` block only when it generates one.
        let value = self.body_expr(value, self.scope.is_lazy || !self.bindings.is_empty());
        ir::Attribute { name: self.code.text(name.text), name_span: name.span, value, as_blocks: None }
    }

    /// If `is_lazy`, a bad reference anywhere in `expr` fails all of it, but only when it is evaluated.
    fn body_expr(&mut self, expr: &Expr<'s>, is_lazy: bool) -> ir::Expr {
        let start = self.report.errors.len();
        let lowered = self.expr(expr);
        match is_lazy.then(|| self.report.errors.drain(start..).next()).flatten() {
            Some(error) => ir::Expr { result: self.invalid(error.span, error.code, &error.detail), ..lowered },
            None => lowered,
        }
    }

    /// Lowers a JSON property both ways. An error is certain only if both readings have one.
    fn argument_or_blocks(&mut self, attribute: &Attribute<'s>) -> ir::Attribute<'a> {
        let start = self.report.errors.len();
        let argument = self.argument(attribute);
        if !matches!(attribute.value.kind, Kind::JsonObject(_) | Kind::JsonArray(_)) {
            return argument;
        }
        let after_argument = self.report.errors.len();
        let as_blocks =
            json::blocks(self.bump, attribute, &layout::FOREIGN).and_then(|blocks| self.blocks(blocks)).ok();
        if as_blocks.is_none() || after_argument == start {
            self.report.errors.truncate(after_argument);
        } else {
            self.report.errors.drain(start..after_argument);
        }
        ir::Attribute { as_blocks, ..argument }
    }

    fn blocks(&mut self, blocks: &[Block<'s>]) -> Parsed<&'a [ir::Block<'a>]> {
        let lowered = self.bump.alloc_slice_try_fill_iter(blocks.iter().map(|block| {
            if block.name.text == "dynamic" && self.scope.names == Names::Module {
                self.dynamic(block)
            } else {
                self.block(block)
            }
        }))?;
        Ok(self.arena.slice(lowered))
    }

    fn block(&mut self, block: &Block<'s>) -> Parsed<ir::Block<'a>> {
        let labels = block.labels.iter().map(|label| Expr { kind: Kind::String(label.text), span: label.span });
        Ok(ir::Block {
            name: self.code.text(block.name.text),
            labels: self.arena.collect(labels.map(|label| self.expr(&label))),
            body: self.body(block.body, block.header)?,
            dynamic: None,
        })
    }

    fn dynamic(&mut self, block: &Block<'s>) -> Parsed<ir::Block<'a>> {
        check_labels(block, 1)?;
        let name = block.labels[0].text;
        let content = dynamic_content(block)?;
        let iterator = match block.body.value("iterator") {
            None => name,
            Some(expr) => self.unwrap_json(expr)?.keyword().ok_or_else(|| {
                SourceError::new(expr.span, Code::InvalidIterator, "An iterator is one bare name, with no quotes.")
            })?,
        };
        let labels = block.body.value("labels").map_or(Ok(&[][..]), |labels| {
            labels.items().ok_or_else(|| {
                SourceError::new(labels.span, Code::ExpectedList, "Write the labels between `[` and `]`.")
            })
        })?;
        let for_each = self.body_expr(required(block, "for_each")?, self.scope.is_lazy);
        self.binding(Binding::Iterator(iterator), |this| {
            Ok(ir::Block {
                name: this.code.text(name),
                labels: this.arena.collect(labels.iter().map(|label| this.body_expr(label, this.scope.is_lazy))),
                body: this.body(content.body, block.header)?,
                dynamic: Some(Dynamic { for_each }),
            })
        })
    }
}

fn dynamic_content<'s>(block: &Block<'s>) -> Parsed<&'s Block<'s>> {
    let mut names = block.body.attributes.iter().map(|attribute| attribute.name);
    let stray = names.find(|name| !matches!(name.text, "for_each" | "iterator" | "labels"));
    let span = match (stray, block.body.blocks) {
        (None, [content]) if content.name.text == "content" => return check_labels(content, 0).map(|()| content),
        (Some(argument), _) => argument.span,
        (None, []) => block.header,
        (None, blocks @ [.., last]) => blocks.iter().find(|block| block.name.text != "content").unwrap_or(last).header,
    };
    let detail = "A `dynamic` block holds `for_each`, perhaps `iterator` and `labels`, and one `content` block.";
    Err(SourceError::new(span, Code::InvalidDynamicBlock, detail))
}
