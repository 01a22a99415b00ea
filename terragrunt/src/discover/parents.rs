//! Telling a unit from a `terragrunt.hcl` that is only there for other units to include or read.

use tfwave_core::id::Id;
use tfwave_core::ir::{FileId, SourceFile};
use tfwave_core::limits::Limits;

use crate::config::Config;
use crate::error::Checked;
use tfwave_loader::disk::{Folder, is_terraform_name};
use tfwave_loader::syntax::{self, Bump, Source, json};

/// The blocks that give Terraform something to keep in a state.
const WORK: [&str; 4] = ["module", "output", "removed", "resource"];

impl Config<'_, '_> {
    /// Whether Terragrunt would have anything to do in `folder`, which holds this file and has units below it.
    ///
    /// What a file that `is_included` generates, or names as a source, is meant for those that include it.
    pub(super) fn has_work(&self, folder: &Folder, is_included: bool) -> bool {
        let limits = self.reading.arena.limits();
        let has_own = || folder.kept_sources().files().any(|file| declares_work(&file, limits));
        match is_included {
            true => has_own(),
            // Where that cannot be told, loading it will say why.
            false => folder.has_terraform_files() || self.has_source() || self.generates_work().unwrap_or(true),
        }
    }

    fn generates_work(&self) -> Checked<bool> {
        for block in self.blocks(&self.merged(), "generate")? {
            let name = block.required("path")?;
            if is_terraform_name(name)
                && block.flag("disable")? != Some(true)
                && declares_work(&SourceFile { name, text: block.required("contents")? }, self.reading.arena.limits())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A file that cannot be parsed may.
fn declares_work(file: &SourceFile<'_>, limits: &Limits) -> bool {
    let bump = Bump::new();
    let source = Source::file(FileId::new(0), file.text, limits);
    let body = match file.name.ends_with(".json") {
        true => json::parse(&bump, source).and_then(|value| json::body(&bump, &value, &[])),
        false => syntax::parse_body(&bump, source),
    };
    let is_work = |name: &syntax::Name<'_>| WORK.contains(&name.text);
    body.ok().is_none_or(|body| {
        body.blocks.iter().any(|block| is_work(&block.name)) || body.attributes.iter().any(|it| is_work(&it.name))
    })
}
