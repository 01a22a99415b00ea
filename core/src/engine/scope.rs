//! What a chunk's expressions see: the results of earlier waves, gathered into columns.

use bumpalo::Bump;

use super::Batching;
use super::chunk::Chunk;
use super::lane::LaneContext;
use super::steps::module_outputs;
use super::workspace::WORKSPACE;
use crate::diagnostic::{Code, EvalError};
use crate::eval::{Coding, Lanes, Scope, World};
use crate::graph::NodeId;
use crate::ir::{CallId, Node, Op, PathKind};
use crate::plan;
use crate::provider::ProviderError;
use crate::value::{Cause, Marks, Type, Unknown, Value};

impl<'a> Scope<'a> for Chunk<'_, 'a> {
    fn read<'s>(&'s self, op: Op, scratch: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError> {
        let text = |text: fn(LaneContext<'_, 'a>) -> &'a str| {
            each_run(self, self.runs.sites, scratch, |lane| self.arena.shared_string(text(lane)))
        };
        Ok(match op {
            Op::Variable(id) => {
                let is_own = self.results.graph.nodes[self.lanes[0].node].node == Node::Variable(id);
                self.own.filter(|_| is_own).unwrap_or_else(|| gather(self, Node::Variable(id), scratch))
            }
            Op::Local(id) => gather(self, Node::Local(id), scratch),
            Op::Resource(id) => match self.own_resource {
                Some((own, value)) if own == id => Lanes::Same(value),
                _ => gather(self, Node::Resource(id), scratch),
            },
            Op::Module(call) => gather(self, Node::Join(call), scratch),
            Op::Output { call, name } => gather_output(self, call, self.module.code.name(name), scratch)?,
            Op::Each(part) => each_lane(self, scratch, |lane| lane.own().each[part as usize]),
            Op::This => self.own.unwrap_or(Lanes::Same(Value::DYNAMIC)),
            // Without files, what validation finds in a module serves every folder that it is called from.
            Op::Path(_) if self.mode().isolates_modules() && !self.module.nodes.reads_surroundings => {
                Lanes::Same(self.arena.unknown(&Type::String))
            }
            Op::Path(PathKind::Module) => text(|lane| lane.site().tree.path),
            Op::Path(PathKind::Cwd) => text(|lane| lane.job().files.folder()),
            Op::Path(PathKind::Root) => Lanes::Same(Value::Str(&".")),
            Op::Workspace => each_lane(self, scratch, workspace),
            Op::Applying => Lanes::Same(self.arena.mark(Value::Bool(self.settings.moment.is_some()), Marks::EPHEMERAL)),
            _ => return Err(EvalError::new(Code::InvalidExpression, "This op reads nothing.")),
        })
    }

    fn keyed_output(&self, lane: usize, call: CallId, key: Value<'a>, name: &'a str) -> Result<Value<'a>, EvalError> {
        module_outputs::keyed(self.lane(lane), call, key, name)
    }

    fn call_provider(
        &self,
        lane: usize,
        [source, name]: [&'a str; 2],
        arguments: &[Value<'a>],
    ) -> Result<Value<'a>, EvalError> {
        let lane = self.lane(lane);
        if !self.mode().starts_plugins() {
            let origin =
                self.arena.str(&format!("provider::{}::{name}()", source.rsplit('/').next().unwrap_or(source)));
            let marks = arguments.iter().fold(Marks::NONE, |marks, argument| marks | argument.deep_marks());
            return Ok(self.arena.mark(lane.born(Cause::Schema, origin, Value::DYNAMIC), marks));
        }
        let provider = lane.job().provider(self.arena, source);
        match provider.and_then(|provider| plan::call_function(self.arena, provider, name, arguments)) {
            Ok(result) => Ok(result),
            Err(ProviderError::Pending) => {
                lane.suspend();
                Ok(Value::DYNAMIC)
            }
            Err(ProviderError::Refused(_)) if arguments.iter().any(|argument| !argument.deep_marks().is_empty()) => {
                Err(EvalError::new(
                    Code::ProviderFunctionFailed,
                    "The reason is hidden, since an argument is sensitive.",
                ))
            }
            Err(ProviderError::Refused(errors)) => {
                let said: Vec<_> = errors.iter().map(|said| format!("{}: {}", said.summary, said.detail)).collect();
                Err(EvalError::new(Code::ProviderFunctionFailed, said.join(" ")))
            }
        }
    }

    fn provider_source(&self, local_name: &'a str) -> Option<&'a str> {
        let mut requirements = self.module.declared.requirements.iter();
        requirements.find(|required| required.local_name == local_name).map(|required| required.source)
    }

    fn world(&self, lane: usize) -> Option<World<'a>> {
        let job = self.lane(lane).job();
        let timestamp = (!self.mode().isolates_modules()).then_some(self.settings.options.timestamp);
        Some(World { disk: Some((job.files, job.syntax)), timestamp, moment: self.settings.moment, template_depth: 0 })
    }

    fn allows_kernels(&self) -> bool {
        self.settings.batching != Batching::NoKernels
    }

    fn allows_dictionaries(&self) -> bool {
        self.settings.batching != Batching::NoDictionaries
    }

    fn account(&self, lane: usize) -> usize {
        self.lane(lane).account()
    }

    fn node(&self, lane: usize) -> Option<NodeId> {
        self.lane(lane).traced_node()
    }
}

