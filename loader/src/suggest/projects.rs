//! The projects of `atlantis.yaml` and `digger.yml`, which are much alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use serde_json::Value as Json;
use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::functions::{self, Surroundings};
use tfwave_core::host::Files;
use tfwave_core::value::{Record, Value};

use super::needs::names_in;
use super::setting::{self, Basis, Setting};
use super::workflow::Workflow;
use super::{Doubts, Subject};
use crate::Repository;
use crate::config::{Pattern, Progress};

const FILES: [(&str, Basis); 4] = [
    ("atlantis.yaml", Basis::Atlantis),
    ("atlantis.yml", Basis::Atlantis),
    ("digger.yml", Basis::Digger),
    ("digger.yaml", Basis::Digger),
];

/// One root in one workspace, as a file lists it.
pub(super) struct Project<'d> {
    pub file: &'static str,
    pub basis: Basis,
    pub keys: &'d Json,
    pub workspace: String,
    position: usize,
}

pub(super) fn add(repository: &Repository, top: &Path, subjects: &mut [Subject<'_>], doubts: &mut Doubts) {
    for (file, basis) in FILES.into_iter().filter(|(file, _)| top.join(file).exists()) {
        let Some(document) =
            repository.disk.read_text(&top.join(file), file).ok().and_then(|text| decode(repository, &text))
        else {
            doubts.general(format!("{file} cannot be read as YAML."));
            continue;
        };
        let projects = list(file, basis, &document, subjects, doubts);
        let mut by_root: BTreeMap<usize, BTreeSet<Setting>> = BTreeMap::new();
        for project in projects.iter().filter(|project| subjects[project.position].needs.is_some()) {
            let mut setting = project.setting(&document, &subjects[project.position], doubts);
            let depends_on = items(&project.keys["depends_on"]);
            let earlier = projects.iter().filter(|other| depends_on.contains(&other.keys["name"]));
            let earlier = earlier.filter(|other| other.position != project.position);
            setting.after = earlier.map(|other| setting::from_top(&subjects[other.position].path)).collect();
            by_root.entry(project.position).or_default().insert(setting);
        }
        for (position, settings) in by_root {
            subjects[position].take_projects(file, settings, doubts);
        }
    }
}

fn list<'d>(
    file: &'static str,
    basis: Basis,
    document: &'d Json,
    subjects: &[Subject<'_>],
    doubts: &mut Doubts,
) -> Vec<Project<'d>> {
    let mut projects = Vec::new();
    let mut add = |keys: &'d Json, position| {
        let workspace = text(&keys["workspace"]).unwrap_or_else(|| "default".to_owned());
        projects.push(Project { file, basis, keys, workspace, position });
    };
    let mut listed = BTreeSet::new();
    for keys in items(&document["projects"]) {
        let folder = text(&keys["dir"]).unwrap_or_default();
        let path: PathBuf = Path::new(&folder).clean().iter().filter(|&name| name != ".").collect();
        let positions = match subjects.binary_search_by(|subject| subject.path.cmp(&path)) {
            Ok(position) => vec![position],
            Err(_) => matching(&folder, subjects),
        };
        if positions.is_empty() {
            doubts.general(format!("{file} has a project in {folder}, where no root was found."));
        }
        positions.iter().for_each(|&position| add(keys, position));
        listed.extend(positions);
    }
    let generated = &document["generate_projects"];
    for keys in [generated].into_iter().chain(items(&generated["blocks"])) {
        let found = |key: &str| text(&keys[key]).map(|glob| matching(&glob, subjects)).unwrap_or_default();
        let excluded = found("exclude");
        let positions = found("include").into_iter().filter(|it| !excluded.contains(it) && !listed.contains(it));
        positions.for_each(|position| add(keys, position));
    }
    projects
}

