//! A unit's Terraform files: fetched, copied, generated, and perhaps changed by hooks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use tfwave_core::diagnostic::{Code, Place};
use tfwave_core::value::Cause;

use super::command::HookPlan;
use super::{Unit, UnitLoading};
use crate::config::hooks::{COPY_SOURCE, INIT, READ_CONFIG};
use crate::config::{Config, Origin, Package, Reading, Source, UnitInputs, Workdir};
use crate::error::{Checked, UnitError};
use crate::names::FILE;
use crate::stage::Stage;
use tfwave_loader::Root;
use tfwave_loader::disk::{Folder, place_after};

impl<'a> UnitLoading<'_, '_, 'a> {
    /// All but the inputs. It runs the hooks that come before Terraform reads its files.
    pub(super) fn unit(
        &self,
        reading: &Reading<'_, 'a>,
        config: &Config<'_, 'a>,
        root: Root,
        hooks: &HookPlan,
    ) -> Checked<Unit<'a>> {
        let origin = config.origin()?;
        let run = &hooks.runnable;
        let own_folder = reading.stacks().stage(&root.folder).filter(|_| !run.is_empty());
        if let Some(stage) = &own_folder {
            stage.fill().map_err(unstaged)?;
        }
        run.around(READ_CONFIG, || Ok(()))?;
        let (mut workdir, mut gaps, stage) = run.around(COPY_SOURCE, || {
            let mut workdir = self.workdir(reading, config, &root, &origin)?;
            let gaps = config.generate(&mut workdir, hooks.prepares_folder)?;
            let stage = Arc::new(workdir.stage(!run.is_empty(), hooks.prepares_folder));
            if hooks.prepares_folder {
                if hooks.is_planning { stage.fill_afresh() } else { stage.fill() }.map_err(unstaged)?;
            }
            Ok((workdir, gaps, stage))
        })?;
        let mut remote_state = config.remote_state()?;
        if hooks.prepares_folder {
            run_in_folder(hooks, &stage)?;
            check_workspace(&root, &workdir, reading)?;
            workdir = workdir.on_disk(reading.arena);
            // The generated file has the settings, which a hook may have changed.
            if let Some(state) = remote_state.as_mut().filter(|state| state.stands_alone) {
                state.settings.clear();
            }
        }
        if let Some(words) = &hooks.mentioned {
            watch_for_hooks(&workdir, words);
        }
        gaps.extend(hooks.gap.clone());
        let listing = self.listing(reading, &workdir, !gaps.is_empty())?;
        let arguments = config.arguments(&workdir)?;
        Ok(Unit { root, workdir, listing, inputs: UnitInputs::NONE, arguments, remote_state, gaps, stage })
    }

    /// One that `has_gaps` may turn out to have files where there are none.
    fn listing(&self, reading: &Reading<'_, 'a>, workdir: &Workdir<'a>, has_gaps: bool) -> Checked<Folder> {
        let invalid = |reason: String| {
            let package = workdir.sources.first().map_or(workdir.unit, |source| source.folder);
            let source = package.join(workdir.path.strip_prefix(workdir.top).unwrap_or(Path::new("")));
            let detail = format!("The source of this unit, {}, {reason}.", reading.show(&source));
            let place = place_after(&reading.show(&workdir.unit.join(FILE)), "");
            UnitError::error(Code::InvalidTerragruntSource, detail).at(place)
        };
        let listing = workdir.listing(Path::new("")).map_err(|error| invalid(format!("cannot be read: {error}")))?;
        // A source that names no folder is a mistake, even if the unit has files of its own.
        let source = workdir.sources.first().and_then(|source| source.original(workdir.path));
        if source.is_some_and(|folder| !reading.disk().is_folder(&folder)) && !has_gaps {
            return Err(invalid("is not a folder".to_owned()));
        }
        if !listing.has_terraform_files() && !has_gaps {
            return Err(invalid("holds no Terraform files".to_owned()));
        }
        Ok(listing)
    }

    /// The working folder, before anything is generated in it.
    fn workdir(
        &self,
        reading: &Reading<'_, 'a>,
        config: &Config<'_, 'a>,
        root: &Root,
        origin: &Origin,
    ) -> Checked<Workdir<'a>> {
        let path = reading.keep(&config.working_folder(origin)?);
        let unit = reading.keep(&root.folder);
        let top = origin.top_of(path);
        let copied = |folder: &Path, to, is_own, skips_copies| {
            let rules = Some(config.copy_rules(folder, is_own)?);
            Checked::Ok(Source { folder: reading.keep(folder), to, rules, skips_copies })
        };
        let mut sources = Vec::new();
        match &origin.package {
            Package::Local(package) if top == path && (package == unit || package == Path::new("/dev/null")) => {}
            Package::Local(package) => sources.push(copied(&reading.stacks().real(package, None), top, false, false)?),
            // The rules are for what Terragrunt copies, and not for what it downloads.
            Package::Remote(remote) => {
                let (wanted, place) = &**remote;
                let fetched = self
                    .loader
                    .fetch(self.root.dialect(&self.root.listing), wanted)
                    .map_err(|it| self.unfetched(&it.to_string(), place))?;
                let folder: PathBuf = fetched.package.iter().chain(&fetched.subfolder).collect();
                sources.push(Source { folder: reading.keep(&folder), to: top, rules: None, skips_copies: false });
            }
        }
        let template = reading.stacks().real(unit, None);
        if template != unit && reading.disk().is_folder(unit) {
            sources.push(copied(unit, path, true, true)?);
        }
        sources.push(copied(&template, path, true, false)?);
        let watch = self.options.watch.filter(|_| root.folder == self.root.folder);
        let empty = Workdir::empty(path, unit, reading.stacks(), reading.arena.limits());
        Ok(Workdir { top, sources: reading.arena.slice(&sources), watch, ..empty })
    }

    fn unfetched(&self, error: &str, place: &Place) -> UnitError {
        let address = "terraform.source".to_owned();
        match self.loader.inputs().expand {
            true => UnitError::unknown(address.clone(), place.clone(), Cause::Module, vec![address]),
            false => UnitError::error(Code::ModuleCannotBeFetched, error).at(place.clone()),
        }
    }
}