#[inline]
fn each_lane<'s, 'a>(
    chunk: &Chunk<'_, 'a>,
    scratch: &'s Bump,
    mut value: impl FnMut(LaneContext<'_, 'a>) -> Value<'a>,
) -> Lanes<'s, 'a> {
    match chunk.len() {
        1 => Lanes::Same(value(chunk.lane(0))),
        len => Lanes::compact(scratch.alloc_slice_fill_with(len, |index| value(chunk.lane(index)))),
    }
}

/// Like [`each_lane`], for a `value` that is the same in all the lanes of each of `runs`.
#[inline]
fn each_run<'s, 'a>(
    chunk: &Chunk<'_, 'a>,
    runs: Option<&'s Coding<'s>>,
    scratch: &'s Bump,
    mut value: impl FnMut(LaneContext<'_, 'a>) -> Value<'a>,
) -> Lanes<'s, 'a> {
    match runs {
        Some(coding) => coding.column(scratch, |index| value(chunk.lane(index))),
        None => each_lane(chunk, scratch, value),
    }
}

fn workspace<'a>(lane: LaneContext<'_, 'a>) -> Value<'a> {
    const UNKNOWN: Value<'static> = Value::Unknown(&Unknown::of(&Type::String).not_null());
    match lane.job().workspace.name() {
        Some(name) => lane.arena().shared_string(name),
        None => lane.born(Cause::Workspace, WORKSPACE, UNKNOWN),
    }
}

fn gather<'s, 'a>(chunk: &Chunk<'s, 'a>, node: Node, scratch: &'s Bump) -> Lanes<'s, 'a> {
    let position = chunk.module.nodes.position(node);
    let result_in = |lane: LaneContext<'_, 'a>| &chunk.results[lane.site().node_at(position)];
    let has_one_value = |&first: &u32| result_in(chunk.lane(first as usize)).values.len() == 1;
    let runs = chunk.runs.sites.filter(|sites| sites.firsts.iter().all(has_one_value)).or(chunk.runs.modules);
    each_run(chunk, runs, scratch, |lane| result_in(lane).value(lane.module_instance()))
}

/// A call that does not repeat has one instance for each of its caller's, so their numbers agree.
fn gather_output<'s, 'a>(
    chunk: &Chunk<'s, 'a>,
    call: CallId,
    name: &'a str,
    scratch: &'s Bump,
) -> Result<Lanes<'s, 'a>, EvalError> {
    if chunk.mode().isolates_modules() {
        return module_outputs::unknown(chunk.lane(0), call, name).map(Lanes::Same);
    }
    let mut site = chunk.lanes[0].site;
    let mut output = module_outputs::find(chunk.lane(0), call, name)?;
    Ok(each_run(chunk, chunk.runs.modules, scratch, |lane| {
        if lane.own().site != site {
            site = lane.own().site;
            output = module_outputs::find(lane, call, name).unwrap_or_else(|error| {
                lane.fail(chunk.module.declared.calls[call].span, &error);
                None
            });
        }
        match output {
            Some(node) => chunk.results[node].value(lane.module_instance()),
            None => module_outputs::of_missing_module(lane, call),
        }
    }))
}
