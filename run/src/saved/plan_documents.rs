//! The plan documents of a saved sweep, for policies and for other tools.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfwave_core::diagnostic::Code;

use super::{Merged, Part};
use crate::error::Error;
use crate::options::PolicyOptions;
use crate::policy::{PlanDocument, Policies};
use crate::session::Session;
use crate::status::Status;
use crate::summary::{Report, Summary};

impl Merged {
    /// Refuses a copy without the plans, of which a checker would otherwise find nothing to object to.
    pub fn require_plans(&self) -> Result<(), Error> {
        let detail = "The sweep's `private` folder is gone, and its plans with it. Use a whole copy.";
        if self.has_parts() { Ok(()) } else { Err(Error::refused(Code::NoPlans, detail)) }
    }

    /// Runs the policies that `options` name on the roots of `report`, and gives them back. A sweep that was saved
    /// without any gets those of `tfwave.toml`.
    pub(crate) fn check(
        &mut self,
        report: &mut Report,
        session: &Session<'_>,
        options: &PolicyOptions,
    ) -> Result<Option<Policies>, Error> {
        if options.paths.is_empty() && self.has_policies() {
            return Ok(None);
        }
        let Some(policies) = Policies::choose(session.repository, options)? else { return Ok(None) };
        self.require_plans()?;
        session.unlock(self, &report.summaries)?;
        report.summaries.par_iter_mut().for_each(|summary| {
            let document = self.plan_document(summary);
            policies.check(summary, || document);
        });
        Ok(Some(policies))
    }

    fn plan_document(&self, summary: &Summary) -> io::Result<PlanDocument> {
        let mut json = Vec::new();
        self.plan_file(summary)?.read_to_end(&mut json)?;
        let decrypted = match self.part(summary, Part::Decrypted) {
            Ok(Some(file)) => serde_json::from_str(&io::read_to_string(file)?)?,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => Vec::new(),
        };
        Ok(PlanDocument { json, decrypted })
    }

    fn plan_file(&self, summary: &Summary) -> io::Result<Box<dyn Read>> {
        self.part(summary, Part::Plan)?.ok_or(io::ErrorKind::NotFound.into())
    }

    /// Copies the plan of each root of `report` that has one into `folder`, which must be new or empty.
    pub fn write_plans(&self, report: &Report, folder: &Path) -> Result<(), Error> {
        self.require_plans()?;
        let refuse = |why: String| Error::refused(Code::CannotWritePlans, format!("{} {why}.", folder.display()));
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(refuse("is not empty, so an earlier plan could pass for one of these".to_owned()));
        }
        let make_folder = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path);
        let copy = |summary: &Summary| {
            let (inner, name) = place_of(&summary.root, &summary.workspace);
            make_folder(&folder.join(&inner))?;
            let mut file =
                File::options().write(true).create_new(true).mode(0o600).open(folder.join(inner).join(name))?;
            io::copy(&mut self.plan_file(summary)?, &mut file).map(drop)
        };
        let planned = report.summaries.par_iter().filter(|summary| summary.status != Status::Error);
        make_folder(folder)
            .and_then(|()| planned.try_for_each(copy))
            .map_err(|error| refuse(format!("cannot be written: {error}")))
    }
}

/// The folder and the name of a root's file. No two roots get the same, and none leads out of the top folder.
fn place_of(root: &str, workspace: &str) -> (PathBuf, String) {
    let steps = root.split('/').filter(|step| !matches!(*step, "" | "."));
    let folder = steps.map(|step| if step == ".." { "%2E%2E".to_owned() } else { step.replace('%', "%25") }).collect();
    match workspace {
        "default" => (folder, "plan.json".to_owned()),
        _ => (folder, format!("plan.{}.json", workspace.replace('%', "%25").replace('/', "%2F"))),
    }
}
