//! `local-exec` provisioners.

use std::task::Poll;

use super::{Applier, TaskResult, Unfinished};
use crate::apply::{Deed, LocalExec};
use crate::diagnostic::{Code, EvalError, Severity};
use crate::engine::chunk::Chunk;
use crate::engine::lane::{Lane, LaneContext};
use crate::eval::Lanes;
use crate::graph::{NodeId, SiteId};
use crate::ir::{Node, Provisioner};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::{Type, Value};

/// The provisioners that an object has yet to get.
pub(super) struct Provisioning<'a> {
    lane: Lane<'a>,
    /// The next is last.
    left: Vec<&'a Provisioner<'a>>,
    running: Option<LocalExec<'a>>,
}

impl<'a> Provisioning<'a> {
    pub const FIRST_PHASE: u8 = 3;

    pub fn new(lane: Lane<'a>, provisioners: &'a [Provisioner<'a>], on_destroy: bool) -> Self {
        let left = provisioners.iter().rev().filter(|provisioner| provisioner.on_destroy == on_destroy).collect();
        Self { lane, left, running: None }
    }

    pub fn is_empty(&self) -> bool {
        self.left.is_empty()
    }
}

impl<'a> Applier<'_, 'a> {
    pub(super) fn provision(
        &mut self,
        task: usize,
        deed: Deed<'a>,
        own: Value<'a>,
        work: &mut Provisioning<'a>,
    ) -> TaskResult {
        while let Some(&provisioner) = work.left.last() {
            self.assignment.dice.rewind(task, Provisioning::FIRST_PHASE.wrapping_add(work.left.len() as u8));
            let command = work.running.take().map_or_else(|| self.command(work.lane, own, provisioner), Ok)?;
            let Poll::Ready(ended) = self.stage.run(task, deed, work.running.insert(command)) else {
                return Err(Unfinished::Pending);
            };
            work.left.pop();
            work.running = None;
            if let Err(detail) = ended {
                let diagnostic = RawDiagnostic::error(
                    At::Span(work.lane.site, provisioner.body.span),
                    Code::ProvisionerFailed,
                    detail,
                );
                // A command that was cut short has not merely failed, so its object must stay tainted.
                let goes_on = provisioner.continue_on_failure && !self.stage.is_interrupted();
                let severity = if goes_on { Severity::Warning } else { Severity::Error };
                self.report_diagnostic(diagnostic.with_severity(severity).about(deed.address))?;
            }
        }
        Ok(())
    }

    fn command(&mut self, lane: Lane<'a>, own: Value<'a>, provisioner: &Provisioner<'a>) -> TaskResult<LocalExec<'a>> {
        let own_resource = if provisioner.on_destroy { None } else { self.own_resource(lane, own) };
        self.attempt(lane, |lane| {
            local_exec(Chunk { own: Some(Lanes::Same(own)), own_resource, ..*lane.chunk }.lane(0), provisioner)
        })
    }

    /// Those of the resource's block or, if it has none, of the `removed` block that names it.
    pub(super) fn destroy_provisioners(&self, node: NodeId) -> Option<(SiteId, &'a [Provisioner<'a>])> {
        let graph = &self.cohort.results.graph;
        let declaration = match graph.nodes[node].node {
            Node::Resource(id) => Some((graph.nodes[node].site, id)),
            _ => graph.orphans.get(&node)?.declaration,
        };
        match declaration {
            Some((site, id)) => Some((site, graph.sites[site].declared().resources[id].provisioners)),
            None => graph.orphans.get(&node)?.provisioners,
        }
    }
}

fn local_exec<'a>(lane: LaneContext<'_, 'a>, provisioner: &Provisioner<'a>) -> Option<LocalExec<'a>> {
    let mut exec = LocalExec::default();
    for attribute in provisioner.body.attributes {
        let ty = match attribute.name {
            "interpreter" => &Type::List(&Type::String),
            "environment" => &Type::Map(&Type::String),
            "quiet" => &Type::Bool,
            _ => &Type::String,
        };
        let given = lane.try_evaluate(attribute.value)?;
        exec.is_secret |= !given.deep_marks().is_empty();
        let Some(value) =
            lane.arena().convert(lane.arena().unmark_deep(given), ty).ok().filter(|it| !it.holds_unknown())
        else {
            let error = EvalError::new(Code::InvalidProvisioner, format!("`{}` must be a known {ty}.", attribute.name));
            lane.fail_at(attribute.value, &error);
            return None;
        };
        match attribute.name {
            "command" => exec.command = value.as_str().unwrap_or_default(),
            "working_dir" => exec.working_dir = value.as_str().unwrap_or_default(),
            "interpreter" => exec.interpreter.extend(value.children().iter().filter_map(|word| word.as_str())),
            "quiet" => exec.is_quiet = matches!(value, Value::Bool(true)),
            _ => {
                let entries = value.as_record().into_iter().flat_map(|record| record.entries());
                exec.environment.extend(entries.filter_map(|(name, value)| Some((name, value.as_str()?))));
            }
        }
    }
    if exec.command.is_empty() {
        lane.fail(provisioner.body.span, &EvalError::new(Code::InvalidProvisioner, "`command` cannot be empty."));
    }
    Some(exec)
}
