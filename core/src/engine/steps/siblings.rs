//! Provisioners that name the instances of their own resource.

use crate::diagnostic::Code;
use crate::engine::lane::LaneContext;
use crate::ir::ResourceId;
use crate::raw_diagnostic::RawDiagnostic;
use crate::results::{Expanded, Instance};

/// Every instance waits for those that its provisioners name, so any two that are named wait for each other.
pub(super) fn refuse_cycle<'a>(lane: LaneContext<'_, 'a>, id: ResourceId, instances: &Expanded<'a, Instance<'a>>) {
    let named = lane.graph().named_siblings(lane.node());
    let is_named = |instance: &&Instance<'a>| named.iter().any(|key| key.is_none_or(|key| key == instance.key));
    if (0..instances.repetitions.len()).any(|at| instances.of(at).iter().filter(is_named).count() > 1) {
        let resource = &lane.module().declared.resources[id];
        let detail = format!(
            "The instances of {} wait for each other, since their provisioners name them. Use `self`.",
            resource.name
        );
        lane.report(RawDiagnostic::error(lane.at(resource.span), Code::DependencyCycle, detail));
    }
}
