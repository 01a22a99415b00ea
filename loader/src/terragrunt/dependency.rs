//! `dependency` and `dependencies` blocks.

use std::path::PathBuf;

use path_clean::PathClean;
use tfwave_core::value::{Cause, Type, Value};

use super::block::Block;
use super::config::Layer;
use super::inputs::{Depth, merge, through_json};
use super::{Checked, Config, FILE};

impl<'a> Config<'_, 'a> {
    /// The folders of the units that come before this one, whether or not it reads their outputs.
    pub fn predecessors(&self) -> Checked<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for block in self.blocks(&self.merged(), "dependency")? {
            if block.flag("enabled")? != Some(false) {
                folders.push(self.unit_at(block.required("config_path")?));
            }
        }
        if let Some(block) = self.block("dependencies")? {
            folders.extend(block.texts("paths")?.into_iter().map(|path| self.unit_at(path)));
        }
        Ok(folders)
    }

    fn unit_at(&self, path: &str) -> PathBuf {
        let mut path = self.folder().join(path).clean();
        if path.ends_with(FILE) {
            path.pop();
        }
        path
    }

    pub(super) fn dependencies_of(&self, layers: &[&Layer<'a>]) -> Checked<Value<'a>> {
        let blocks = self.blocks(layers, "dependency")?;
        let mut values = blocks.iter().map(|block| self.dependency_value(block));
        self.object(blocks.iter().map(|block| block.label), |_| values.next().transpose())
    }

    pub(super) fn dependency(&self, layers: &[&Layer<'a>], name: &str) -> Checked<Option<Value<'a>>> {
        let blocks = self.blocks(layers, "dependency")?;
        blocks.iter().find(|block| block.label == name).map(|block| self.dependency_value(block)).transpose()
    }

    fn dependency_value(&self, block: &Block<'_, 'a>) -> Checked<Value<'a>> {
        self.dependencies.get(self.reading, block.label, &block.address(""), || {
            self.object(["config_path", "outputs"], |name| match name {
                "outputs" => self.outputs(block),
                _ => block.value(name),
            })
        })
    }

    fn outputs(&self, block: &Block<'_, 'a>) -> Checked<Option<Value<'a>>> {
        let (reading, arena) = (self.reading, self.reading.arena);
        let mocks = block.values("mock_outputs").collect::<Checked<Vec<_>>>()?;
        let mocks = mocks.into_iter().reduce(|stronger, weaker| merge(arena, weaker, stronger, Depth::MapsAndLists));
        if block.flag("enabled")? == Some(false) {
            return Ok(mocks);
        }
        let commands = block.texts("mock_outputs_allowed_terraform_commands")?;
        let mocks = mocks.filter(|_| commands.is_empty() || commands.contains(&reading.command));
        if block.flag("skip_outputs")? == Some(true) {
            return Ok(mocks);
        }
        let folder = self.unit_at(block.required("config_path")?);
        let name = reading.show(&folder);
        reading.watch.into_iter().for_each(|watch| watch.unit(&folder, block.address("")));
        if !folder.join(FILE).is_file() {
            return Err(block.invalid("config_path", &format!("names {name}, which holds no {FILE}")));
        }
        let read = || reading.upstreams.map_or(Ok(None), |upstreams| upstreams.outputs(reading, &folder));
        let read = reading.outputs.get(reading, folder.clone(), &format!("The state of {name}"), read);
        let Some(outputs) = read.map_err(|stop| stop.at(block.place("config_path")))? else {
            return Ok(Some(reading.lacking(&Type::Any, Cause::Data, &block.address("outputs"))));
        };
        if outputs.children().is_empty() {
            let command = reading.command;
            let advice = format!("Apply it first, give mock_outputs for {command}, or plan both units with --cascade");
            let unapplied = || block.invalid("config_path", &format!("names {name}, which has no outputs. {advice}"));
            return mocks.map(Some).ok_or_else(unapplied);
        }
        let strategies = [("no_merge", None), ("shallow", Some(Depth::Top)), ("deep_map_only", Some(Depth::Maps))];
        let depth = match block.choice("mock_outputs_merge_strategy_with_state", &strategies)? {
            Some(depth) => depth,
            None => (block.flag("mock_outputs_merge_with_state")? == Some(true)).then_some(Depth::Top),
        };
        let merged = mocks.zip(depth).map(|(mocks, depth)| through_json(arena, merge(arena, mocks, outputs, depth)));
        Ok(merged.or(Some(outputs)))
    }
}
