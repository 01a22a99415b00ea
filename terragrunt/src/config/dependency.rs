//! `dependency` and `dependencies` blocks.

use std::path::PathBuf;

use path_clean::PathClean;
use tfwave_core::value::{Cause, Type, Value};

use super::Config;
use super::block::Block;
use super::inputs::{Depth, merge, through_json};
use super::layers::Layer;
use crate::error::{Checked, UnitError};
use crate::names::FILE;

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
        let mut file = self.reading.config_file(&self.folder().join(path).clean());
        file.pop();
        file
    }

    /// Raises an error for a path in `dependencies` that names no folder.
    pub fn check_predecessors(&self) -> Checked<()> {
        let reading = self.reading;
        let Some(block) = self.block("dependencies")? else { return Ok(()) };
        let paths = match block.texts("paths") {
            Err(UnitError::Unknown(_)) if reading.is_lenient => return Ok(()),
            paths => paths?,
        };
        for path in paths {
            let folder = self.folder().join(path).clean();
            if !reading.is_folder(&folder) {
                reading.terragrunt.read_stacks_above(reading.repository, &folder);
                if !reading.is_folder(&folder) && !reading.stacks().would_generate(&folder) {
                    return Err(block.invalid("paths", &format!("has {path}, which is not a folder")));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn dependencies_of(&self, layers: &[&Layer<'a>]) -> Checked<Value<'a>> {
        let blocks = self.blocks(layers, "dependency")?;
        let mut values = blocks.iter().map(|block| self.dependency_value(block));
        self.object(blocks.iter().map(|block| block.label), |_| values.next().transpose())
    }

    pub(crate) fn dependency(&self, layers: &[&Layer<'a>], name: &str) -> Checked<Option<Value<'a>>> {
        let blocks = self.blocks(layers, "dependency")?;
        blocks.iter().find(|block| block.label == name).map(|block| self.dependency_value(block)).transpose()
    }

    pub(crate) fn dependency_value(&self, block: &Block<'_, 'a>) -> Checked<Value<'a>> {
        self.dependencies.get(self.reading, block.identity(), &block.address(""), || {
            self.object(["config_path", "outputs"], |name| match name {
                "outputs" => self.outputs(block),
                _ => block.value(name),
            })
        })
    }

    fn outputs(&self, block: &Block<'_, 'a>) -> Checked<Option<Value<'a>>> {
        let reading = self.reading;
        let arena = self.reading.arena;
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
        let named = match block.required("config_path") {
            Err(UnitError::Unknown(_)) if reading.is_lenient => {
                reading.doubt(|| format!("{} is unknown", block.address("config_path")));
                return Ok(Some(reading.lacking(&Type::Any, Cause::Data, &block.address("outputs"))));
            }
            path => self.folder().join(path?).clean(),
        };
        // Reading a stack reads no outputs, so this cannot lead back here.
        if reading.upstreams.is_some() {
            reading.terragrunt.read_stacks_above(reading.repository, &named);
        }
        let file = reading.config_file(&named);
        let folder = file.parent().unwrap_or(&file);
        let name = reading.show(folder);
        if let Some(watch) = reading.watch {
            watch.dependency(folder, block.address(""));
        }
        if !reading.disk().is_file(&reading.stacks().real(&file, None)) && !reading.stacks().would_generate(folder) {
            return Err(block.invalid("config_path", &format!("names {name}, which holds no {FILE}")));
        }
        let read = || reading.upstreams.map_or(Ok(None), |it| it.outputs(reading, &file).map_err(UnitError::uncaught));
        let read = reading.outputs.get(reading, file.clone(), &format!("The state of {name}"), read);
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
