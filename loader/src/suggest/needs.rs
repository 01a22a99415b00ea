//! What a root cannot do without, and its own files do not give it.

use std::collections::BTreeSet;
use std::path::Path;

use bumpalo::Bump;
use tfwave_core::id::Id;
use tfwave_core::ir::{Body, Dialect, FileId};
use tfwave_core::limits::Limits;

use crate::disk::Disk;
use crate::syntax::{self, Source};
use crate::{Repository, Root, lower};

/// For each backend, the settings that it must have, and then those that a file often gives though it need not.
const BACKENDS: [(&str, &[&str], &[&str]); 12] = [
    ("azurerm", &["storage_account_name", "container_name", "key"], &[]),
    ("consul", &["path"], &[]),
    ("cos", &["bucket"], &["prefix"]),
    ("gcs", &["bucket"], &["prefix"]),
    ("http", &["address"], &[]),
    ("kubernetes", &["secret_suffix"], &[]),
    ("local", &[], &["path"]),
    ("oci", &["bucket", "namespace"], &["key"]),
    ("oss", &["bucket"], &["prefix"]),
    ("pg", &[], &["conn_str", "schema_name"]),
    ("remote", &["organization", "workspaces"], &[]),
    ("s3", &["bucket", "key"], &["region"]),
];

/// Names of variables, and of a backend's settings.
#[derive(Clone, Default)]
pub(super) struct Names {
    pub variables: BTreeSet<String>,
    pub backend: BTreeSet<String>,
}

pub(super) struct Needs {
    pub lacking: Names,
    pub declared: BTreeSet<String>,
    /// The declared variables that are neither sensitive nor ephemeral.
    pub public: BTreeSet<String>,
    pub backend: Option<String>,
    /// Its workspaces are in HCP Terraform, which keeps variables for them.
    pub has_stored_variables: bool,
    /// It uses `terraform.workspace`, and can have more workspaces than one.
    pub reads_workspace: bool,
    /// It is taken for Terraform's, but only OpenTofu can read it.
    pub needs_tofu: bool,
}

impl Needs {
    /// `None` if the root's own module has errors.
    pub fn of(repository: &Repository, root: &Root) -> Option<Self> {
        let as_tofu = || Some(Self { needs_tofu: true, ..Self::in_dialect(repository, root, Dialect::Tofu)? });
        Self::in_dialect(repository, root, root.dialect(&root.listing)).or_else(as_tofu)
    }

    fn in_dialect(repository: &Repository, root: &Root, dialect: Dialect) -> Option<Self> {
        let arenas = repository.arenas();
        let sources = root.listing.sources();
        let files = sources.files_in(dialect).ok()?;
        let declared = &lower::module_in(dialect, &arenas.lend(), &files, 0).ok()?.module.declared;
        let variables = || declared.variables.rows.iter();

        let automatic = root.listing.entries.iter().filter(|entry| is_automatic(&entry.name.to_string_lossy()));
        let given: BTreeSet<_> = automatic.flat_map(|entry| names_in(&root.folder.join(&entry.name))).collect();
        let required = variables().filter(|variable| variable.default.is_none() && !given.contains(variable.name));
        let public = variables().filter(|variable| !variable.sensitive && !variable.ephemeral);

        let backend = declared.backend.as_ref();
        let lacking_settings = backend.into_iter().flat_map(|(kind, body)| {
            let (required, usual) = settings_of(kind);
            required.iter().chain(usual).filter(|name| !has(body, name)).map(|&name| name.to_owned())
        });
        let has_workspaces = match backend {
            Some(("http", _)) => false,
            Some((_, body)) => !body.blocks.iter().any(|block| block.name == "workspaces" && has(&block.body, "name")),
            None => root.listing.has("terraform.tfstate.d"),
        };
        Some(Self {
            lacking: Names {
                variables: required.map(|variable| variable.name.to_owned()).collect(),
                backend: lacking_settings.collect(),
            },
            declared: variables().map(|variable| variable.name.to_owned()).collect(),
            public: public.map(|variable| variable.name.to_owned()).collect(),
            backend: backend.map(|(kind, _)| (*kind).to_owned()),
            has_stored_variables: matches!(backend, Some(("cloud" | "remote", _))),
            reads_workspace: has_workspaces && files.iter().any(|file| mentions_workspace(file.text)),
            needs_tofu: false,
        })
    }

    /// Those of `settings` that the root's backend must have.
    pub fn required_of(&self, settings: &BTreeSet<String>) -> BTreeSet<String> {
        let (required, _) = settings_of(self.backend.as_deref().unwrap_or_default());
        settings.iter().filter(|name| required.contains(&name.as_str())).cloned().collect()
    }
}

fn settings_of(kind: &str) -> (&'static [&'static str], &'static [&'static str]) {
    BACKENDS.into_iter().find(|backend| backend.0 == kind).map_or((&[], &[]), |(_, required, usual)| (required, usual))
}

fn has(body: &Body<'_>, name: &str) -> bool {
    body.attributes.iter().any(|attribute| attribute.name == name) || body.blocks.iter().any(|block| block.name == name)
}

fn mentions_workspace(text: &str) -> bool {
    let mut code = text.lines().map(str::trim_start).filter(|line| !line.starts_with(['#', '/']));
    code.any(|line| line.contains("terraform.workspace") || line.contains("tofu.workspace"))
}

/// Whether Terraform reads a file of this name in the root's folder without being told to.
pub(super) fn is_automatic(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// What a file of variables or of backend settings sets. Nothing if it cannot be read.
pub(super) fn names_in(path: &Path) -> BTreeSet<String> {
    let text = Disk::default().read_text(path, "").unwrap_or_default();
    if let Ok(serde_json::Value::Object(members)) = serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        return members.into_iter().map(|(name, _)| name).collect();
    }
    let bump = Bump::new();
    let body = syntax::parse_body(&bump, Source::file(FileId::new(0), &text, &Limits::default())).unwrap_or_default();
    let attributes = body.attributes.iter().map(|attribute| attribute.name);
    attributes.chain(body.blocks.iter().map(|block| block.name)).map(|name| name.text.to_owned()).collect()
}
