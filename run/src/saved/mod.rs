//! Saved sweeps: the folder that `--out` names. docs/saved-sweeps.md describes it.
//!
//! Every file is written under another name and then renamed. A root's summary is written last and lists the root's
//! other files, so a root is either wholly there or not at all. The manifest says that the sweep is finished only
//! once it is, which holds however the process ends.

mod baseline;
mod encrypted;
mod flags;
mod merge;
mod plan_documents;
mod plan_file;
mod reading;
mod writing;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::Root;

use crate::digest::digest;
use crate::key::RootKey;
use crate::shard::Shard;
use crate::status::Kind;
pub use baseline::open_baseline;
pub use encrypted::WrappedKey;
pub use flags::Flags;
pub use merge::Merged;
pub use plan_file::SavedPlan;
pub use reading::Saved;
pub use writing::Saving;

const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "sweep.json";
const SUMMARIES: &str = "summaries";

/// Everything that holds a secret, or is made from one, lies under this. Reports need none of it.
const PRIVATE: &str = "private";

/// A digest of the flags, so that results that were made with other ones are not mixed in.
const SETTINGS: &str = "private/settings";

/// The policies that the plans were held to, for the further plans that `apply --converge` makes.
const POLICIES: &str = "private/policies.json";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    pub kind: Kind,
    pub started: String,
    pub finished: Option<String>,
    /// When the baseline's sweep started.
    pub baseline: Option<String>,
    pub allow_deferred: bool,
    /// The digest of the policies that each plan was held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policies: Option<String>,
    pub shard: Shard,
    /// In root order, as are the roots of the other shards.
    pub roots: Vec<RootKey>,
    other_roots: Vec<RootKey>,
    /// Those of `roots` that are no longer in the repository, which the other shards need not know of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    deleted_roots: Vec<RootKey>,
}

/// A file that a root may have besides its summary. It is as secret as state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// What `terraform show -json` prints.
    Plan,
    /// What `tfwave apply` carries out.
    Apply,
    /// What `--resume` compares with the repository.
    Footprint,
    /// The texts in the plan that a Terragrunt unit has decrypted, which a policy's messages must hide.
    Decrypted,
    /// The key to the others, if the root's state is encrypted.
    Key,
}

impl Part {
    fn ending(self) -> &'static str {
        match self {
            Part::Plan => "plan.json",
            Part::Apply => "apply",
            Part::Footprint => "footprint",
            Part::Decrypted => "decrypted",
            Part::Key => "key",
        }
    }
}

/// What a root's file in `summaries` holds.
#[derive(Serialize, Deserialize)]
struct Record<S> {
    /// The size of each part, which tells one that a crash of the machine cut short.
    parts: BTreeMap<Part, u64>,
    summary: S,
}

impl Manifest {
    /// `roots` are those of `all` that are in `shard`, and the deleted roots that it reports.
    pub fn new(kind: Kind, started: String, shard: Shard, roots: &[Root], all: &[Root]) -> Self {
        let roots: Vec<_> = roots.iter().map(RootKey::of).collect();
        let all: Vec<_> = all.iter().map(RootKey::of).collect();
        let other_roots = all.iter().filter(|key| roots.binary_search(key).is_err()).cloned().collect();
        let deleted_roots = roots.iter().filter(|key| all.binary_search(key).is_err()).cloned().collect();
        Self {
            format_version: FORMAT_VERSION,
            kind,
            started,
            finished: None,
            baseline: None,
            allow_deferred: false,
            policies: None,
            shard,
            roots,
            other_roots,
            deleted_roots,
        }
    }

    /// The roots of all the shards that are in the repository, in root order.
    fn all_roots(&self) -> Vec<&RootKey> {
        let mut all: Vec<_> = self.roots.iter().chain(&self.other_roots).collect();
        all.retain(|key| self.deleted_roots.binary_search(key).is_err());
        all.sort();
        all
    }
}

impl RootKey {
    /// A name that people can recognise and that any file system takes. The digest keeps it apart from all others.
    fn stem(&self) -> String {
        let safe = self.0.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
        format!("{}-{}", safe.take(80).collect::<String>(), &digest([&self.0, &self.1])[..16])
    }

    fn summary_path(&self, folder: &Path) -> PathBuf {
        folder.join(SUMMARIES).join(format!("{}.json", self.stem()))
    }

    fn part_path(&self, folder: &Path, part: Part) -> PathBuf {
        folder.join(PRIVATE).join(format!("{}.{}", self.stem(), part.ending()))
    }
}

fn refusal(code: Code, folder: &Path, predicate: impl Display) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(code, format!("{} {predicate}.", folder.display())))
}
