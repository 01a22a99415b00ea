//! Saving each root of a sweep as it finishes.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use tfwave_backends::SecretKey;
use tfwave_loader::VariableFlag;

use super::request::Request;
use super::upstreams::upstreams;
use crate::choose::Chosen;
use crate::digest::{Digesting, digest};
use crate::error::Error;
use crate::key::RootKey;
use crate::links::Extent;
use crate::options::SaveOptions;
use crate::policy::PlanDocument;
use crate::saved::{Flags, Manifest, Merged, Part, SavedPlan, Saving, WrappedKey};
use crate::session::Session;
use crate::status::Kind;
use crate::summary::{Report, Summary};
use crate::sweep::{FinishedRoot, Sweep};

/// A sweep that is being saved.
pub(super) struct Saver {
    saving: Saving,
    backend_config: Vec<String>,
    /// Those of the roots that have been saved encrypted.
    keys: Mutex<Vec<(RootKey, SecretKey)>>,
    /// For a plan, which `apply` can carry out: its flags, and the roots that each root links to.
    for_apply: Option<(Flags, BTreeMap<RootKey, Vec<RootKey>>)>,
}

impl Saver {
    /// Has `sweep` keep what is to be saved, and leaves in `done` only the earlier results that still hold.
    pub fn prepare(&self, sweep: &mut Sweep<'_>, done: &mut Vec<Summary>) -> io::Result<()> {
        sweep.is_saved = true;
        if self.for_apply.is_some() {
            sweep.prepare_for_apply();
        }
        self.discard_edited(sweep, done)
    }

    pub fn finish(self) -> io::Result<Merged> {
        let mut saved = Merged::from(self.saving.finish()?);
        saved.add_keys(self.keys.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(saved)
    }

    /// Saves one finished root.
    pub fn save(&self, result: &FinishedRoot<'_, '_>, summary: &mut Summary) -> io::Result<()> {
        let mut root = self.saving.root(RootKey::of(result.root));
        if let Some((secret, envelope)) = result.file_key {
            let envelope = String::from_utf8_lossy(envelope).into_owned();
            root.encrypt(secret.clone(), &WrappedKey { envelope, backend_config: self.backend_config.clone() })?;
            self.keys.lock().unwrap_or_else(PoisonError::into_inner).push((RootKey::of(result.root), secret.clone()));
        }
        let mut document = None;
        if let Some(write_plan) = result.plan_document() {
            root.write(Part::Plan, |out| match self.for_apply.is_some() {
                true => Digesting::digest(out, write_plan).map(|digest| document = Some(digest)),
                false => write_plan(out),
            })?;
        }
        if result.secrets.is_some() && result.plan_document().is_some() {
            let decrypted = PlanDocument::of(result)?.decrypted;
            root.write(Part::Decrypted, |out| Ok(serde_json::to_writer(out, &decrypted)?))?;
        }
        if let Some((flags, upstreams)) = &self.for_apply {
            summary.upstream = upstreams.get(&RootKey::of(result.root)).cloned().unwrap_or_default();
            if let Some((plan, document)) = SavedPlan::of(result, flags).zip(document) {
                root.write(Part::Apply, |out| plan.write(out, summary, &document))?;
            }
        }
        if let Some(footprint) = result.footprint {
            root.write(Part::Footprint, |out| Ok(serde_json::to_writer(out, footprint)?))?;
        }
        root.commit(summary)
    }

    /// Takes out of `done` the roots of `sweep` that were edited after an earlier run saved them.
    fn discard_edited(&self, sweep: &Sweep<'_>, done: &mut Vec<Summary>) -> io::Result<()> {
        let is_unedited = |summary: &Summary| {
            let key = RootKey::from(summary);
            let root = &sweep.roots[sweep.roots.binary_search_by_key(&key, RootKey::of).ok()?];
            let mut footprint = self.saving.read(&key, Part::Footprint).ok()?;
            if let Ok(wrapped) = self.saving.read(&key, Part::Key) {
                let WrappedKey { envelope, .. } = serde_json::from_slice(&wrapped).ok()?;
                footprint = Part::Footprint.decrypt(&sweep.open_file_key(root, &envelope)?, &footprint).ok()?;
            }
            Some(sweep.is_unedited(root, &serde_json::from_slice(&footprint).ok()?))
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

impl Session<'_> {
    /// On `--resume`, `report` takes over the start and the finished roots of the earlier run.
    pub(super) fn start_saving(
        &self,
        save: &SaveOptions,
        chosen: &Chosen,
        request: &Request<'_>,
        report: &mut Report,
    ) -> Result<Saver, Error> {
        let mut manifest =
            Manifest::new(report.kind, report.started.clone(), chosen.shard, chosen.roots(), &chosen.all);
        manifest.baseline = report.baseline.clone();
        manifest.allow_deferred = save.allow_deferred;
        manifest.policies = request.policies.map(|policies| policies.files.digest());
        let (saving, done) = Saving::start(&save.out, manifest, &self.digest_settings(chosen, request), save.resume)?;
        if let Some(policies) = request.policies {
            saving.write_policies(&policies.files)?;
        }
        report.started = saving.started().to_owned();
        report.summaries = done;
        let for_apply = (report.kind != Kind::Drift).then(|| {
            let links = || self.graph(&chosen.all, self.inputs(&request.options.backend_config), Extent::Given);
            let upstreams = if chosen.all.len() > 1 { upstreams(&links()) } else { BTreeMap::new() };
            (Flags::of(request.options, chosen.cascade.is_some()), upstreams)
        });
        Ok(Saver { saving, backend_config: request.options.backend_config.clone(), keys: Mutex::default(), for_apply })
    }

    /// A digest of the flags and rules that bear on a root's result.
    fn digest_settings(&self, chosen: &Chosen, request: &Request<'_>) -> String {
        let variables = self.settings.variables.iter().map(|flag| match flag {
            VariableFlag::Value { name, text } => format!("{name}={text}"),
            VariableFlag::File(path) => path.display().to_string(),
        });
        let rules = request.drift_rules.iter().flat_map(|rules| rules.identities());
        let options = request.options;
        digest([
            digest(variables),
            digest(rules.map(digest)),
            digest(&options.target),
            digest(&options.replace),
            digest(&options.backend_config),
            options.refreshes().to_string() + if chosen.cascade.is_some() { " cascade" } else { "" },
        ])
    }
}
