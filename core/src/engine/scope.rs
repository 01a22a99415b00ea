//! What a chunk's expressions see: the results of earlier waves, gathered into columns.

use bumpalo::Bump;

use super::chunk::{Chunk, Lane};
use super::workspace::WORKSPACE;
use super::{Batching, ModuleInstance, Repetition};
use crate::address::Key;
use crate::diagnostic::{Code, EvalError};
use crate::eval::{Lanes, Scope, World};
use crate::graph::NodeId;
use crate::id::Id;
use crate::ir::{CallId, ModuleTree, Node, Op, Output, OutputId, PathKind, Repeat};
use crate::job::Goal;
use crate::plan;
use crate::provider::ProviderError;
use crate::value::{Cause, Marks, Type, Unknown, Value};

impl<'a> Scope<'a> for Chunk<'_, 'a> {
    fn read<'s>(&self, op: Op, scratch: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError> {
        let own = || self.own.map(|own| self.each_lane(scratch, |lane| own.get(lane)));
        Ok(match op {
            Op::Variable(id) => {
                let is_own = self.cohort.graph.nodes[self.lanes[0].node].node == Node::Variable(id);
                is_own.then(own).flatten().unwrap_or_else(|| self.gather(Node::Variable(id), scratch))
            }
            Op::Local(id) => self.gather(Node::Local(id), scratch),
            Op::Resource(id) => match self.own_resource {
                Some((own, value)) if own == id => Lanes::Same(value),
                _ => self.gather(Node::Resource(id), scratch),
            },
            Op::Module(call) => self.gather(Node::Join(call), scratch),
            Op::Output { call, name } => self.gather_output(call, self.module.code.name(name), scratch)?,
            Op::Each(part) => self.each_lane(scratch, |lane| self.lanes[lane].each[part as usize]),
            Op::This => own().unwrap_or(Lanes::Same(Value::DYNAMIC)),
            // Without files, a module's verdict serves every folder that it is called from.
            Op::Path(_) if self.cohort.validating && !self.module.nodes.reads_surroundings => {
                Lanes::Same(self.arena.unknown(&Type::String))
            }
            Op::Path(PathKind::Module) => self.each_site(scratch, |lane| self.site(lane).tree.path),
            Op::Path(PathKind::Cwd) => self.each_site(scratch, |lane| self.job(lane).files.folder()),
            Op::Path(PathKind::Root) => Lanes::Same(Value::Str(&".")),
            Op::Workspace => self.each_lane(scratch, |lane| self.workspace(lane)),
            Op::Applying => Lanes::Same(self.arena.mark(Value::Bool(self.cohort.moment.is_some()), Marks::EPHEMERAL)),
            _ => return Err(EvalError::new(Code::InvalidExpression, "This op reads nothing.")),
        })
    }

    fn keyed_output(&self, lane: usize, call: CallId, key: Value<'a>, name: &'a str) -> Result<Value<'a>, EvalError> {
        let declared = &self.module.declared.calls[call];
        if self.cohort.validating {
            return Ok(Value::DYNAMIC);
        }
        let parent = self.lanes[lane].instance as usize;
        let expanded = self.cohort.call_result(self.site(lane).node(Node::Expansion(call)));
        let key_type = match (expanded.repetitions.get(parent), declared.repeat) {
            (Some(&Repetition::Undecided(unknown)), _) => return Ok(unknown),
            (_, Repeat::Count(_)) => &Type::Number,
            _ => &Type::String,
        };
        let wanted = self.arena.convert(key, key_type).ok().and_then(Key::of).or(key.is_null().then_some(Key::None));
        let Some(instance) = wanted.and_then(|key| expanded.find(parent, key, ModuleInstance::key)) else {
            return Err(match Key::of(key) {
                Some(key) => {
                    EvalError::new(Code::InvalidIndex, format!("module.{} has no instance {key}.", declared.name))
                }
                None => EvalError::new(Code::ModuleIsNotEnabled, format!("module.{} is null.", declared.name)),
            });
        };
        Ok(match self.find_output(lane, call, name)? {
            Some(node) => self.cohort.results[node].value(instance),
            None => self.missing_module(lane, call),
        })
    }

    fn call_provider(
        &self,
        lane: usize,
        [source, name]: [&'a str; 2],
        arguments: &[Value<'a>],
    ) -> Result<Value<'a>, EvalError> {
        if self.cohort.options.goal == Goal::Expand {
            let origin =
                self.arena.str(&format!("provider::{}::{name}()", source.rsplit('/').next().unwrap_or(source)));
            let marks = arguments.iter().fold(Marks::NONE, |marks, argument| marks | argument.deep_marks());
            return Ok(self.arena.mark(self.born(lane, Cause::Schema, origin, Value::DYNAMIC), marks));
        }
        let provider = self.job(lane).provider(self.arena, source);
        match provider.and_then(|provider| plan::call_function(self.arena, provider, name, arguments)) {
            Ok(result) => Ok(result),
            Err(ProviderError::Pending) => {
                self.suspend(lane);
                Ok(Value::DYNAMIC)
            }
            Err(ProviderError::Refused(_)) if arguments.iter().any(|argument| !argument.deep_marks().is_empty()) => {
                Err(EvalError::new(
                    Code::ProviderFunctionFailed,
                    "The reason is hidden, since an argument is sensitive.",
                ))
            }
            Err(ProviderError::Refused(diagnostics)) => {
                let said: Vec<_> =
                    diagnostics.iter().map(|said| format!("{}: {}", said.summary, said.detail)).collect();
                Err(EvalError::new(Code::ProviderFunctionFailed, said.join(" ")))
            }
        }
    }

    fn provider_source(&self, local_name: &'a str) -> Option<&'a str> {
        let mut requirements = self.module.declared.requirements.iter();
        requirements.find(|required| required.local_name == local_name).map(|required| required.source)
    }

    fn world(&self, lane: usize) -> Option<World<'a>> {
        let job = self.job(lane);
        let timestamp = (!self.cohort.validating).then_some(self.cohort.options.timestamp);
        Some(World { disk: Some((job.files, job.syntax)), timestamp, moment: self.cohort.moment, template_depth: 0 })
    }

    fn allows_kernels(&self) -> bool {
        self.cohort.batching == Batching::Full
    }

    fn account(&self, lane: usize) -> usize {
        self.site(lane).root.index()
    }

    fn node(&self, lane: usize) -> Option<NodeId> {
        (!self.cohort.validating).then(|| self.lanes[lane].node)
    }
}

