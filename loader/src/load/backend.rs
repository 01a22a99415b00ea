//! A root's backend settings: its block, and what completes it.

use std::cell::Cell;
use std::path::Path;

use bumpalo::Bump;
use memchr::memmem;
use tfwave_backends::StateAddress;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_core::eval;
use tfwave_core::id::Id;
use tfwave_core::ir::{Body, Dialect, FileId, Module, ModuleTree, SourceFile};
use tfwave_core::value::Value;

use super::constants::{Scope, Variables};
use super::recorded_backend::RecordedBackend;
use super::{Cohort, Dependencies, Handover, LoadOptions, LoadRequest, Loader, Loading, Repository};
use crate::config::to_value;
use crate::disk::private_place;
use crate::lower;
use crate::root::Root;
use crate::syntax::{self, Source};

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

/// A root's backend, found without loading the root.
pub struct OwnBackend<'a> {
    /// Where Terraform would run.
    pub folder: &'a Path,
    pub backend: (&'a str, Value<'a>),
}

impl OwnBackend<'_> {
    pub fn address(&self, repository: &Repository, root: &Root) -> StateAddress {
        let (kind, settings) = self.backend;
        repository.locator.address(self.folder, &root.env, kind, settings, root.known_workspace())
    }
}

impl Loader<'_> {
    /// Reads as little of `root` as will tell, so it also works for most roots that cannot be loaded.
    pub fn own_backend<'a>(
        &'a self,
        cohort: &Cohort<'a>,
        root: &'a Root,
        dependencies: Option<&'a dyn Dependencies>,
    ) -> Option<OwnBackend<'a>> {
        if let Some(wrapper) = self.repository.wrapper_of(root) {
            let options = LoadOptions { dependencies, ..LoadOptions::default() };
            return wrapper.own_backend(LoadRequest { loader: self, cohort, root, options });
        }
        let arena = &cohort.arenas().lend();
        let dialect = root.dialect(&root.listing);
        let mut files = root.listing.kept_sources().files_in(dialect).ok().filter(|_| root.error.is_none())?;
        // JSON can spell a word with escapes.
        files.retain(|file| {
            ["backend", "cloud", "\\u"].iter().any(|word| memmem::find(file.text.as_bytes(), word.as_bytes()).is_some())
        });
        let evaluate =
            |module, with_variables| Loading::new(self, arena, root, None).backend_alone(module, with_variables).ok();
        // Only OpenTofu lets a backend read variables and locals.
        let with_variables = || evaluate(cohort.lower(root, &root.listing).module?, true);
        let backend = match dialect {
            _ if files.is_empty() => None,
            Dialect::Terraform => evaluate(lower::backend_alone(arena, &files)?, false)?,
            Dialect::Tofu => with_variables().or_else(|| evaluate(lower::backend_alone(arena, &files)?, false))?,
        };
        Some(OwnBackend { folder: &root.folder, backend: backend.unwrap_or(("local", Value::EMPTY_OBJECT)) })
    }
}

impl<'a> LoadRequest<'_, '_, 'a> {
    /// The backend that a `handover` gives `module`, or the first error in it. It reads variables only if told to.
    pub fn backend(
        &self,
        handover: &dyn Handover<'a>,
        module: &'a Module<'a>,
        with_variables: bool,
    ) -> Result<OwnBackend<'a>, Box<Diagnostic>> {
        let arena = self.cohort.arenas().lend();
        let backend =
            Loading::new(self.loader, &arena, self.root, Some(handover)).backend_alone(module, with_variables)?;
        Ok(OwnBackend { folder: handover.folder(), backend: backend.unwrap_or(("local", Value::EMPTY_OBJECT)) })
    }
}

