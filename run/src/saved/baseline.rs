//! A saved sweep as the baseline of another.

use std::path::{Path, PathBuf};

use tfwave_core::diagnostic::Code;

use super::Merged;
use crate::error::Error;
use crate::status::Kind;
use crate::summary::{Baseline, Report};

/// What `--baseline` names, if anything. `out` is where tonight's sweep will be saved.
pub fn open_baseline(folders: &[PathBuf], out: Option<&Path>) -> Result<Option<Baseline>, Error> {
    if folders.is_empty() {
        return Ok(None);
    }
    let earlier = Merged::open(folders)?;
    if earlier.kind() != Kind::Drift {
        return Err(Error::refused(Code::InvalidBaseline, "--baseline takes a sweep that `tfwave drift --out` saved."));
    }
    if out.is_some_and(|out| earlier.includes(out)) {
        return Err(Error::refused(
            Code::InvalidBaseline,
            "--out would overwrite it. Save each sweep in a folder of its own.",
        ));
    }
    let Report { started, summaries, .. } = earlier.report();
    Ok(Some(Baseline::new(started, summaries, |root| earlier.shard_of(root))))
}
