//! The document that `terraform show -json` prints for a plan.
//!
//! At about a kilobyte an instance it is much of a run's work, so it is written straight from the values.

mod actions;
mod address;
mod changes;
mod checks;
mod configuration;
mod encoder;
mod json;
mod module_tree;
mod modules;
mod relevant;
mod sink;
mod state;
mod text_order;
mod values;

use std::io;

use tfwave_core::arena::Arenas;
use tfwave_core::job::{Goal, Job, Options};
use tfwave_core::outcome::{Action, Change, Outcome, Plan, Verdict};
use tfwave_run::{WritePlan, has_effect};

use self::json::Json;
use self::modules::{Cache, Modules};
use self::sink::Sink;

/// Writes the plans of one cohort, rendering each module that they share only once.
struct PlanWriter<'a> {
    options: Options<'a>,
    cache: Cache<'a>,
}

/// The [`tfwave_run::PlanFormat`] of this document.
pub fn writer<'a>(options: &Options<'a>) -> Box<dyn WritePlan<'a> + 'a> {
    Box::new(PlanWriter { options: *options, cache: Cache::default() })
}

impl<'a> WritePlan<'a> for PlanWriter<'a> {
    /// Writes one root's document, with no newline, in chunks of bounded size.
    fn write(&self, out: &mut dyn io::Write, job: &Job<'a>, outcome: &Outcome<'a>) -> io::Result<()> {
        let plan = &outcome.plan;
        let scratch = Arenas::default();
        let modules = Modules::new(&self.cache, &scratch, job.tree, plan);
        let version = job.tree.dialect().version();
        let mut sink = Sink::new(out);
        sink.json.raw(r#"{"format_version":"1.2""#).field("terraform_version").string(version);
        sink.json.optional_object("variables", plan.variables.iter().copied(), |json, value| {
            json.raw(r#"{"value":"#).value(value).raw("}");
        });
        state::write_planned(&mut sink, &scratch, &plan.outputs, changes::rows(&plan.changes))?;
        changes::write_resources(&mut sink, "resource_drift", &self.reported_drift(plan), |&&drift| drift, true)?;
        // Terraform refreshes before a destroy in a plan of its own, which uses up the moves.
        let shows_moves = !(self.options.goal == Goal::Destroy && self.options.refresh);
        let rows = changes::rows(&plan.changes);
        changes::write_resources(&mut sink, "resource_changes", &rows, |row| row.change(), shows_moves)?;
        drop(rows);
        actions::write(&mut sink, &plan.invocations)?;
        changes::write_outputs(&mut sink, &plan.outputs);
        state::write_prior(&mut sink, &scratch, plan, version)?;
        configuration::write(&mut sink, &scratch, &modules, job)?;
        relevant::write(&mut sink, &scratch, &modules, job.tree, plan)?;
        checks::write(&mut sink, &plan.checks)?;
        self.write_summary(&mut sink.json, outcome);
        sink.finish()
    }
}

impl<'a> PlanWriter<'a> {
    /// A move alone is drift only in a refresh, where there is no change to show it.
    fn reported_drift<'p>(&self, plan: &'p Plan<'a>) -> Vec<&'p Change<'a>> {
        let shows_moves = self.options.goal == Goal::RefreshOnly;
        plan.drift.iter().filter(|drift| shows_moves || drift.action != Action::NoOp).collect()
    }

    fn write_summary(&self, json: &mut Json, outcome: &Outcome<'a>) {
        let plan = &outcome.plan;
        let has_work = plan.outputs.iter().any(|output| output.action != Action::NoOp)
            || match self.options.goal {
                Goal::RefreshOnly => !plan.drift.is_empty(),
                _ => plan.changes.iter().any(|change| has_effect(&change)),
            };
        let errored = outcome.verdict != Verdict::Complete;
        json.field("timestamp").string(self.options.timestamp);
        json.field("applyable").bool(has_work && !errored);
        json.field("complete").bool(self.options.targets.is_empty() && !errored);
        json.field("errored").bool(errored).raw("}");
    }
}
