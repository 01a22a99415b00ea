//! The providers that a root needs, and what its lock file says of them.

use std::collections::BTreeMap;
use std::path::Path;

use bumpalo::Bump;
use hashbrown::HashSet;
use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_core::id::Id;
use tfwave_core::ir::{Dialect, FileId, ModuleTree, SourceFile, Span};
use tfwave_core::limits::Limits;
use tfwave_fetch::version::Constraints;
use tfwave_fetch::{LockedProvider, ProviderRequest, Tool};

use super::Loaded;
use crate::disk::{Disk, LOCK_FILE};
use crate::root::engine;
use crate::syntax::{self, Block, Expr, Kind, Parsed, Source, SourceError};

const BUILT_IN_NAMESPACE: &str = "terraform.io/builtin/";

/// One provider, with the constraints of every module in the tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Needed {
    /// The full address.
    pub source: String,
    pub constraints: Constraints,
    pub locked: Option<LockedProvider>,
    tool: Tool,
}

impl Needed {
    pub fn request<'r>(&'r self, root: &'r Path) -> ProviderRequest<'r> {
        ProviderRequest {
            source: &self.source,
            constraints: &self.constraints,
            locked: self.locked.as_ref(),
            root,
            tool: self.tool,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct LockFile<'a> {
    pub disk: &'a Disk,
    pub folder: &'a Path,
}

impl Loaded<'_> {
    /// The entries of the lock file, by each provider's address.
    pub fn locks(&self) -> Result<BTreeMap<String, LockedProvider>, Box<Diagnostic>> {
        Ok(self.lock_file.map(read_locks).transpose()?.unwrap_or_default())
    }

    /// Sorted by source, without the built-in provider.
    ///
    /// `in_state` adds the providers of stored objects, whose blocks may be gone.
    pub fn providers(&self, in_state: &[&str]) -> Result<Vec<Needed>, Box<Diagnostic>> {
        let in_state: HashSet<_> = in_state.iter().collect();
        let in_state: Vec<_> = in_state.into_iter().map(|source| self.tree.provider_of_stored(source)).collect();
        let mut constraints: BTreeMap<&str, Constraints> =
            in_state.iter().map(|source| (&**source, Constraints::default())).collect();
        let mut seen = HashSet::new();
        for tree in self.tree.walk().filter(|tree| seen.insert(tree.module.fingerprint)) {
            add_requirements(tree, &mut constraints)?;
        }
        constraints.retain(|source, _| !source.starts_with(BUILT_IN_NAMESPACE));
        let locks = self.locks()?;
        // OpenTofu keeps to the version that Terraform chose, but builds its own packages, which have other hashes.
        let inherited = |source: &str| {
            let locked =
                locks.get(&*Dialect::Terraform.rehome(source)).filter(|_| self.tree.dialect() == Dialect::Tofu)?;
            Some(LockedProvider { version: locked.version.clone(), hashes: Vec::new() })
        };
        let needed = |(source, constraints): (&str, _)| Needed {
            source: source.to_owned(),
            constraints,
            locked: locks.get(source).cloned().or_else(|| inherited(source)),
            tool: engine::tool(self.tree.dialect()),
        };
        let needs: Vec<_> = constraints.into_iter().map(needed).collect();
        check_locks_apply(&locks, &needs, self.tree.dialect())?;
        Ok(needs)
    }
}

/// Passing over a lock file would run the newest provider, which may upgrade the state beyond what the team runs.
fn check_locks_apply(
    locks: &BTreeMap<String, LockedProvider>,
    needs: &[Needed],
    dialect: Dialect,
) -> Result<(), Box<Diagnostic>> {
    let mut unlocked = needs.iter().filter(|needed| needed.locked.is_none()).map(|needed| &*needed.source);
    let misplaced = unlocked.clone().find(|source| locks.contains_key(&*Dialect::Tofu.rehome(source)));
    let detail = match (misplaced, unlocked.next()) {
        (Some(source), _) => format!(
            "This root is planned as {}'s and needs {source}, but {LOCK_FILE} has that provider from OpenTofu's \
             registry. Set `engine` in tfwave.toml to the tool that the root is run with, or run that tool's `init`.",
            dialect.name()
        ),
        (None, Some(source)) if !locks.is_empty() && needs.iter().all(|needed| needed.locked.is_none()) => format!(
            "{LOCK_FILE} holds none of the providers that this root needs, such as {source}. Run {}'s `init` to \
             bring it up to date.",
            dialect.name()
        ),
        _ => return Ok(()),
    };
    Err(Diagnostic::error(Code::LockFileDoesNotMatch, detail).into())
}

fn add_requirements<'a>(
    tree: &ModuleTree<'a>,
    all: &mut BTreeMap<&'a str, Constraints>,
) -> Result<(), Box<Diagnostic>> {
    let declared = &tree.module.declared;
    let passed = declared.calls.rows.iter().flat_map(|call| call.providers).map(|passed| passed.parent);
    let imported = declared.imports.rows.iter().filter_map(|import| import.provider);
    let runs = declared.resources.rows.chunk_by(|a, b| a.provider.source == b.provider.source);
    for provider in runs.map(|resources| resources[0].provider).chain(passed).chain(imported) {
        all.entry(provider.source).or_default();
    }
    let required = declared.requirements.iter().map(|each| (each.source, each.version, each.span));
    let configured = declared.providers.rows.iter().map(|block| (block.name.source, block.version, block.body.span));
    for (source, version, span) in required.chain(configured) {
        let constraints = Constraints::parse_for_provider(version.unwrap_or_default())
            .map_err(|error| Diagnostic::error(Code::InvalidProviderVersion, error.to_string()).at(tree.place(span)))?;
        all.entry(source).or_default().merge(constraints);
    }
    Ok(())
}

