//! `action` blocks, and the `action_trigger` blocks that name them.

use tfwave_core::address::{Mode, ResourceName};
use tfwave_core::diagnostic::Code;
use tfwave_core::id::Id;
use tfwave_core::ir::{self, ActionTrigger, Event, Lifecycle, Op, Resource, ResourceId, TriggeredAction};

use super::body::Meta;
use super::lowerer::{Lowerer, Scope};
use crate::syntax::{Block, Expr, Parsed, SourceError, Step, StepKind};

impl<'a, 's> Lowerer<'a, 's> {
    pub fn action(&mut self, block: &Block<'s>, type_name: &'s str, name: &str) -> Option<Resource<'a>> {
        self.report.allow_only(block, &["count", "for_each", "provider"], &["config"]);
        let repeat = self.repeat(block);
        let body = match self.report.single(block, "config") {
            Some(config) => self.foreign_body(config, &Meta::NONE, Scope::MODULE.repeated(repeat))?,
            None => ir::Body { attributes: &[], blocks: &[], span: block.header },
        };
        Some(Resource {
            name: ResourceName { mode: Mode::Action, type_name: self.code.text(type_name), name: self.arena.str(name) },
            span: block.header,
            repeat,
            provider: self.provider_of(block, type_name)?,
            provider_key: None,
            body,
            depends_on: &[],
            lifecycle: Lifecycle::default(),
            connection: None,
            provisioners: &[],
            check: None,
        })
    }

    pub fn add_action_triggers(&mut self, resource: ResourceId, lifecycle: &Block<'s>, scope: Scope<'s>) {
        for (position, block) in self.report.unlabelled(lifecycle, "action_trigger").enumerate() {
            self.report.allow_only(block, &["events", "condition", "actions"], &[]);
            let events = self.events(block);
            let condition = block.body.value("condition").map(|expr| self.trigger_condition(expr, events, scope));
            let entries = self.filled_list(block, "actions");
            let actions = self.each(entries, |this, entry| {
                let triggered = this.within(scope, |this| this.triggered_action(entry));
                this.report.ok(triggered)
            });
            let span = block.header;
            self.action_triggers.push(ActionTrigger { span, resource, position, events, condition, actions });
        }
    }

    fn filled_list(&mut self, block: &Block<'s>, name: &'static str) -> &'s [Expr<'s>] {
        let entries = self.list_argument(block, name);
        if entries.is_empty() {
            let detail = format!("An `action_trigger` needs at least one entry in `{name}`.");
            self.report.error(block.header, Code::InvalidActionTrigger, detail);
        }
        entries
    }

    fn events(&mut self, block: &Block<'s>) -> &'a [Event] {
        let mut events = Vec::new();
        for entry in self.filled_list(block, "events") {
            let detail = match self.unwrap_json(entry).ok().and_then(|entry| Event::named(entry.keyword()?)) {
                Some(event) if events.contains(&event) => "This event is listed already.",
                Some(event) => {
                    events.push(event);
                    continue;
                }
                None => {
                    "An event is `before_create`, `after_create`, `before_update` or `after_update`, with no quotes."
                }
            };
            self.report.error(entry.span, Code::InvalidEvent, detail);
        }
        self.arena.slice(&events)
    }

    fn trigger_condition(&mut self, expr: &Expr<'s>, events: &[Event], scope: Scope<'s>) -> ir::Expr {
        let condition = self.within(scope, |this| this.expr(expr));
        let reads_instance = self.code.ops_of(condition).iter().any(|op| matches!(op, Op::Each(_)));
        if reads_instance && events.iter().any(|event| event.is_before()) {
            let detail = "With an event that comes before the change, a condition cannot read `count` or `each`.";
            self.report.error(expr.span, Code::ReferenceOutOfPlace, detail);
        }
        condition
    }

    fn triggered_action(&mut self, entry: &Expr<'s>) -> Parsed<TriggeredAction> {
        let invalid = || {
            let detail = "Each entry is `action.TYPE.NAME`, perhaps with a key that uses `count.index` or `each.key`.";
            SourceError::new(entry.span, Code::InvalidEntryInActions, detail)
        };
        let reference = self.unwrap_json(entry)?.rooted().filter(|(root, _)| root.text == "action");
        let Some((_, [type_name, name, rest @ ..])) = reference else { return Err(invalid()) };
        let (type_name, name) = type_name.attribute().zip(name.attribute()).ok_or_else(invalid)?;
        let key = match rest {
            [] => None,
            [Step { kind: StepKind::Index(key), .. }] => Some(self.trigger_key(key).map_err(|_| invalid())?),
            _ => return Err(invalid()),
        };
        let index = self.gathered.resource(["action", type_name, name]).ok_or_else(|| {
            let detail = format!("This module has no `action \"{type_name}\" \"{name}\"`.");
            SourceError::new(entry.span, Code::UndeclaredReference, detail)
        })?;
        Ok(TriggeredAction { span: entry.span, action: ResourceId::new(index), key })
    }
}
