//! What the commands that write or read saved sweeps share.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfwave_loader::{Extent, VariableFlag};

use super::sweep::Request;
use super::{Chosen, Failure, Session, refusal};
use crate::apply::{self, Digesting, Flags, RootPlan};
use crate::args::Format;
use crate::report::{Kind, Report, json};
use crate::run::{RootResult, Sweep};
use crate::saved::{self, Manifest, Merged, Part, RootKey, Saving};
use crate::status::Status;
use crate::summary::{Baseline, Summary};

/// A sweep that is being saved.
pub(super) struct Saver {
    pub saving: Saving,
    /// For a plan, which `apply` can carry out: its flags, and the roots that each root links to.
    for_apply: Option<(Flags, BTreeMap<RootKey, Vec<RootKey>>)>,
}

impl Saver {
    pub fn is_for_apply(&self) -> bool {
        self.for_apply.is_some()
    }

    /// Saves one finished root.
    pub fn save(&self, result: &RootResult<'_, '_>, summary: &mut Summary) -> io::Result<()> {
        let (mut root, mut document) = (self.saving.root(RootKey::of(result.root)), None);
        if let Some(write_plan) = json::plan_of(result) {
            root.write(Part::Plan, |out| match self.is_for_apply() {
                true => Digesting::digest(out, write_plan).map(|digest| document = Some(digest)),
                false => write_plan(out),
            })?;
        }
        if let Some((flags, upstreams)) = &self.for_apply {
            summary.upstream = upstreams.get(&RootKey::of(result.root)).cloned().unwrap_or_default();
            if let Some((plan, document)) = RootPlan::of(result, flags).zip(document) {
                root.write(Part::Apply, |out| plan.write(out, summary, &document))?;
            }
        }
        if let Some(footprint) = result.footprint {
            root.write(Part::Footprint, |out| Ok(serde_json::to_writer(out, footprint)?))?;
        }
        root.commit(summary)
    }

    /// Takes out of `done` the roots of `sweep` that were edited after an earlier run saved them.
    pub fn discard_edited(&self, sweep: &Sweep<'_>, done: &mut Vec<Summary>) -> io::Result<()> {
        let is_unedited = |summary: &Summary| {
            let key = RootKey::from(summary);
            let root = &sweep.roots[sweep.roots.binary_search_by_key(&key, RootKey::of).ok()?];
            let footprint = serde_json::from_slice(&self.saving.read(&key, Part::Footprint).ok()?).ok()?;
            Some(sweep.is_unedited(root, &footprint))
        };
        let (mut kept, mut edited): (Vec<_>, Vec<_>) =
            std::mem::take(done).into_par_iter().partition(|summary| is_unedited(summary) == Some(true));
        // In a cascade, any other root may have read the plan of one that was edited.
        if sweep.cascade.is_some() && !edited.is_empty() {
            edited.append(&mut kept);
        }
        *done = kept;
        edited.iter().try_for_each(|summary| self.saving.discard(&summary.into()))
    }
}

/// What `--baseline` names, if anything. `out` is where tonight's sweep will be saved.
pub(super) fn open_baseline(folders: &[PathBuf], out: Option<&Path>) -> Result<Option<Baseline>, Failure> {
    if folders.is_empty() {
        return Ok(None);
    }
    let earlier = Merged::open(folders)?;
    if earlier.kind() != Kind::Drift {
        return Err(refusal("Invalid baseline", "--baseline takes a sweep that `tfwave drift --out` saved."));
    }
    if out.is_some_and(|out| earlier.includes(out)) {
        return Err(refusal("Invalid baseline", "--out would overwrite it. Save each sweep in a folder of its own."));
    }
    let Report { started, summaries, .. } = earlier.report();
    Ok(Some(Baseline::new(started, summaries, |root| earlier.shard_of(root))))
}

impl Session<'_, '_> {
    /// On `--resume`, `report` takes over the start and the finished roots of the earlier run.
    pub(super) fn start_saving(
        &self,
        folder: &Path,
        chosen: &Chosen,
        request: &Request<'_>,
        report: &mut Report,
    ) -> Result<Saver, Failure> {
        let mut manifest =
            Manifest::new(report.kind, report.started.clone(), chosen.shard, chosen.roots(), &chosen.all);
        (manifest.baseline, manifest.allow_deferred) = (report.baseline.clone(), request.allow_deferred);
        let (saving, done) = Saving::start(folder, manifest, &self.settings(chosen, request), request.resume)?;
        (report.started, report.summaries) = (saving.started().to_owned(), done);
        let for_apply = (report.kind != Kind::Drift).then(|| {
            let links = || self.graph(&chosen.all, self.inputs(&request.planning.backend_config), Extent::Given);
            let upstreams = if chosen.all.len() > 1 { apply::upstreams(&links()) } else { BTreeMap::new() };
            (Flags::of(request.planning, chosen.cascade.is_some()), upstreams)
        });
        Ok(Saver { saving, for_apply })
    }

    /// A digest of the flags and rules that bear on a root's result.
    fn settings(&self, chosen: &Chosen, request: &Request<'_>) -> String {
        let variables = self.variables.iter().map(|flag| match flag {
            VariableFlag::Value { name, text } => format!("{name}={text}"),
            VariableFlag::File(path) => path.display().to_string(),
        });
        let rules = self.repository.config.drift_ignores.iter().filter(|_| request.drift_rules.is_some());
        let planning = request.planning;
        saved::digest([
            saved::digest(variables),
            saved::digest(rules.map(|rule| saved::digest([&rule.address].into_iter().chain(&rule.paths)))),
            saved::digest(&planning.target),
            saved::digest(&planning.replace),
            saved::digest(&planning.backend_config),
            planning.refreshes().to_string() + if chosen.cascade.is_some() { " cascade" } else { "" },
        ])
    }

    /// Prints `report` in any format. JSON takes its plans from `saved`.
    pub(super) fn print_saved(&mut self, report: &Report, saved: &Merged) -> io::Result<()> {
        if self.common.format() != Format::Json {
            return self.print(report);
        }
        let out = &mut BufWriter::with_capacity(256 << 10, &mut *self.console.out);
        for summary in &report.summaries {
            let plan = if summary.status == Status::Error { None } else { saved.part(summary, Part::Plan)? };
            let copy = plan.map(|mut plan| move |out: &mut dyn Write| io::copy(&mut plan, out).map(drop));
            json::write_summary(out, summary, copy)?;
        }
        out.flush()
    }
}