impl<'a> Chunk<'_, 'a> {
    #[inline]
    fn each_lane<'s>(&self, scratch: &'s Bump, mut value: impl FnMut(usize) -> Value<'a>) -> Lanes<'s, 'a> {
        match self.len() {
            1 => Lanes::Same(value(0)),
            len => Lanes::compact(scratch.alloc_slice_fill_with(len, value)),
        }
    }

    fn each_site<'s>(&self, scratch: &'s Bump, text: impl Fn(usize) -> &'a str) -> Lanes<'s, 'a> {
        self.each_lane(scratch, |lane| self.arena.shared_string(text(lane)))
    }

    fn workspace(&self, lane: usize) -> Value<'a> {
        const UNKNOWN: Value<'static> = Value::Unknown(&Unknown::of(&Type::String).not_null());
        match self.job(lane).workspace.name() {
            Some(name) => self.arena.shared_string(name),
            None => self.born(lane, Cause::Workspace, WORKSPACE, UNKNOWN),
        }
    }

    fn gather<'s>(&self, node: Node, scratch: &'s Bump) -> Lanes<'s, 'a> {
        let position = self.module.nodes.position(node);
        self.each_lane(scratch, |lane| {
            self.cohort.results[self.site(lane).node_at(position)].value(self.lanes[lane].instance as usize)
        })
    }

    /// A call that does not repeat has one instance for each of its caller's, so their numbers agree.
    fn gather_output<'s>(&self, call: CallId, name: &'a str, scratch: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError> {
        if self.cohort.validating {
            let Ok(child) = &self.site(0).tree.children[call] else { return Ok(Lanes::Same(Value::DYNAMIC)) };
            let outputs = &child.module.declared.outputs;
            let id = outputs.find(name, |output| output.name).ok_or_else(|| self.no_output(call, name))?;
            return Ok(Lanes::Same(self.arena.unknown(self.output_type(&outputs[id]))));
        }
        let mut found = (self.lanes[0].site, self.find_output(0, call, name)?);
        Ok(self.each_lane(scratch, |lane| {
            let Lane { site, instance, .. } = self.lanes[lane];
            if site != found.0 {
                found = (
                    site,
                    self.find_output(lane, call, name).unwrap_or_else(|error| {
                        self.fail(lane, self.module.declared.calls[call].span, &error);
                        None
                    }),
                );
            }
            match found.1 {
                Some(node) => self.cohort.results[node].value(instance as usize),
                None => self.missing_module(lane, call),
            }
        }))
    }

    /// `None` if the called module is missing.
    fn find_output(&self, lane: usize, call: CallId, name: &str) -> Result<Option<NodeId>, EvalError> {
        let Some(child) = self.site(lane).children[call].map(|child| &self.cohort.graph.sites[child]) else {
            return Ok(None);
        };
        let output: OutputId = child.output(name).ok_or_else(|| self.no_output(call, name))?;
        Ok(Some(child.node(Node::Output(output))))
    }

    fn no_output(&self, call: CallId, name: &str) -> EvalError {
        let call = self.module.declared.calls[call].name;
        EvalError::new(Code::UnknownModuleOutput, format!("module.{call} declares no output named {name:?}."))
    }

    /// Any output of a module that could not be fetched.
    pub(super) fn missing_module(&self, lane: usize, call: CallId) -> Value<'a> {
        let expansion = self.site(lane).node(Node::Expansion(call));
        self.cohort.results[expansion].value(self.lanes[lane].instance as usize)
    }

    /// A call as the validation lane sees it.
    pub(super) fn unknown_module(&self, caller: &ModuleTree<'a>, call: CallId) -> Value<'a> {
        let (Ok(child), Repeat::Once) = (&caller.children[call], self.module.declared.calls[call].repeat) else {
            return Value::DYNAMIC;
        };
        let types = child.module.declared.outputs.rows.iter().map(|output| self.output_type(output));
        self.arena.unknown(self.arena.object_type(child.module.nodes.output_shape, self.arena.collect(types)))
    }

    fn output_type(&self, output: &Output<'a>) -> &'a Type<'a> {
        output.constraint.map_or(&Type::Any, |ty| self.arena.without_optional(ty))
    }
}
