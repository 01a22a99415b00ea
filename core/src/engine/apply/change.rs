//! Creates, updates, deletes, forgets or reads one object.

use super::provision::Provisioning;
use super::record::sensitive_paths;
use super::{Applier, Task, TaskResult, Unfinished};
use crate::address::Address;
use crate::apply::{Deed, Edit, PlannedChange, SensitivePaths, Verb};
use crate::diagnostic::Code;
use crate::engine::lane::Lane;
use crate::engine::steps::remote::{self, Topic, Whose};
use crate::engine::steps::{ResourceInstance, conditions, data, resource};
use crate::eval::Lanes;
use crate::graph::NodeId;
use crate::ir::{Resource, ResourceId};
use crate::outcome::Action;
use crate::plan::{Aftermath, Remote, Stored};
use crate::provider::{Object, ProviderError, Reply, ResourceSchema};
use crate::raw_diagnostic::RawDiagnostic;
use crate::results::Instance;
use crate::state::StoredObject;
use crate::value::Value;

#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub node: NodeId,
    pub schema: &'a ResourceSchema<'a>,
    pub change: &'a PlannedChange,
    /// The object as the plan found it.
    pub prior: Option<&'a StoredObject<'a>>,
    pub deed: Deed<'a>,
}

/// How far a change has come. Each phase keeps what the next sends, so that a resumed task repeats its call exactly.
pub(super) enum Phase<'a> {
    Fresh,
    Planning { prior: Option<Object<'a>>, config: Value<'a> },
    Applying { prior: Option<Object<'a>>, config: Value<'a>, planned: Object<'a> },
    Provisioning { object: Object<'a>, config: Value<'a>, provisioners: Provisioning<'a> },
    Checking(Value<'a>),
}

impl<'a> Applier<'_, 'a> {
    pub(super) fn carry_out(&mut self, mut work: Work<'a>, task: &mut Task<'a>) -> TaskResult {
        let address = work.deed.address;
        match work.deed.verb {
            Verb::Forget => {
                self.stage.edit(Edit::Remove(address, work.deed.deposed));
                self.stage.finish(work.deed);
                Ok(())
            }
            Verb::Delete => {
                work.deed.deposed = work.deed.deposed.or(self.deposed.get(&address).copied());
                self.delete(work, task)
            }
            _ => {
                let found = self.opened.get(&work.node).and_then(|it| Some((it.lane(address)?, it.id, it.resource)));
                let Some((lane, id, resource)) = found else {
                    let detail = format!("The plan changes {address}, which the configuration does not have.");
                    return self.report_diagnostic(RawDiagnostic::error(
                        self.place_of(work.node),
                        Code::InstancesContradictPlan,
                        detail,
                    ));
                };
                let instance = match work.deed.verb {
                    Verb::Read => self.read(work, task, lane, (id, resource))?,
                    _ => Instance { key: address.key, value: self.write(work, task, lane, resource)?, change: None },
                };
                if let Some(opened) = self.opened.get_mut(&work.node) {
                    opened.settle(lane, instance);
                }
                Ok(())
            }
        }
    }

    /// Creates or updates, and returns the new value.
    fn write(
        &mut self,
        work: Work<'a>,
        task: &mut Task<'a>,
        lane: Lane<'a>,
        resource: &'a Resource<'a>,
    ) -> TaskResult<Value<'a>> {
        let is_new = work.deed.verb == Verb::Create;
        loop {
            self.assignment.dice.rewind(task.vertex, task.phase.number());
            let topic = |config| Topic { body: Some(&resource.body), address: Some(work.deed.address), config };
            task.phase = match task.phase {
                Phase::Fresh => {
                    let config = self.final_config(work, lane, resource)?;
                    let prior = if is_new { None } else { Some(self.prior_object(work)?) };
                    self.stage.begin(work.deed);
                    Phase::Planning { prior, config }
                }
                Phase::Planning { prior, config } => {
                    let plan = |remote: &mut Remote<'_, 'a>| {
                        remote.plan_again(prior, config, &resource.lifecycle, &work.change.after)
                    };
                    Phase::Applying { prior, config, planned: self.ask(lane, topic(config), plan)? }
                }
                Phase::Applying { prior, config, planned } => {
                    let chance = self.assignment.dice.roll();
                    let aftermath =
                        self.ask(lane, topic(config), |remote| remote.apply(prior, planned, config, chance))?;
                    let object = aftermath.object;
                    let provisioners = Provisioning::new(lane, if is_new { resource.provisioners } else { &[] }, false);
                    if !object.value.is_null() {
                        self.depose(work);
                        // Until its provisioners have run, the object is not yet whole.
                        self.put(
                            work,
                            object,
                            config,
                            is_new && !(aftermath.errors.is_empty() && provisioners.is_empty()),
                        );
                    }
                    self.heed(lane, topic(config), aftermath)?;
                    Phase::Provisioning { object, config, provisioners }
                }
                Phase::Provisioning { object, config, ref mut provisioners } => {
                    if !provisioners.is_empty() {
                        self.provision(task.vertex, work.deed, object.value, provisioners)?;
                        self.put(work, object, config, false);
                    }
                    self.stage.finish(work.deed);
                    Phase::Checking(object.value)
                }
                Phase::Checking(value) => {
                    return self.attempt(lane, |lane| {
                        conditions::check_postconditions(lane.chunk, resource, Lanes::Same(value));
                        Some(value)
                    });
                }
            };
        }
    }

    fn delete(&mut self, work: Work<'a>, task: &mut Task<'a>) -> TaskResult {
        let Deed { address, deposed, .. } = work.deed;
        let each = [address.key.value(&self.arena).unwrap_or(Value::NULL), Value::NULL];
        let lane = Lane {
            node: work.node,
            site: self.cohort.results.graph.nodes[work.node].site,
            instance: 0,
            ordinal: 0,
            each,
        };
        let topic = |prior: Option<Object<'a>>| Topic {
            body: None,
            address: Some(address),
            config: prior.map_or(Value::NULL, |it| it.value),
        };
        loop {
            task.phase = match task.phase {
                Phase::Fresh | Phase::Checking(_) => {
                    let prior = self.prior_object(work)?;
                    self.stage.begin(work.deed);
                    // As in Terraform, an object that is tainted or deposed goes without them.
                    let is_whole = deposed.is_none() && work.prior.is_some_and(|prior| !prior.tainted);
                    let (site, provisioners) =
                        self.destroy_provisioners(work.node).filter(|_| is_whole).unwrap_or((lane.site, &[]));
                    let provisioners = Provisioning::new(Lane { site, ..lane }, provisioners, true);
                    Phase::Provisioning { object: prior, config: Value::Null(work.schema.block.ty), provisioners }
                }
                Phase::Provisioning { object: prior, config, ref mut provisioners } => {
                    self.provision(task.vertex, work.deed, prior.value, provisioners)?;
                    Phase::Planning { prior: Some(prior), config }
                }
                Phase::Planning { prior, config } => {
                    let object = prior.ok_or(Unfinished::Failed)?;
                    let private = self.ask(lane, topic(prior), |remote| remote.plan_deletion(object))?;
                    Phase::Applying { prior, config, planned: Object { value: config, private, ..object } }
                }
                Phase::Applying { prior, config, planned } => {
                    let aftermath =
                        self.ask(lane, topic(prior), |remote| remote.apply(prior, planned, config, [0; 16]))?;
                    // After an error the object stays as it was, since a provider often says nothing of it then.
                    self.heed(lane, topic(prior), aftermath)?;
                    self.stage.edit(Edit::Remove(address, deposed));
                    self.stage.finish(work.deed);
                    return Ok(());
                }
            };
        }
    }

    fn read(
        &mut self,
        work: Work<'a>,
        task: &mut Task<'a>,
        lane: Lane<'a>,
        (id, resource): (ResourceId, &'a Resource<'a>),
    ) -> TaskResult<Instance<'a>> {
        if let Phase::Fresh = task.phase {
            task.phase = Phase::Planning { prior: None, config: self.final_config(work, lane, resource)? };
            self.stage.begin(work.deed);
        }
        let Phase::Planning { config, .. } = task.phase else { return Err(Unfinished::Failed) };
        let instance = self.attempt(lane, |lane| {
            let mut instance = Instance { key: lane.own().key(), value: Value::DYNAMIC, change: None };
            data::read(&ResourceInstance::new(lane, id), config, &mut instance);
            conditions::check_postconditions(lane.chunk, resource, Lanes::Same(instance.value));
            Some(instance)
        })?;
        // A read that fails inside a `check` block leaves an unknown, and only a warning.
        if !instance.value.holds_unknown() {
            self.has_tolerated |=
                work.change.after.check(&self.arena, instance.value, Some(&work.schema.block)).is_err();
            let object = Object { value: instance.value, identity: None, private: &[] };
            let record =
                self.cohort.results.graph.record(&self.arena, (work.node, work.schema), work.deed.address, object, &[]);
            let record = self.assignment.saved.keyed(&self.arena, record);
            self.stage.edit(Edit::Put(StoredObject { create_before_destroy: false, ..record }));
            self.stage.finish(work.deed);
        }
        Ok(instance)
    }

    fn final_config(&mut self, work: Work<'a>, lane: Lane<'a>, resource: &'a Resource<'a>) -> TaskResult<Value<'a>> {
        let config = self.attempt(lane, |lane| {
            conditions::check_preconditions(lane.chunk, resource);
            Some(resource::configs(lane.chunk, resource, lane.graph().binding(work.node)?).get(0))
        })?;
        if config.holds_unknown() {
            let detail = format!("{} rests on something that this plan does not apply.", work.deed.address);
            self.report_diagnostic(RawDiagnostic::error(self.place_of(work.node), Code::ValueIsStillUnknown, detail))?;
        }
        Ok(config)
    }

    fn prior_object(&mut self, work: Work<'a>) -> TaskResult<Object<'a>> {
        let decode = |object| Stored { object, previous: None }.decode_whole(&self.arena, work.schema);
        let Some(object) = work.prior.and_then(decode) else {
            let detail = format!("Its record of {} does not fit the provider's schema.", work.deed.address);
            return self
                .report_diagnostic(RawDiagnostic::error(self.place_of(work.node), Code::DamagedPlan, detail))
                .and(Err(Unfinished::Failed));
        };
        Ok(object)
    }

    fn ask<T>(
        &mut self,
        lane: Lane<'a>,
        topic: Topic<'_, 'a>,
        calls: impl FnOnce(&mut Remote<'_, 'a>) -> Reply<'a, T>,
    ) -> TaskResult<T> {
        self.attempt(lane, |lane| remote::ask(lane, Whose::Stored, lane.graph().binding(lane.node())?, topic, calls))
    }

    /// Reports the errors that came with a result.
    fn heed(&mut self, lane: Lane<'a>, topic: Topic<'_, 'a>, aftermath: Aftermath<'a>) -> TaskResult {
        self.has_tolerated |= aftermath.is_tolerated;
        if aftermath.errors.is_empty() {
            return Ok(());
        }
        self.attempt(lane, |lane| remote::hear(lane, topic, Err(ProviderError::Refused(aftermath.errors))))
    }

    /// Deposes the object that a new one replaces. Only now, so that a creation that fails leaves it in place.
    fn depose(&mut self, work: Work<'a>) {
        if work.change.action == Action::CreateThenDelete {
            let [a, b, c, d, ..] = self.assignment.dice.roll();
            let key = self.arena.str(&format!("{:08x}", u32::from_le_bytes([a, b, c, d])));
            self.deposed.insert(work.deed.address, key);
            self.stage.edit(Edit::Depose(work.deed.address, key));
        }
    }

    fn put(&mut self, work: Work<'a>, object: Object<'a>, config: Value<'a>, tainted: bool) {
        let behind = || Address::in_written_order(&self.arena, self.cohort.results.graph.resources_behind(work.node));
        let dependencies =
            self.opened.get_mut(&work.node).map(|opened| *opened.dependencies.get_or_insert_with(behind));
        let graph = &self.cohort.results.graph;
        let dependencies = dependencies.unwrap_or_default();
        let record = graph.record(&self.arena, (work.node, work.schema), work.deed.address, object, dependencies);
        let record = self.assignment.saved.keyed(&self.arena, record);
        let sensitive = match self.assignment.sensitive_paths {
            SensitivePaths::All => record.sensitive,
            SensitivePaths::Configured => sensitive_paths(&self.arena, config),
        };
        self.stage.edit(Edit::Put(StoredObject { tainted, sensitive, ..record }));
    }
}

impl Phase<'_> {
    /// Each phase rolls its own dice.
    fn number(&self) -> u8 {
        match self {
            Phase::Fresh | Phase::Planning { .. } => 0,
            Phase::Applying { .. } => 1,
            Phase::Checking(_) => 2,
            Phase::Provisioning { .. } => Provisioning::FIRST_PHASE,
        }
    }
}
