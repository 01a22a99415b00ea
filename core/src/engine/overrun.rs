//! Stopping a root that has passed a limit, while the others in its batches go on.

use super::Cohort;
use super::chunk::Chunk;
use crate::eval::{Overrun, Scope};
use crate::graph::RootId;
use crate::id::Id;
use crate::ir::Span;
use crate::limits::Limit;
use crate::raw_diagnostic::{At, RawDiagnostic};

/// What a lane may hold outside any expression before it counts against the limit on memory.
const HELD_ALLOWANCE: usize = 64 << 10;

impl<'a> Cohort<'a> {
    pub(super) fn overrun(&self, root: RootId) -> Option<RawDiagnostic<'a>> {
        let Overrun { error, span, node } = self.ledger.overrun(root.index())?;
        let site = node.map_or(self.graph.roots[root].site(), |node| self.graph.nodes[node].site);
        Some(RawDiagnostic::of_error(At::Span(site, *span), error))
    }
}

impl Chunk<'_, '_> {
    /// Fails the live lanes of each root that has passed a limit. What was computed in them means nothing.
    #[inline]
    pub fn stop_overrun(&self) {
        if !self.cohort.ledger.has_overrun() {
            return;
        }
        let mut failed = None;
        for lane in self.live_lanes().filter(|&lane| self.cohort.ledger.overrun(self.account(lane)).is_some()) {
            let node = Some(self.lanes[lane].node);
            if std::mem::replace(&mut failed, node) != node {
                self.cohort
                    .overrun(self.site(lane).root)
                    .into_iter()
                    .for_each(|diagnostic| self.report(lane, diagnostic));
            }
            self.stop(lane);
        }
    }

    /// Counts a large value that the lane has copied, or will write out, however much of it is shared.
    #[inline]
    pub fn hold(&self, lane: usize, bytes: usize, span: Span) {
        let ledger = &self.cohort.ledger;
        if bytes > HELD_ALLOWANCE
            && let Err(error) = ledger.spend(self.account(lane), self.arena.limits(), Limit::Memory, bytes)
        {
            ledger.close(self.account(lane), Overrun { error, span, node: self.node(lane) });
            self.stop_overrun();
        }
    }
}
