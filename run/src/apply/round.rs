//! The plans of one round of `apply`, and reading the first round from its folder.

use std::collections::BTreeMap;
use std::path::Path;

use tfwave_core::diagnostic::Code;
use tfwave_core::job::Goal;
use tfwave_loader::{PlanningFlags, Root};

use crate::error::Error;
use crate::key::RootKey;
use crate::options::PolicyOptions;
use crate::policy::Policies;
use crate::saved::{Flags, Merged, SavedPlan};
use crate::session::Session;
use crate::status::{Kind, Status};
use crate::summary::Report;

/// The plans of some roots, made together.
pub struct Round {
    pub report: Report,
    /// One for each summary. `None` for a root whose plan failed.
    pub plans: Vec<Option<SavedPlan>>,
    pub flags: Flags,
    /// Whether a deferred root may be applied as far as it goes.
    pub allows_deferred: bool,
    /// What the plans of later rounds are held to.
    pub policies: Option<Policies>,
}

impl Round {
    /// Reads the whole plan, so that any damage is found before anything changes.
    pub fn open(session: &Session<'_>, folder: &Path) -> Result<Self, Error> {
        let mut saved = Merged::open(&[folder.to_owned()])?;
        let mut report = saved.report();
        if report.kind == Kind::Drift {
            return Err(Error::refused(
                Code::NotAPlan,
                "A drift sweep cannot be applied. Save one with `tfwave plan --out`.",
            ));
        }
        if !report.gaps.is_empty() {
            return Err(Error::refused(Code::IncompletePlan, report.gaps.join("\n")));
        }
        session.unlock(&mut saved, &report.summaries)?;
        let policies = if saved.has_policies() {
            let detail = "The policies that were saved with it are missing or have changed. Plan again.";
            Some(Policies::compile(saved.policies().ok_or_else(|| Error::refused(Code::DamagedPlan, detail))?)?)
        } else {
            saved.check(&mut report, session, &PolicyOptions::default())?
        };
        let mut plans = Vec::new();
        for summary in &report.summaries {
            let plan = (summary.status != Status::Error).then(|| SavedPlan::read(&saved, summary)).transpose();
            let damaged =
                |why| Error::refused(Code::DamagedPlan, format!("The files for {} {why}. Plan again.", summary.name()));
            plans.push(plan.map_err(damaged)?);
        }
        let flags = plans.iter().flatten().next().map(|plan| plan.flags.clone()).unwrap_or_default();
        Ok(Self { report, plans, flags, allows_deferred: saved.allows_deferred(), policies })
    }

    pub fn has_changes(&self) -> bool {
        let has_changes = |status| status == Status::Changes || status == Status::Deferred && self.allows_deferred;
        self.report.summaries.iter().any(|summary| has_changes(summary.status))
    }

    /// Refuses a plan that was not made with the flags which `TF_CLI_ARGS` now asks for.
    pub fn check_flags(&self, asked: &PlanningFlags) -> Result<(), Error> {
        let among = |asked: &[String], used: &[String]| asked.iter().filter(|it| used.contains(it)).cloned().collect();
        let met = PlanningFlags {
            target: among(&asked.target, &self.flags.target),
            replace: among(&asked.replace, &self.flags.replace),
            destroy: asked.destroy && self.goal() == Goal::Destroy,
            refresh_only: asked.refresh_only && self.goal() == Goal::RefreshOnly,
            // Applying a plan refreshes nothing anyway.
            skip_refresh: asked.skip_refresh,
        };
        asked.differences(&met).next().map_or(Ok(()), |flag| {
            let detail = format!("A TF_CLI_ARGS variable has a {flag} that this plan was not made with. Plan again.");
            Err(Error::refused(Code::UnsupportedTerraformFlags, detail))
        })
    }

    pub fn goal(&self) -> Goal {
        match self.report.kind {
            Kind::Destroy => Goal::Destroy,
            Kind::RefreshOnly => Goal::RefreshOnly,
            _ => Goal::Plan,
        }
    }

    /// The roots that have a plan, as they are now.
    pub fn find_roots(&self, session: &Session<'_>) -> Result<BTreeMap<RootKey, Root>, Error> {
        let planned = self.report.summaries.iter().filter(|summary| summary.status != Status::Error);
        session.roots_named(&planned.map(RootKey::from).collect::<Vec<_>>())
    }
}