fn read_locks(LockFile { disk, folder }: LockFile<'_>) -> Result<BTreeMap<String, LockedProvider>, Box<Diagnostic>> {
    let text = disk.read_text(&folder.join(LOCK_FILE), LOCK_FILE)?;
    let bump = Bump::new();
    let locks = syntax::parse_body(&bump, Source::file(FileId::new(0), &text, &Limits::default())).and_then(|body| {
        let mut locks = BTreeMap::new();
        for block in body.blocks_named("provider") {
            let (source, locked) = lock_entry(block)?;
            if locks.insert(source, locked).is_some() {
                return Err(invalid(block.header, "This provider is in the lock file twice."));
            }
        }
        Ok(locks)
    });
    locks.map_err(|error| {
        let place = Place::new(".", &SourceFile { name: LOCK_FILE, text: &text }, error.span);
        Diagnostic::error(error.code, error.detail).at(place).into()
    })
}

fn lock_entry(block: &Block<'_>) -> Parsed<(String, LockedProvider)> {
    let ([source], Some(version)) = (block.labels, block.body.value("version")) else {
        return Err(invalid(block.header, "A provider block has the provider's address as its label, and a version."));
    };
    let version =
        literal(version)?.parse().map_err(|error: tfwave_fetch::Error| invalid(version.span, error.to_string()))?;
    let hashes = match block.body.value("hashes") {
        Some(list) => list.items().ok_or_else(|| invalid(list.span, "The hashes must be a list."))?,
        None => &[],
    };
    Ok((
        source.text.to_lowercase(),
        LockedProvider { version, hashes: hashes.iter().map(literal).collect::<Parsed<_>>()? },
    ))
}

fn literal(expr: &Expr<'_>) -> Parsed<String> {
    if let Kind::String(text) = expr.kind {
        Ok(text.to_owned())
    } else {
        Err(invalid(expr.span, "This must be a string."))
    }
}

fn invalid(span: Span, detail: impl Into<String>) -> Box<SourceError> {
    SourceError::new(span, Code::InvalidLockFile, detail)
}
