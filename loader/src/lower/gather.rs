//! Collects the top-level blocks of a module's files by kind, so that names can be resolved in any order.

use bumpalo::Bump;
use hashbrown::HashMap;
use tfwave_core::diagnostic::Code;
use tfwave_core::id::Id;
use tfwave_core::ir::{FileId, SourceFile};
use tfwave_core::limits::Limits;

use super::report::{Report, suggestion};
use super::{layout, parse_file};
use crate::syntax::{Attribute, Block, Body, Kind, Name};

/// A block that has a name.
#[derive(Clone, Copy)]
pub struct Named<'s> {
    /// The block's keyword and then its labels, or its label and its alias.
    pub key: [&'s str; 3],
    pub block: &'s Block<'s>,
    /// The `check` block that it is nested in.
    pub check: Option<&'s str>,
}

impl<'s> Named<'s> {
    fn new(block: &'s Block<'s>, check: Option<&'s str>) -> Self {
        let label = |at: usize| block.labels.get(at).map_or("", |label| label.text);
        let alias = if block.name.text == "provider" { block.body.value("alias") } else { None };
        let second = match alias.map(|alias| alias.kind) {
            Some(Kind::String(alias) | Kind::JsonString(alias)) => alias,
            Some(_) => "(not a name)",
            None => label(1),
        };
        Self { key: [block.name.text, label(0), second], block, check }
    }

    pub fn name(&self) -> &'s str {
        self.key[1]
    }

    /// The block as a message names it.
    pub fn describe(&self) -> String {
        match self.key {
            [keyword, name, ""] => format!("{keyword} `{name}`"),
            [keyword, first, second] => format!("{keyword} `{first}.{second}`"),
        }
    }
}

/// A declaration or one of its overrides, and what they add up to so far.
pub struct Stage<'s> {
    pub written: &'s Block<'s>,
    pub merged: &'s Block<'s>,
}

/// Whatever has a name is sorted by it, so a position here is also an id in the IR.
#[derive(Default)]
pub struct Gathered<'s> {
    pub variables: Vec<Named<'s>>,
    pub overridden_variables: HashMap<&'s str, Vec<Stage<'s>>>,
    pub locals: Vec<&'s Attribute<'s>>,
    pub outputs: Vec<Named<'s>>,
    /// The keywords `action`, `data`, `ephemeral` and `resource` sort as their modes do.
    pub resources: Vec<Named<'s>>,
    pub calls: Vec<Named<'s>>,
    pub providers: Vec<Named<'s>>,
    pub checks: Vec<Named<'s>>,
    pub imports: Vec<&'s Block<'s>>,
    pub moves: Vec<&'s Block<'s>>,
    pub removals: Vec<&'s Block<'s>>,
    /// The `terraform` blocks.
    pub settings: Vec<&'s Block<'s>>,
    pub required_versions: Vec<&'s Attribute<'s>>,
    /// The entries of `required_providers`.
    pub requirements: Vec<&'s Attribute<'s>>,
    has_requirements: bool,
    pub provider_meta: Vec<Named<'s>>,
    pub backend: Option<&'s Block<'s>>,
}

