//! What decides whether and how a unit is taken: its exclusion, its source, its workspace and its tool.

use tfwave_core::ir::{Bytecode, Dialect, Expr, Op};

use super::block::Block;
use super::{Config, Origin};
use crate::environment::BINARY;
use crate::error::Checked;

impl Config<'_, '_> {
    /// The workspace that was last selected in the working folder.
    pub fn selected_workspace(&self) -> Option<String> {
        let file = self.working_folder(&self.origin().ok()?).ok()?.join(".terraform/environment");
        Some(self.reading.repository.disk.read_text(&file, "").ok()?.trim().to_owned()).filter(|name| !name.is_empty())
    }

    pub(crate) fn has_source(&self) -> bool {
        self.written_sources().next().is_some()
    }

    /// Whether an `exclude` block leaves this unit out of a plan, and whether it leaves out those before it.
    pub fn exclusion(&self) -> Checked<(bool, bool)> {
        let Some(block) = self.block("exclude")? else { return Ok((false, false)) };
        let covers_plan = |action: &&str| matches!(&*action.to_lowercase(), "plan" | "all" | "all_except_output");
        let is_excluded = block.texts("actions")?.iter().any(covers_plan) && block.flag("if")? == Some(true);
        Ok((is_excluded, is_excluded && block.flag("exclude_dependencies")? == Some(true)))
    }

    /// The paths that are written out in a source whose value is unknown.
    pub fn possible_origins(&self) -> Vec<Origin> {
        let constants = self.written_sources().flat_map(|(code, source)| {
            code.ops_of(source)
                .iter()
                .filter_map(|op| if let Op::Const(id) = *op { code.constants[id].as_str() } else { None })
        });
        constants
            .filter(|text| text.starts_with(".."))
            .filter_map(|path| Origin::parse_local(self.folder(), path))
            .collect()
    }

    fn written_sources(&self) -> impl Iterator<Item = (&Bytecode<'_>, Expr)> {
        self.merged().into_iter().flat_map(|layer| {
            let blocks = layer.document.top.blocks_named("terraform");
            blocks.filter_map(|block| Some((&layer.document.code, block.attribute("source")?.value)))
        })
    }

    /// The program that Terragrunt is told to run, if it is told.
    pub(crate) fn binary(&self) -> Option<&str> {
        let written = || Block::top(self, &self.merged()).text("terraform_binary").ok()?.filter(|it| !it.is_empty());
        BINARY.get(&self.reading.repository.environment).or_else(written)
    }

    pub fn dialect(&self) -> Option<Dialect> {
        Some(if self.binary()?.rsplit('/').next()?.contains("tofu") { Dialect::Tofu } else { Dialect::Terraform })
    }
}
