//! A configuration as another file sees it, through `read_terragrunt_config` or an exposed `include`.

use tfwave_core::value::Value;

use super::Config;
use super::block::Block;
use super::inputs::{Depth, merge};
use super::layers::Layer;
use super::schema::contents;
use crate::error::Checked;

const BLOCKS: [&str; 9] =
    ["dependencies", "dependency", "errors", "exclude", "feature", "generate", "inputs", "locals", "remote_state"];

/// The arguments that are there as empty strings when they are not set.
const TEXTS: [&str; 7] = [
    "download_dir",
    "iam_assume_role_session_name",
    "iam_role",
    "iam_web_identity_token",
    "terraform_binary",
    "terraform_version_constraint",
    "terragrunt_version_constraint",
];

/// What stands for an argument that is not set, where that is not null.
fn default_of(argument: &str) -> Value<'static> {
    match argument {
        "disable"
        | "disable_signature"
        | "disable_init"
        | "disable_dependency_optimization"
        | "exclude_dependencies" => Value::Bool(false),
        "comment_prefix" => Value::Str(&"# "),
        "if_disabled" => Value::Str(&"skip"),
        _ => Value::NULL,
    }
}

impl<'a> Config<'_, 'a> {
    /// All that `layers` set.
    pub(crate) fn exposed(&self, layers: &[&Layer<'a>]) -> Checked<Value<'a>> {
        let plain = layers.iter().flat_map(|layer| layer.document.top.attributes).map(|attribute| attribute.name);
        self.object(plain.chain(BLOCKS).chain(["terraform"]).chain(TEXTS), |name| self.member(layers, name))
    }

    pub(crate) fn member(&self, layers: &[&Layer<'a>], name: &str) -> Checked<Option<Value<'a>>> {
        let Some(name) = BLOCKS.into_iter().chain(["terraform"]).find(|member| *member == name) else {
            return Ok(Block::top(self, layers).value(name)?.or(TEXTS.contains(&name).then_some(Value::EMPTY_STRING)));
        };
        self.members.get(self.reading, (layers[0].label, name), name, || match name {
            "locals" => self.locals(layers[0]).map(Some),
            "inputs" => Ok(Some(self.inputs_of(layers)?.into_value(self.reading.arena))),
            "dependency" => {
                let blocks = self.blocks(layers, name)?;
                let mut values = blocks.iter().map(|block| self.exposed_dependency(block));
                self.object(blocks.iter().map(|block| block.label), |_| values.next().transpose()).map(Some)
            }
            "generate" | "feature" => self.by_label(&self.blocks(layers, name)?).map(Some),
            _ => self.blocks(layers, name)?.first().map(|block| self.whole(block)).transpose(),
        })
    }

    /// A stack file's locals and blocks.
    pub(crate) fn exposed_stack(&self) -> Checked<Value<'a>> {
        self.object(["local", "stack", "unit"], |name| match name {
            "local" => self.locals(&self.own).map(Some),
            kind => self.by_label(&self.blocks(&[&self.own], kind)?).map(Some),
        })
    }

    /// The block's settings beside its outputs.
    fn exposed_dependency(&self, block: &Block<'_, 'a>) -> Checked<Value<'a>> {
        Ok(merge(self.reading.arena, self.whole(block)?, self.dependency_value(block)?, Depth::Top))
    }

    fn by_label(&self, blocks: &[Block<'_, 'a>]) -> Checked<Value<'a>> {
        let mut values = blocks.iter().map(|block| self.whole(block));
        self.object(blocks.iter().map(|block| block.label), |_| values.next().transpose())
    }

    /// Each argument that the block may have, and the blocks inside it.
    fn whole(&self, block: &Block<'_, 'a>) -> Checked<Value<'a>> {
        let (arguments, nested) = contents(block.name).unwrap_or_default();
        let is_named = !block.label.is_empty() && block.name != "generate";
        let shown = arguments.split_whitespace().filter(|name| !matches!(*name, "mutable" | "update_source_with_cas"));
        let names = shown.chain(nested.split_whitespace()).chain(is_named.then_some("name"));
        self.object(names, |name| match name {
            "name" => Ok(Some(self.reading.arena.shared_string(block.label))),
            _ if nested.split_whitespace().any(|kind| kind == name) => self.by_label(&block.nested(name)).map(Some),
            _ => Ok(Some(block.value(name)?.unwrap_or(default_of(name)))),
        })
    }
}
