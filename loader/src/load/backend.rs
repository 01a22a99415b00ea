//! A root's backend settings: its block, and what completes it.

use std::cell::Cell;
use std::path::Path;

use bumpalo::Bump;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Diagnostic, Fault};
use tfwave_core::eval;
use tfwave_core::id::Id;
use tfwave_core::ir::{Body, Dialect, FileId, ModuleTree, SourceFile};
use tfwave_core::value::{Type, Value, json};

use super::constants::{Scope, Variables};
use super::{Cohort, Loader, Loading};
use crate::config::to_value;
use crate::disk::{private_place, read_text};
use crate::syntax::{self, Source};
use crate::{Reason, Root, lower};

/// The settings of Terraform's backends that are not primitive, so that `--backend-config` gives them as HCL.
const STRUCTURED: [&str; 11] = [
    "allowed_account_ids",
    "assume_role",
    "assume_role_with_web_identity",
    "config_paths",
    "endpoints",
    "exec",
    "forbidden_account_ids",
    "impersonate_service_account_delegates",
    "shared_config_files",
    "shared_credentials_files",
    "workspaces",
];

type Entries<'a> = Vec<(&'a str, Value<'a>)>;

/// A backend's type and settings. `None` without a block.
type Backend<'a> = Option<(&'a str, Value<'a>)>;

impl Loader<'_> {
    /// The backend of a root that cannot be loaded, if that much can be told.
    pub(crate) fn backend_alone<'a>(&'a self, cohort: &Cohort<'a>, root: &Root) -> Option<Backend<'a>> {
        let (arena, sources) = (&cohort.modules.arenas.lend(), root.listing.sources());
        let files = sources.files_in(root.dialect(&root.listing)).ok()?;
        let module = lower::backend_alone(arena, &files).filter(|_| root.reason != Reason::Terragrunt)?;
        let mut loading = Loading { loader: self, root, arena, unit: None, watch: None, diagnostics: Vec::new() };
        let tree = ModuleTree { module, path: ".", source: "", version: "", children: Default::default() };
        let backend = loading.backend(&tree, Default::default());
        (!loading.diagnostics.iter().any(Diagnostic::is_error)).then_some(backend)
    }
}

