//! `include_in_copy` and `exclude_from_copy`.

use std::path::Path;

use path_clean::PathClean;
use regex::Regex;

use super::Config;
use super::layers::Merge;
use crate::error::Checked;
use crate::glob::{self, Dialect};
use crate::names::CACHE_FOLDER;
use crate::stage::CopyRules;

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
        let entries = self.reading.repository.disk.walk(folder, depth, |name| name != CACHE_FOLDER);
        let names = entries.iter().filter_map(|(name, _)| name.to_str());
        let matched = names.filter(|name| compiled.iter().any(|pattern| pattern.is_match(name)));
        let arena = self.reading.arena;
        Ok(arena.slice(&matched.map(|name| arena.str(name)).collect::<Vec<_>>()))
    }
}