impl<'s> Gathered<'s> {
    pub fn from_files(bump: &'s Bump, files: &[SourceFile<'s>], limits: &Limits, report: &mut Report) -> Self {
        let mut gathered = Self::default();
        let mut overrides = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let Some(body) = report.ok(parse_file(bump, FileId::new(index), file, layout::FILE, limits)) else {
                continue;
            };
            if is_override(file.name) {
                overrides.push(body);
            } else {
                gathered.add_file(body, report);
            }
        }
        gathered.sort(files, report);
        if report.errors.is_empty() {
            for body in overrides {
                let mut changes = Self::default();
                changes.add_file(body, report);
                gathered.merge(bump, changes, report);
            }
        }
        gathered
    }

    pub fn resource(&self, key: [&str; 3]) -> Option<usize> {
        self.resources.binary_search_by_key(&key, |resource| resource.key).ok()
    }

    fn add_file(&mut self, body: Body<'s>, report: &mut Report) {
        for Attribute { name, .. } in body.attributes {
            let detail = format!("`{}` is outside any block. Values for variables go in a `.tfvars` file.", name.text);
            report.error(name.span, Code::UnsupportedArgument, detail);
        }
        for block in body.blocks {
            let Name { text, span } = block.name;
            match layout::FILE.iter().find(|layout| layout.name == text) {
                Some(layout) if report.has_labels(block, layout.labels) => self.add_block(block, report),
                Some(_) => {}
                None => {
                    let hint = suggestion(text, layout::FILE.iter().map(|layout| layout.name));
                    report.error(
                        span,
                        Code::UnsupportedBlock,
                        format!("Terraform has no top-level `{text}` block.{hint}"),
                    );
                }
            }
        }
    }

    fn add_block(&mut self, block: &'s Block<'s>, report: &mut Report) {
        block.labels.iter().for_each(|&label| report.check_name(label));
        let named = Named::new(block, None);
        match block.name.text {
            "variable" => self.variables.push(named),
            "output" => self.outputs.push(named),
            "module" => self.calls.push(named),
            "provider" => self.providers.push(named),
            "import" => self.imports.push(block),
            "moved" => self.moves.push(block),
            "removed" => self.removals.push(block),
            "terraform" => self.add_settings(block, report),
            "check" => self.add_check(named, report),
            "locals" => {
                for attribute in block.body.attributes {
                    report.check_name(attribute.name);
                    self.locals.push(attribute);
                }
                block.body.blocks.iter().for_each(|nested| report.block_for_argument(nested));
            }
            _ => self.resources.push(named),
        }
    }

    fn add_check(&mut self, check: Named<'s>, report: &mut Report) {
        self.checks.push(check);
        for (index, data) in check.block.body.blocks_named("data").enumerate() {
            if index > 0 {
                report.error(data.header, Code::DuplicateBlock, "A `check` block can hold only one `data` block.");
            } else if report.has_labels(data, 2) {
                data.labels.iter().for_each(|&label| report.check_name(label));
                self.resources.push(Named::new(data, Some(check.name())));
            }
        }
    }

    fn add_settings(&mut self, settings: &'s Block<'s>, report: &mut Report) {
        let blocks = ["backend", "cloud", "required_providers", "provider_meta", "encryption"];
        report.allow_only(settings, &["required_version", "experiments", "language"], &blocks);
        self.settings.push(settings);
        self.required_versions.extend(settings.body.attribute("required_version"));
        for block in settings.body.blocks {
            match block.name.text {
                "backend" if report.has_labels(block, 1) => self.set_backend(block, report),
                "cloud" if report.has_labels(block, 0) => self.set_backend(block, report),
                "required_providers" if report.has_labels(block, 0) => {
                    if std::mem::replace(&mut self.has_requirements, true) {
                        let detail = "A module has one `required_providers` block. Move these entries into the other.";
                        report.error(block.header, Code::DuplicateBlock, detail);
                    } else {
                        self.requirements.extend(block.body.attributes);
                    }
                    block.body.blocks.iter().for_each(|nested| report.block_for_argument(nested));
                }
                "provider_meta" if report.has_labels(block, 1) => self.provider_meta.push(Named::new(block, None)),
                _ => {}
            }
        }
    }

    fn set_backend(&mut self, block: &'s Block<'s>, report: &mut Report) {
        if self.backend.replace(block).is_some() {
            report.error(block.header, Code::DuplicateBackend, "A module has one `backend` or `cloud` block.");
        }
    }

    /// Sorts by name, and reports all but the first of each name.
    fn sort(&mut self, files: &[SourceFile<'_>], report: &mut Report) {
        let mut duplicate = |what: String, first: FileId, again| {
            let detail = format!("The {what} is already declared, in {}.", files[first.index()].name);
            report.error(again, Code::DuplicateDeclaration, detail);
        };
        let Self { variables, outputs, resources, calls, providers, checks, provider_meta, .. } = self;
        for named in [variables, outputs, resources, calls, providers, checks, provider_meta] {
            named.sort_by_key(|named| named.key);
            for [first, again] in named.array_windows().filter(|[first, again]| first.key == again.key) {
                duplicate(again.describe(), first.block.header.file, again.block.header);
            }
        }
        self.locals.sort_by_key(|local| local.name.text);
        for [first, again] in self.locals.array_windows().filter(|[first, again]| first.name.text == again.name.text) {
            duplicate(format!("local value `{}`", again.name.text), first.name.span.file, again.name.span);
        }
    }
}

pub fn is_override(file_name: &str) -> bool {
    let name = file_name.strip_suffix(".json").unwrap_or(file_name);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

/// Finds a name among blocks of one keyword.
pub fn position(blocks: &[Named<'_>], name: &str) -> Option<usize> {
    blocks.binary_search_by_key(&name, Named::name).ok()
}