/// Runs the hooks from the copying of the source until Terraform would read its files.
fn run_in_folder(hooks: &HookPlan, stage: &Stage) -> Checked<()> {
    if hooks.runnable.has_any(COPY_SOURCE) {
        // Terragrunt copies the unit's own files after these hooks, which may have added to them.
        stage.refill().map_err(unstaged)?;
    }
    hooks.runnable.around(INIT, || Ok(()))?;
    if hooks.initializes {
        stage.mark_prepared().map_err(unstaged)?;
    }
    hooks.runnable.begin(if hooks.is_planning { "plan" } else { "output" })
}

/// Takes it that hooks read all that is in the working folder, and whatever their `words` name.
fn watch_for_hooks(workdir: &Workdir<'_>, words: &[String]) {
    let Some(watch) = workdir.watch else { return };
    workdir.originals(Path::new("")).for_each(|folder| watch.tree(&folder, usize::MAX));
    for word in words {
        workdir.has(Path::new(word));
        watch.file(&workdir.unit.join(word).clean());
    }
}

/// Refuses a unit whose hooks have selected another workspace than the one that it is taken in.
fn check_workspace(root: &Root, workdir: &Workdir<'_>, reading: &Reading<'_, '_>) -> Checked<()> {
    let is_fixed = reading.repository.environment.get("TF_WORKSPACE").is_some()
        || root.env.iter().any(|(name, _)| name == "TF_WORKSPACE");
    match reading.disk().read_text(&workdir.path.join(".terraform/environment"), "").ok().filter(|_| !is_fixed) {
        Some(selected) if selected.trim() != root.workspace => Err(UnitError::refused(
            Code::WorkspaceDiffers,
            format!(
                "After its hooks the unit is in the workspace {:?}, but it was taken in {:?}. Choose with --workspace.",
                selected.trim(),
                root.workspace
            ),
        )),
        _ => Ok(()),
    }
}

pub(super) fn unstaged(detail: String) -> UnitError {
    UnitError::refused(Code::NoWorkingFolder, detail)
}
