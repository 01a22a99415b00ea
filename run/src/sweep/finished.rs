//! One root's result, while the values in it live.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use tfwave_backends::SecretKey;
use tfwave_core::arena::Arenas;
use tfwave_core::job::{Goal, Job, Options};
use tfwave_core::outcome::{Action, Deferred, Outcome};
use tfwave_loader::Root;
use tfwave_terragrunt::Secrets;

use super::footprint::Footprint;
use super::own_state::OwnState;
use crate::basis::Basis;
use crate::status::{Status, has_effect};

/// Writes the plan documents of one cohort. This crate stores them and passes them on, but does not know their format.
pub trait WritePlan<'a>: Sync {
    fn write(&self, out: &mut dyn Write, job: &Job<'a>, outcome: &Outcome<'a>) -> io::Result<()>;
}

/// Makes the writer for a cohort.
pub type PlanFormat = for<'a> fn(&Options<'a>) -> Box<dyn WritePlan<'a> + 'a>;

/// One finished root. Its values live only until its cohort's arenas are reset.
pub struct FinishedRoot<'r, 'a> {
    pub root: &'r Root,
    pub status: Status,
    /// `None` if the root failed before it reached the engine.
    pub job: Option<&'r Job<'a>>,
    /// `None` in `expand`, and if the root failed before its state was read.
    pub state: Option<&'r OwnState<'a>>,
    pub outcome: &'r Outcome<'a>,
    pub options: &'r Options<'a>,
    pub arenas: &'a Arenas,
    pub(super) plan_writer: &'r dyn WritePlan<'a>,
    /// How long it took to read the root's state, and how long providers worked for it.
    pub time: Duration,
    /// What a Terragrunt unit has decrypted, which people must not be shown.
    pub secrets: Option<&'r Secrets>,
    /// Its state, or one that it reads, is encrypted. So its output must not wait for its turn on the disk.
    pub(super) is_encrypted: bool,
    /// What encrypts its files in a saved sweep, and the envelope that holds that key.
    pub(crate) file_key: Option<&'r (SecretKey, Vec<u8>)>,
    /// The parts of a Terragrunt unit that `expand` cannot tell, and that may declare more blocks.
    pub(crate) gaps: &'r [Deferred],
    /// Only in a sweep that is prepared for `apply`.
    pub(crate) basis: Option<&'r Basis>,
    /// Only in a sweep that is saved.
    pub(crate) footprint: Option<&'r Footprint>,
}

impl FinishedRoot<'_, '_> {
    /// With `--changed`: the addresses of the planned changes that the branch does not account for. Sorted.
    pub fn already_pending(&self) -> Vec<String> {
        let is_ordinary = self.options.goal == Goal::Plan && self.options.replace.is_empty();
        let Some(accounted) = self.root.accounted.as_ref().filter(|_| is_ordinary) else { return Vec::new() };
        let plan = &self.outcome.plan;
        let resources = plan.changes.iter().filter(has_effect).map(|change| change.address.to_string());
        let outputs = plan.outputs.iter().filter(|change| change.action != Action::NoOp);
        let addresses = resources.chain(outputs.map(|change| format!("output.{}", change.name)));
        let pending: BTreeSet<_> = addresses.filter(|address| !accounted.covers(address)).collect();
        Vec::from_iter(pending)
    }

    /// What writes the root's plan document, if it has one.
    pub fn plan_document(&self) -> Option<impl FnOnce(&mut dyn Write) -> io::Result<()>> {
        let job = self.job.filter(|_| self.status != Status::Error)?;
        Some(move |out: &mut dyn Write| self.plan_writer.write(out, job, self.outcome))
    }
}