impl<'a> Loading<'_, '_, 'a> {
    fn backend_alone(mut self, module: &'a Module<'a>, with_variables: bool) -> Result<Backend<'a>, Box<Diagnostic>> {
        let tree = ModuleTree { module, path: ".", source: "", version: "", children: Default::default() };
        let variables = if with_variables { self.variables(module) } else { Default::default() };
        let backend = self.backend(&tree, variables);
        self.diagnostics.into_iter().find(Diagnostic::is_error).map_or(Ok(backend), |error| Err(error.into()))
    }

    pub(super) fn backend(&mut self, tree: &ModuleTree<'a>, given: Variables<'a>) -> Backend<'a> {
        let hops = Cell::new(0);
        let mut backend = self.backend_entries(tree, &self.scope(tree.module, given, &hops));
        if let Some(handover) = self.handover {
            self.diagnostics.extend(handover.check_backend(backend.as_ref().map(|(kind, _)| *kind)));
            if let ("local", entries) = backend.get_or_insert(("local", Vec::new())) {
                self.anchor(entries);
            }
        }
        backend.map(|(kind, mut entries)| (kind, self.arena.object_from(&mut entries)))
    }

    fn backend_entries(&mut self, tree: &ModuleTree<'a>, scope: &Scope<'_, 'a>) -> Option<(&'a str, Entries<'a>)> {
        let settings = &self.root.settings;
        let flags = self.backend_flags();
        let is_completed = !(settings.backend.is_empty() && settings.backend_files.is_empty() && flags.is_empty());
        let Some((kind, body)) = &tree.module.declared.backend else {
            if is_completed {
                let detail = "Backend settings are given, but this root has no backend block, so its state is local.";
                self.diagnostics.push(Diagnostic::warning(Code::BackendSettingsAreNotUsed, detail));
            }
            return if self.handover.is_some() { None } else { self.reconcile(tree, None) };
        };
        if *kind == "cloud" && !flags.is_empty() {
            let error = Diagnostic::error(Code::InvalidFlag, "--backend-config does not apply to a cloud block.");
            self.diagnostics.push(error.at(tree.place(body.span)));
        }
        let mut entries = self.block_entries(tree, scope, body);
        entries.extend(self.handover.iter().flat_map(|handover| handover.backend_settings()));
        if !is_completed && self.handover.is_none() {
            return self.reconcile(tree, Some((kind, entries)));
        }
        entries.extend(self.given_entries(&flags));
        Some((kind, entries))
    }

    fn block_entries(&mut self, tree: &ModuleTree<'a>, scope: &Scope<'_, 'a>, body: &Body<'a>) -> Entries<'a> {
        let code = &tree.module.code;
        let arena = self.arena;
        let refuse = |_| Err(EvalError::new(Code::ReferenceInBackendBlock, "A backend's settings must be constants."));
        let evaluate = |expr| match tree.dialect() {
            Dialect::Terraform => eval::evaluate(arena, code, expr, false, &refuse),
            Dialect::Tofu => scope.setting(expr).map_err(|error| (error, code.span(expr))),
        };
        let mut entries = Vec::new();
        for attribute in body.attributes {
            match evaluate(attribute.value) {
                Ok(value) => entries.push((attribute.name, value)),
                Err((error, span)) => {
                    self.diagnostics.push(Diagnostic::error(error.code(), error.detail()).at(tree.place(span)));
                }
            }
        }
        for block in body.blocks {
            if block.dynamic.is_some() || entries.iter().any(|(name, _)| *name == block.name) {
                let detail = format!("In a backend, {} is given once, as a plain block.", block.name);
                self.diagnostics
                    .push(Diagnostic::error(Code::InvalidBackendBlock, detail).at(tree.place(block.body.span)));
                break;
            }
            entries.push((block.name, self.arena.object_from(&mut self.block_entries(tree, scope, &block.body))));
        }
        entries
    }

    /// Each `-backend-config`, from the weakest source to the strongest.
    fn backend_flags(&mut self) -> Vec<String> {
        let extra = self.handover.map_or(&[][..], |handover| &handover.flags().backend_config);
        [&self.cli_args().backend_config, extra, &self.loader.inputs.backend_config].concat()
    }

    /// From `tfwave.toml`, then from `flags`.
    fn given_entries(&mut self, flags: &[String]) -> Entries<'a> {
        let arena = self.arena;
        let settings = &self.root.settings;
        let mut entries: Entries<'a> = settings.backend_files.iter().flat_map(|path| self.file_entries(path)).collect();
        entries.extend(settings.backend.iter().map(|(name, value)| (arena.normalized(name), to_value(arena, value))));
        for flag in flags.iter().filter(|flag| !flag.is_empty()) {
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
            let file = SourceFile { name, text: &text };
            let bump = Bump::new();
            let body = syntax::parse_body(&bump, Source::file(FileId::new(0), &text, self.arena.limits()))
                .map_err(|error| Diagnostic::error(error.code, error.detail).at(private_place(&file, error.span)))?;
            constant_entries(self.arena, &file, &body)
        });
        entries.map_err(|error| self.diagnostics.push(*error)).unwrap_or_default()
    }

    /// What `terraform init` recorded, unless `-reconfigure` sets that aside.
    fn recorded_backend(&mut self) -> Option<RecordedBackend<'a>> {
        let reconfigures = self.has_init_flag(|flags| flags.reconfigure);
        *self.recorded_backend.get_or_init(|| {
            let repository = self.loader.repository;
            let data_folder = match self.handover {
                Some(handover) => handover.folder().join(".terraform"),
                None => self.root.folder.join(repository.data_folder(&self.root.listing)?),
            };
            RecordedBackend::read(self.arena, &repository.disk, &data_folder).filter(|_| !reconfigures)
        })
    }

    /// Makes the paths of a wrapped root's local state absolute, since the folder that they start at need not exist.
    fn anchor(&self, settings: &mut Entries<'a>) {
        let Some(handover) = self.handover else { return };
        for (name, default) in [("path", "terraform.tfstate"), ("workspace_dir", "terraform.tfstate.d")] {
            let given =
                settings.iter().rfind(|setting| setting.0 == name).map(|setting| setting.1).filter(|it| !it.is_null());
            if let Some(path) = given.map_or(Some(default), Value::as_str) {
                settings.push((name, self.arena.string(&handover.state_path(Path::new(path)).to_string_lossy())));
            }
        }
    }

    /// The settings of a root that has only its block. They must agree with what `terraform init` recorded.
    fn reconcile(
        &mut self,
        tree: &ModuleTree<'a>,
        block: Option<(&'a str, Entries<'a>)>,
    ) -> Option<(&'a str, Entries<'a>)> {
        let Some(recorded) = self.recorded_backend() else { return block };
        let change = match &block {
            None => format!("It was initialized with the {:?} backend, and now has no backend block.", recorded.kind),
            Some((kind, _)) if *kind != recorded.kind => {
                format!("It was initialized with the {:?} backend, and now has {kind:?}.", recorded.kind)
            }
            // Nothing is added to a cloud block, and nothing is moved when one changes.
            Some(("cloud", _)) => return block,
            Some((kind, entries)) => match self.arena.object_from(&mut entries.clone()) {
                settings if recorded.was_made_from(self.arena, settings) => {
                    return Some((kind, recorded.entries().collect()));
                }
                settings if recorded.has_settings(self.arena, settings) => return block,
                _ => "Its backend block no longer agrees with the settings that it was initialized with.".to_owned(),
            },
        };
        let detail = format!(
            "This root's state may not be where its configuration says. {change} Move the state with `terraform init \
             -migrate-state`. If it needs no moving, run `terraform init -reconfigure`, or delete .terraform."
        );
        let place = tree.module.declared.backend.as_ref().map(|(_, body)| tree.place(body.span));
        self.diagnostics.push(Diagnostic { place, ..Diagnostic::error(Code::BackendChangedSinceInit, detail) });
        block
    }

    /// Where the root's state may have been left, if `backend` has none.
    pub(super) fn former_backends(&mut self, tree: &ModuleTree<'a>, backend: Backend<'a>) -> Vec<(&'a str, Value<'a>)> {
        let Some((kind, settings)) = backend else { return Vec::new() };
        let local = |mut entries: Entries<'a>| {
            self.anchor(&mut entries);
            ("local", self.arena.object_from(&mut entries))
        };
        let has_local_files = ["terraform.tfstate", "terraform.tfstate.d"].iter().any(|it| self.root.listing.has(it));
        let implied = (tree.module.declared.backend.is_some() && (has_local_files || self.handover.is_some()))
            .then(|| local(Vec::new()));
        match self.recorded_backend() {
            None => Vec::from_iter(implied),
            Some(recorded) if recorded.kind == kind && recorded.has_settings(self.arena, settings) => Vec::new(),
            Some(recorded) if recorded.kind == "cloud" && kind == "cloud" => Vec::new(),
            Some(recorded) => {
                vec![(recorded.kind, self.arena.object_from(&mut recorded.entries().collect::<Vec<_>>()))]
            }
        }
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
