//! Resources of every mode, and the meta-arguments that they share with module calls.

use tfwave_core::address::{Mode, ResourceName};
use tfwave_core::diagnostic::Code;
use tfwave_core::id::Id;
use tfwave_core::ir::{self, CheckId, Op, Repeat, Resource, ResourceId};

use super::body::Meta;
use super::gather::{Named, position};
use super::lowerer::{Lowerer, Scope};
use super::reference::Cursor;
use crate::syntax::{Block, Expr};

const ARGUMENTS: &[&str] = &["count", "for_each", "provider", "depends_on"];
const MANAGED: Meta = Meta { arguments: ARGUMENTS, blocks: &["lifecycle", "connection", "provisioner", "locals"] };
const UNMANAGED: Meta = Meta { arguments: ARGUMENTS, blocks: &["lifecycle", "locals"] };

impl<'a, 's> Lowerer<'a, 's> {
    pub fn resource(
        &mut self,
        id: ResourceId,
        &Named { key: [keyword, type_name, name], block, check }: &Named<'s>,
    ) -> Option<Resource<'a>> {
        let (mode, meta) = match keyword {
            "action" => return self.action(block, type_name, name),
            "data" => (Mode::Data, &UNMANAGED),
            "ephemeral" => (Mode::Ephemeral, &UNMANAGED),
            _ => (Mode::Managed, &MANAGED),
        };
        self.refuse_reserved_blocks(block, &["locals"]);
        if check.is_some() {
            self.check_scoped_data(block);
        }
        let outer = Scope { check, ..Scope::MODULE };
        let repeat = self.repeat(block);
        let scope = outer.repeated(repeat);
        let (connection, provisioners) =
            if mode == Mode::Managed { self.provisioners(block, scope) } else { (None, &[][..]) };
        let provider = self.provider_of(block, type_name);
        let provider_key = block.body.value("provider").and_then(|expr| self.provider_key(expr, provider?, scope));
        Some(Resource {
            name: ResourceName { mode, type_name: self.code.text(type_name), name: self.arena.str(name) },
            span: block.header,
            repeat,
            depends_on: self.depends_on(block, outer),
            lifecycle: self.lifecycle(id, block, mode, scope),
            body: self.foreign_body(block, meta, scope)?,
            provider: provider?,
            provider_key,
            connection,
            provisioners,
            check: check.and_then(|check| position(&self.gathered.checks, check)).map(CheckId::new),
        })
    }

    fn check_scoped_data(&mut self, block: &Block<'s>) {
        let arguments = ["count", "for_each"].into_iter().filter_map(|name| block.body.attribute(name));
        let blocks = block.body.blocks_named("lifecycle").map(|lifecycle| lifecycle.name);
        for name in arguments.map(|argument| argument.name).chain(blocks) {
            let detail = format!("A data source inside a `check` block cannot have `{}`.", name.text);
            self.report.error(name.span, Code::InvalidDataSourceInCheck, detail);
        }
    }

    pub fn refuse_reserved_blocks(&mut self, outer: &Block<'s>, reserved: &[&str]) {
        for block in outer.body.blocks.iter().filter(|block| reserved.contains(&block.name.text)) {
            let detail = format!("This `{}` block cannot hold a `{}` block.", outer.name.text, block.name.text);
            self.report.error(block.name.span, Code::ReservedName, detail);
        }
    }

    pub fn repeat(&mut self, block: &Block<'s>) -> Repeat {
        let count = block.body.attribute("count");
        let for_each = block.body.attribute("for_each");
        match (self.enabled(block), count.or(for_each)) {
            (Some(enabled), None) => return Repeat::Enabled(self.expr(&enabled.value)),
            (Some(_), Some(other)) => {
                let detail = format!("A block can have `enabled` or `{}`, but not both.", other.name.text);
                self.report.error(other.name.span, Code::ConflictingArguments, detail);
            }
            (None, _) => {}
        }
        match (count, for_each) {
            (None, None) => Repeat::Once,
            (Some(count), None) => Repeat::Count(self.expr(&count.value)),
            (count, Some(for_each)) => {
                if count.is_some() {
                    let detail = "A block can have `count` or `for_each`, but not both.";
                    self.report.error(for_each.name.span, Code::ConflictingArguments, detail);
                }
                Repeat::ForEach(self.expr(&for_each.value))
            }
        }
    }

    pub fn depends_on(&mut self, block: &Block<'s>, scope: Scope<'s>) -> &'a [ir::Expr] {
        let entries = self.list_argument(block, "depends_on");
        self.within(scope, |this| this.each(entries, Self::dependency))
    }

    fn dependency(&mut self, entry: &Expr<'s>) -> Option<ir::Expr> {
        let (root, steps) = self.bare_reference(entry)?;
        let mut cursor = Cursor::new(root, steps);
        let op = self.resolve(&mut cursor);
        let op = self.report.ok(op)?;
        let rest = match (op, cursor.rest()) {
            (Op::Resource(_) | Op::Module(_), [key, rest @ ..]) if key.literal_key().is_some() => rest,
            (_, rest) => rest,
        };
        if rest.len() > usize::from(matches!(op, Op::Module(_))) {
            let detail = "`depends_on` names a whole resource or module, not one of its attributes.";
            self.report.error(entry.span, Code::InvalidDependency, detail);
        }
        let first = self.code.push(op, entry.span);
        Some(ir::Expr { first, result: self.steps(first, cursor.rest(), entry.span) })
    }
}
