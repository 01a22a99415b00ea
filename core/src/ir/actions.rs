//! When actions are invoked. An `action` block itself is a [`Resource`](super::Resource) of its own mode.

use super::{Expr, ResourceId, Span};
use crate::id::define_id;

define_id!(pub ActionTriggerId, "trigger");

/// An `action_trigger` block in the `lifecycle` of `resource`.
#[derive(Clone, Copy, Debug)]
pub struct ActionTrigger<'a> {
    pub span: Span,
    pub resource: ResourceId,
    /// Its place among the triggers of that resource.
    pub position: usize,
    pub events: &'a [Event],
    pub condition: Option<Expr>,
    pub actions: &'a [TriggeredAction],
}

/// An entry of `actions`: `action.type.name[key]`.
#[derive(Clone, Copy, Debug)]
pub struct TriggeredAction {
    pub span: Span,
    pub action: ResourceId,
    pub key: Option<Expr>,
}

/// A replacement counts as a creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    BeforeCreate,
    BeforeUpdate,
    AfterCreate,
    AfterUpdate,
}

impl Event {
    pub fn named(keyword: &str) -> Option<Self> {
        match keyword {
            "before_create" => Some(Event::BeforeCreate),
            "before_update" => Some(Event::BeforeUpdate),
            "after_create" => Some(Event::AfterCreate),
            "after_update" => Some(Event::AfterUpdate),
            _ => None,
        }
    }

    pub fn is_before(self) -> bool {
        matches!(self, Event::BeforeCreate | Event::BeforeUpdate)
    }

    pub fn is_creation(self) -> bool {
        matches!(self, Event::BeforeCreate | Event::AfterCreate)
    }
}