impl<'a> Loading<'_, '_, 'a> {
    pub(super) fn backend(&mut self, tree: &ModuleTree<'a>, given: Variables<'a>) -> Backend<'a> {
        let hops = Cell::new(0);
        let mut backend = self.backend_entries(tree, &self.scope(tree.module, given, &hops));
        if let Some(unit) = self.unit {
            if let Some(state) = &unit.remote_state
                && backend.as_ref().is_none_or(|(kind, _)| *kind != state.backend)
            {
                let detail = format!("Without `generate`, remote_state needs a backend {:?} block.", state.backend);
                self.diagnostics.push(Diagnostic::error("Missing backend block", detail).at(state.place.clone()));
            }
            if let ("local", entries) = backend.get_or_insert(("local", Vec::new())) {
                unit.anchor(self.arena, entries);
            }
        }
        backend.map(|(kind, mut entries)| (kind, self.arena.object_from(&mut entries)))
    }

    /// A root that OpenTofu would encrypt must never have its state written in the clear.
    pub(super) fn refuse_encryption(&mut self) {
        const VARIABLE: &str = "TF_ENCRYPTION";
        let is_own = self.root.env.iter().any(|(name, _)| name == VARIABLE);
        if is_own || self.loader.repository.environment.get(VARIABLE).is_some() {
            let detail = format!("{VARIABLE} is set, and tfwave cannot plan state encryption. Use OpenTofu.");
            self.diagnostics.push(Diagnostic::error("Unsupported construct", detail));
        }
    }

    fn backend_entries(&mut self, tree: &ModuleTree<'a>, scope: &Scope<'_, 'a>) -> Option<(&'a str, Entries<'a>)> {
        let (settings, flags) = (&self.root.settings, &self.loader.inputs.backend_config);
        let is_completed = !(settings.backend.is_empty() && settings.backend_files.is_empty() && flags.is_empty());
        let Some((kind, body)) = &tree.module.declared.backend else {
            if is_completed {
                let detail = "Backend settings are given, but this root has no backend block, so its state is local.";
                self.diagnostics.push(Diagnostic::warning("Backend settings are not used", detail));
            }
            return None;
        };
        if *kind == "cloud" && !flags.is_empty() {
            let error = Diagnostic::error("Invalid flag", "--backend-config does not apply to a cloud block.");
            self.diagnostics.push(error.at(tree.place(body.span)));
        }
        let mut entries = self.block_entries(tree, scope, body);
        entries.extend(self.unit.iter().flat_map(|unit| &unit.remote_state).flat_map(|state| &state.settings));
        let rest = if is_completed || self.unit.is_some() {
            self.given_entries()
        } else {
            self.initialized_entries(kind, &entries).unwrap_or_default()
        };
        entries.extend(rest);
        Some((kind, entries))
    }

    fn block_entries(&mut self, tree: &ModuleTree<'a>, scope: &Scope<'_, 'a>, body: &Body<'a>) -> Entries<'a> {
        let (code, arena) = (&tree.module.code, self.arena);
        let refuse = |_| Err(Fault::new("Reference in a backend block", "A backend's settings must be constants."));
        let evaluate = |expr| match tree.dialect() {
            Dialect::Terraform => eval::evaluate(arena, code, expr, false, &refuse),
            Dialect::Tofu => scope.setting(expr).map_err(|fault| (fault, code.span(expr))),
        };
        let mut entries = Vec::new();
        for attribute in body.attributes {
            match evaluate(attribute.value) {
                Ok(value) => entries.push((attribute.name, value)),
                Err((fault, span)) => {
                    self.diagnostics.push(Diagnostic::error(fault.summary(), fault.detail()).at(tree.place(span)));
                }
            }
        }
        for block in body.blocks {
            if block.dynamic.is_some() || entries.iter().any(|(name, _)| *name == block.name) {
                let detail = format!("In a backend, {} is given once, as a plain block.", block.name);
                self.diagnostics
                    .push(Diagnostic::error("Invalid backend block", detail).at(tree.place(block.body.span)));
                break;
            }
            entries.push((block.name, self.arena.object_from(&mut self.block_entries(tree, scope, &block.body))));
        }
        entries
    }

    /// From `tfwave.toml`, then from flags.
    fn given_entries(&mut self) -> Entries<'a> {
        let (arena, settings) = (self.arena, &self.root.settings);
        let mut entries: Entries<'a> = settings.backend_files.iter().flat_map(|path| self.file_entries(path)).collect();
        entries.extend(settings.backend.iter().map(|(name, value)| (arena.normalized(name), to_value(arena, value))));
        let extra = self.unit.into_iter().flat_map(|unit| &unit.arguments.backend_config);
        for flag in extra.chain(&self.loader.inputs.backend_config).filter(|flag| !flag.is_empty()) {
            match flag.split_once('=').map(|(name, text)| (arena.normalized(name.trim()), text)) {
                None => entries.extend(self.file_entries(flag)),
                Some((name, text)) if STRUCTURED.contains(&name) => {
                    entries.extend(
                        self.expression(&format!("<--backend-config {name}>"), text).map(|value| (name, value)),
                    );
                }
                Some((name, text)) => entries.push((name, arena.string(text))),
            }
        }
        entries
    }

    /// Unlike a file of variables, one in the native syntax may hold blocks.
    fn file_entries(&mut self, name: &str) -> Entries<'a> {
        if name.ends_with(".json") {
            return self.assignments(Path::new(name)).into_iter().map(|(name, value, _)| (name, value)).collect();
        }
        let entries = self.read_text(Path::new(name), name).and_then(|text| {
            let (file, bump) = (SourceFile { name, text: &text }, Bump::new());
            let body = syntax::parse_body(&bump, Source::file(FileId::new(0), &text, self.arena.limits())).map_err(
                |problem| Diagnostic::error(problem.summary, problem.detail).at(private_place(&file, problem.span)),
            )?;
            constant_entries(self.arena, &file, &body)
        });
        entries.map_err(|error| self.diagnostics.push(*error)).unwrap_or_default()
    }

    /// What `terraform init -backend-config` was given, unless the block has changed since.
    fn initialized_entries(&self, kind: &str, written: &Entries<'a>) -> Option<Entries<'a>> {
        let data_folder = self.root.folder.join(self.loader.repository.data_folder(&self.root.listing)?);
        let text = read_text(&data_folder.join("terraform.tfstate"), "terraform.tfstate").ok()?;
        let stored = json::decode_implied(self.arena, &text).ok()?.as_record()?.get("backend")?.as_record()?;
        let config = stored.get("config")?.as_record()?;
        let as_text = |value| self.arena.convert(value, &Type::String).ok().and_then(Value::as_str);
        let is_unchanged = stored.get("type")?.as_str()? == kind
            && written.iter().all(|&(name, value)| config.get(name).is_some_and(|old| as_text(old) == as_text(value)));
        let rest =
            config.entries().filter(|(name, value)| !value.is_null() && written.iter().all(|(own, _)| own != name));
        is_unchanged.then(|| rest.collect())
    }
}

fn constant_entries<'a>(
    arena: &Arena<'a>,
    file: &SourceFile<'_>,
    body: &syntax::Body<'_>,
) -> Result<Entries<'a>, Box<Diagnostic>> {
    let attributes = body.attributes.iter().map(|syntax::Attribute { name, value }| {
        // A heredoc needs the end of its last line.
        let text = format!("{}\n", &file.text[value.span.start as usize..value.span.end as usize]);
        let value = lower::constant(arena, &text).map_err(|error| error.at(private_place(file, value.span)))?;
        Ok((arena.str(name.text), value))
    });
    let blocks = body.blocks.iter().map(|block| {
        Ok((arena.str(block.name.text), arena.object_from(&mut constant_entries(arena, file, &block.body)?)))
    });
    attributes.chain(blocks).collect()
}
