//! What it takes to compare two revisions of a unit, besides what it hands to Terraform.

use std::collections::BTreeMap;
use std::path::Path;

use tfwave_core::eval::hosted;
use tfwave_loader::disk::is_terraform_name;
use tfwave_loader::{Documents, Repository};

use super::{Config, Workdir};
use crate::grammar::GRAMMAR;

/// These count only by what they give Terraform.
const HANDED_OVER: [&str; 6] = ["dependencies", "dependency", "feature", "generate", "inputs", "locals"];

/// Whether the file at `path` is one of Terragrunt's that differs between two repositories only in comments and layout.
pub fn says_the_same(repositories: [&Repository; 2], path: &Path) -> bool {
    let arenas = repositories[0].arenas();
    let read = |repository: &Repository| Documents::new(&arenas).get(&repository.disk, &GRAMMAR, path, path).ok();
    path.extension().is_some_and(|ending| ending == "hcl")
        && matches!(repositories.map(read), [Some(before), Some(after)] if before.means_the_same_as(after))
}

impl<'a> Config<'_, 'a> {
    /// The settings that show in none of Terraform's files, each as JSON. `None` if one is unknown.
    pub fn own_settings(&self, workdir: &Workdir<'a>) -> Option<BTreeMap<String, String>> {
        let arena = self.reading.arena;
        let mut settings = BTreeMap::new();
        let layers = self.merged();
        let plain = layers.iter().flat_map(|layer| layer.document.top.attributes).map(|attribute| attribute.name);
        for name in
            plain.chain(["errors", "exclude", "remote_state", "terraform"]).filter(|name| !HANDED_OVER.contains(name))
        {
            let Some(mut value) = self.member(&layers, name).ok()? else { continue };
            if let Some(block) = value.as_record() {
                let is_own = |(argument, _): &(&str, _)| match name {
                    "remote_state" => *argument == "encryption",
                    _ => *argument != "source",
                };
                value = arena.object_from(&mut block.entries().filter(is_own).collect::<Vec<_>>());
            }
            settings.insert(name.to_owned(), hosted::jsonencode(arena, value).ok()?.as_str()?.to_owned());
        }
        let data_files: Vec<_> = workdir.generated.iter().filter(|(name, _)| !is_terraform_name(name)).collect();
        settings.insert("generate".to_owned(), serde_json::to_string(&data_files).ok()?);
        Some(settings)
    }
}