fn matching(glob: &str, subjects: &[Subject<'_>]) -> Vec<usize> {
    let top = Path::new("/");
    let Ok(pattern) = Pattern::new(top, glob) else { return Vec::new() };
    let matches = |path: &Path| Progress::at([&pattern], &top.join(path)).matches().next().is_some();
    (0..subjects.len()).filter(|&position| matches(&subjects[position].path)).collect()
}

impl Project<'_> {
    fn setting(&self, document: &Json, subject: &Subject<'_>, doubts: &mut Doubts) -> Setting {
        let file = self.file;
        let keys = self.keys;
        let setting = Setting {
            workspaces: vec![self.workspace.clone()],
            is_tofu: keys["opentofu"] == true || keys["terraform_distribution"] == "opentofu",
            ..Setting::new(self.basis)
        };
        let mut workflow = Workflow { project: self, subject, doubts, setting };
        match text(&keys["workflow"]) {
            Some(name) if name != "default" && document["workflows"][&name].is_null() => {
                workflow.doubts.about(subject, format!("The workflow {name} is not defined in {file}."));
            }
            name => workflow.read(&document["workflows"][name.as_deref().unwrap_or("default")]),
        }
        let mut setting = workflow.setting;
        let own_file = format!("env/{}.tfvars", self.workspace);
        if self.basis == Basis::Atlantis && subject.root.folder.join(&own_file).is_file() {
            setting.var_files.push(setting::for_any_workspace(&own_file, &self.workspace));
        }
        for key in ["execution_order_group", "aws_role_to_assume"].into_iter().filter(|&key| !keys[key].is_null()) {
            doubts.about(subject, format!("tfwave.toml has nothing for the `{key}` of {file}."));
        }
        setting
    }
}

impl Subject<'_> {
    /// Each of `settings` is for one workspace.
    fn take_projects(&mut self, file: &str, settings: BTreeSet<Setting>, doubts: &mut Doubts) {
        let workspaces: BTreeSet<_> = settings.iter().flat_map(|setting| setting.workspaces.clone()).collect();
        let are_alternatives = workspaces.len() < settings.len();
        if are_alternatives {
            let advice = "A folder has one set of settings in each workspace, so choose among the commented entries";
            doubts.about(self, format!("{file} has several projects for one folder and workspace. {advice}."));
        }
        settings.iter().for_each(|setting| self.strike_out(setting));
        let is_plain = workspaces.iter().all(|name| name == "default");
        for mut setting in setting::across_workspaces(settings) {
            setting.is_optional = are_alternatives;
            setting.workspaces.retain(|_| !is_plain);
            self.settings.extend(Some(setting).filter(|setting| !setting.is_empty()));
        }
    }

    /// What a project gives is no longer looked for among the files.
    fn strike_out(&mut self, setting: &Setting) {
        let Some(needs) = &mut self.needs else { return };
        let workspace = setting.workspaces.concat();
        let given = |files: &[String], values: &BTreeMap<String, String>| -> BTreeSet<String> {
            let paths = files.iter().map(|path| self.root.folder.join(crate::config::fill(path, |_| Some(&workspace))));
            paths.flat_map(|path| names_in(&path)).chain(values.keys().cloned()).collect()
        };
        needs.lacking.variables = &needs.lacking.variables - &given(&setting.var_files, &setting.vars);
        needs.lacking.backend = &needs.lacking.backend - &given(&setting.backend_files, &setting.backend);
    }
}

pub(super) fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// YAML takes some names for numbers or booleans.
pub(super) fn text(scalar: &Json) -> Option<String> {
    match scalar {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(scalar.to_string()),
        Json::Null | Json::Array(_) | Json::Object(_) => None,
    }
}

/// Reads YAML with the language's own `yamldecode`.
fn decode(repository: &Repository, text: &str) -> Option<Json> {
    let arenas = repository.arenas();
    let arena = arenas.lend();
    let call = |name: &str, argument| functions::call(functions::find(name)?, &arena, &Nowhere, &[argument]).ok();
    let decoded = call("yamldecode", arena.string(text.trim_start_matches('\u{feff}')))?;
    serde_json::from_str(call("jsonencode", decoded)?.as_str()?).ok()
}

struct Nowhere;

impl<'a> Surroundings<'a> for Nowhere {
    fn files(&self) -> Option<&'a dyn Files> {
        None
    }

    fn plan_timestamp(&self) -> Option<&'a str> {
        None
    }

    fn render(&self, _: &str, _: &'a Record<'a>) -> Result<Value<'a>, EvalError> {
        Err(EvalError::new(Code::TemplateNotAllowed, "No template can be rendered here."))
    }
}
