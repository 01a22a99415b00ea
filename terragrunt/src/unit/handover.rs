//! A unit, once Terragrunt's part is done.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::host::Files;
use tfwave_core::outcome::Deferred;
use tfwave_core::value::Value;
use tfwave_loader::disk::{Folder, Location};
use tfwave_loader::{Handover, ModuleFiles, Root, RootFiles, TerraformFlags};

use crate::config::{RemoteState, UnitFiles, UnitInputs, Workdir, as_variable};
use crate::stage::Stage;

/// What Terragrunt would hand to Terraform.
pub(super) struct Unit<'a> {
    /// With the environment that the unit has.
    pub root: Root,
    pub workdir: Workdir<'a>,
    pub listing: Folder,
    pub inputs: UnitInputs<'a>,
    pub arguments: TerraformFlags,
    pub remote_state: Option<RemoteState<'a>>,
    /// What keeps its files from being wholly known.
    pub gaps: Vec<Deferred>,
    pub stage: Arc<Stage>,
}

impl<'a> Unit<'a> {
    /// One with nothing but its files.
    pub fn new(root: Root, workdir: Workdir<'a>, listing: Folder) -> Self {
        Self {
            root,
            workdir,
            listing,
            inputs: UnitInputs::NONE,
            arguments: TerraformFlags::default(),
            remote_state: None,
            gaps: Vec::new(),
            stage: Arc::new(Workdir { sources: &[], generated: &[], ..workdir }.stage(false, false)),
        }
    }
}

impl<'a> Handover<'a> for Unit<'a> {
    fn root(&self) -> &Root {
        &self.root
    }

    fn folder(&self) -> &'a Path {
        self.workdir.path
    }

    fn listing(&self) -> &Folder {
        &self.listing
    }

    fn flags(&self) -> &TerraformFlags {
        &self.arguments
    }

    fn input(&self, name: &str) -> Option<Value<'a>> {
        self.inputs.get(name)
    }

    fn received(&self, arena: &Arena<'a>, input: Value<'a>, is_literal: bool) -> Value<'a> {
        as_variable(arena, input, is_literal)
    }

    fn backend_settings(&self) -> &[(&'a str, Value<'a>)] {
        self.remote_state.as_ref().map_or(&[], |state| &state.settings)
    }

    fn check_backend(&self, kind: Option<&str>) -> Option<Diagnostic> {
        let state = self.remote_state.as_ref().filter(|state| kind != Some(state.backend))?;
        let detail = format!("Without `generate`, remote_state needs a backend {:?} block.", state.backend);
        Some(Diagnostic::error(Code::MissingBackendBlock, detail).at(state.place.clone()))
    }

    fn state_path(&self, path: &Path) -> PathBuf {
        self.workdir.state_path(path)
    }

    fn lock_folder(&self, arena: &Arena<'a>) -> Option<&'a Path> {
        self.workdir.lock_folder(arena)
    }

    fn files(&self, arena: &Arena<'a>, disk: RootFiles<'a>) -> &'a dyn Files {
        arena.alloc(UnitFiles { workdir: self.workdir, disk })
    }

    fn read_text(&self, path: &Path, name: &str) -> Result<String, Box<Diagnostic>> {
        self.workdir.read_text(path, name)
    }

    fn locate_module(&self, path: &Path, source: &str) -> Result<Location, String> {
        let shown = self.workdir.relative(path).ok_or_else(|| {
            format!("The path {source} leads out of what Terragrunt copies, which is the unit's source up to its //.")
        })?;
        Ok(Location { real: self.workdir.path.join(&shown).clean(), shown })
    }

    fn module_files(&self, location: &Location) -> io::Result<ModuleFiles> {
        if !location.real.starts_with(self.workdir.top) {
            return Ok(ModuleFiles::Folder(location.real.clone()));
        }
        match self.workdir.plain_module(&location.shown) {
            Some(folder) => Ok(ModuleFiles::Folder(folder)),
            None => self.workdir.listing(&location.shown).map(ModuleFiles::Assembled),
        }
    }
}
