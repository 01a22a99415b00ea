//! The `lifecycle` block of a resource.

use tfwave_core::address::Mode;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{self, Lifecycle, Op, Part, ResourceId, Span, Trigger};
use tfwave_core::value::{Path, PathStep};

use super::lowerer::{Lowerer, Scope};
use super::reference::{Cursor, is_keyword};
use crate::syntax::{Block, Expr, Kind, Parsed, SourceError, Step, StepKind};

impl<'a, 's> Lowerer<'a, 's> {
    pub fn lifecycle(&mut self, id: ResourceId, resource: &Block<'s>, mode: Mode, scope: Scope<'s>) -> Lifecycle<'a> {
        let Some(block) = self.report.single(resource, "lifecycle") else { return Lifecycle::default() };
        let conditions = Lifecycle {
            preconditions: self.conditions(block, "precondition", scope),
            postconditions: self.conditions(block, "postcondition", Scope { has_self: true, ..scope }),
            ..Lifecycle::default()
        };
        self.refuse_own_name(id, &conditions);
        let arguments =
            ["enabled", "create_before_destroy", "prevent_destroy", "ignore_changes", "replace_triggered_by"];
        let first = usize::from(!self.is_tofu());
        if mode != Mode::Managed {
            self.report.allow_only(block, &arguments[first..1], &["precondition", "postcondition"]);
            return conditions;
        }
        self.report.allow_only(block, &arguments[first..], &["precondition", "postcondition", "action_trigger"]);
        self.add_action_triggers(id, block, scope);
        let ignored = block.body.value("ignore_changes").and_then(|expr| self.unwrap_json(expr).ok());
        let ignore_all_changes = ignored.is_some_and(|expr| expr.keyword() == Some("all"));
        let ignored = if ignore_all_changes { &[] } else { self.list_argument(block, "ignore_changes") };
        let triggers = self.list_argument(block, "replace_triggered_by");
        Lifecycle {
            create_before_destroy: self.flag(block, "create_before_destroy").unwrap_or(false),
            prevent_destroy: self.flag(block, "prevent_destroy").unwrap_or(false),
            ignore_all_changes,
            ignore_changes: self.each(ignored, Self::ignored_path),
            replace_triggered_by: self.each(triggers, |this, entry| {
                let trigger = this.within(scope, |this| this.trigger(entry));
                this.report.ok(trigger)
            }),
            ..conditions
        }
    }

    fn refuse_own_name(&mut self, id: ResourceId, lifecycle: &Lifecycle<'a>) {
        let conditions = lifecycle.preconditions.iter().chain(lifecycle.postconditions);
        for expr in conditions.flat_map(|condition| [condition.test, condition.message]) {
            if self.code.ops_of(expr).contains(&Op::Resource(id)) {
                let detail = "A resource's conditions cannot name that resource. A `postcondition` can use `self`.";
                self.report.error(self.code.span(expr), Code::ReferenceOutOfPlace, detail);
            }
        }
    }

    fn ignored_path(&mut self, entry: &Expr<'s>) -> Option<(Path<'a>, Span)> {
        if let Kind::String("*") | Kind::JsonString("*") = entry.kind {
            self.report.error(
                entry.span,
                Code::OutdatedWildcard,
                "To ignore everything, write `ignore_changes = all`.",
            );
            return None;
        }
        let (root, steps) = self.bare_reference(entry)?;
        // A key that no collection can have matches nothing.
        Some((self.path(Some(root.text), steps)?, entry.span))
    }

    fn trigger(&mut self, entry: &Expr<'s>) -> Parsed<Trigger<'a>> {
        let reference = self.unwrap_json(entry)?.rooted().filter(|(root, _)| !is_keyword(root.text));
        let (root, steps) = reference.ok_or_else(|| invalid_trigger(entry.span))?;
        let mut cursor = Cursor::new(root, steps);
        let resource = self.resource_reference(&mut cursor)?;
        let (key, steps) = match cursor.rest() {
            [Step { kind: StepKind::Index(key), .. }, steps @ ..] => (Some(self.trigger_key(key)?), steps),
            steps => (None, steps),
        };
        let mut path = Vec::new();
        let mut computed = Vec::new();
        for step in steps {
            let written = step.is_static().then(|| self.path(None, std::slice::from_ref(step))).flatten();
            match (written, step.kind) {
                (Some(written), _) => path.extend(written),
                (None, StepKind::Index(key)) => {
                    computed.push((path.len(), self.trigger_key(key)?));
                    path.push(PathStep::Index(0));
                }
                _ => return Err(invalid_trigger(entry.span)),
            }
        }
        Ok(Trigger {
            span: entry.span,
            resource,
            key,
            path: self.arena.slice(&path),
            computed: self.arena.slice(&computed),
        })
    }

    /// A key that reads nothing but `count.index` or `each.key`.
    pub fn trigger_key(&mut self, key: &Expr<'s>) -> Parsed<ir::Expr> {
        let lowered = self.expr(key);
        let is_allowed = |op: &Op| *op == Op::Each(Part::Key) || !op.is_read();
        if self.code.ops_of(lowered).iter().all(is_allowed) { Ok(lowered) } else { Err(invalid_trigger(key.span)) }
    }
}

fn invalid_trigger(span: Span) -> Box<SourceError> {
    let detail = "Each entry names a resource or one of its attributes, and a key can use only `count.index` or \
                  `each.key`. To follow another value, put it in a `terraform_data` and name that.";
    SourceError::new(span, Code::InvalidEntryInReplaceTriggeredBy, detail)
}
