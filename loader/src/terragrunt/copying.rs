//! Which of a folder's files Terragrunt copies: none that is hidden, unless `include_in_copy` says so, and none that
//! `exclude_from_copy` names.

use std::ops::Deref;
use std::path::Path;

use path_clean::PathClean;
use regex::Regex;
use walkdir::WalkDir;

use super::config::Merge;
use super::glob::{self, Dialect};
use super::{CACHE_FOLDER, Checked, Config};
use crate::load::LOCK_FILE;

/// The paths in one folder that the patterns match. `L` is a list of strings.
#[derive(Clone, Copy)]
pub(crate) struct CopyRules<L> {
    included: L,
    excluded: L,
}

impl<L: Deref<Target = [S]>, S: AsRef<str>> CopyRules<L> {
    /// Whether the file or folder at the relative `path` is copied, and so each folder on the way to it.
    pub fn admit(&self, path: &Path) -> bool {
        path.ancestors().filter(|step| !step.as_os_str().is_empty()).all(|step| self.admit_alone(step))
    }

    /// Terragrunt compares the starts of strings, so excluding `notes` excludes `notes.tf` too.
    fn admit_alone(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        let is_included = |it: &S| it.as_ref().starts_with(&*text) || path.starts_with(it.as_ref());
        let is_hidden = path.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) && !path.ends_with(LOCK_FILE);
        !self.excluded.iter().any(|excluded| text.starts_with(excluded.as_ref()))
            && !path.ends_with(CACHE_FOLDER)
            && (!is_hidden || self.included.iter().any(is_included))
    }

    pub fn excludes_any(&self) -> bool {
        !self.excluded.is_empty()
    }

    pub fn to_owned(&self) -> CopyRules<Vec<String>> {
        let own = |list: &L| list.iter().map(|path| path.as_ref().to_owned()).collect();
        CopyRules { included: own(&self.included), excluded: own(&self.excluded) }
    }
}

impl<'a> Config<'_, 'a> {
    /// The rules for copying `folder`. One that `is_own`, and not the source, keeps its settings for `tflint`.
    pub fn copy_rules(&self, folder: &Path, is_own: bool) -> Checked<CopyRules<&'a [&'a str]>> {
        let arena = self.reading.arena;
        let included = self.matching(folder, "include_in_copy")?;
        Ok(CopyRules {
            included: if is_own { arena.appended(included, ".tflint.hcl") } else { included },
            excluded: self.matching(folder, "exclude_from_copy")?,
        })
    }

    fn matching(&self, folder: &Path, setting: &str) -> Checked<&'a [&'a str]> {
        let Some(block) = self.block("terraform")? else { return Ok(&[]) };
        // A shallow merge keeps the included file's list, even if it has none.
        let patterns = block.since_last(Merge::Shallow).texts(setting)?;
        let patterns: Vec<_> = patterns.iter().map(|text| Path::new(text.trim_start_matches('/')).clean()).collect();
        let depth_of = |pattern: &Path| match pattern.iter().any(|name| name == "**") {
            true => usize::MAX,
            false => pattern.iter().count(),
        };
        let Some(depth) = patterns.iter().map(|pattern| depth_of(pattern)).max() else { return Ok(&[]) };
        let compiled = patterns.iter().map(|pattern| glob::compile(&pattern.to_string_lossy(), Dialect::Copy));
        let compiled: Vec<Regex> =
            compiled.collect::<Option<_>>().ok_or_else(|| block.invalid(setting, "has a pattern that is not valid"))?;
        let entries = WalkDir::new(folder).follow_links(true).min_depth(1).max_depth(depth).into_iter();
        let entries = entries.filter_entry(|entry| entry.file_name() != CACHE_FOLDER).flatten();
        let names = entries.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned()));
        let matched = names.filter(|name| compiled.iter().any(|pattern| pattern.is_match(name)));
        let arena = self.reading.arena;
        Ok(arena.slice(&matched.map(|name| arena.str(&name)).collect::<Vec<_>>()))
    }
}
