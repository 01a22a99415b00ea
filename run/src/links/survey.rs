//! What one root reads: other roots' states, and files. It takes no state, provider or credentials.

use std::path::Path;
use std::rc::Rc;

use hashbrown::HashMap;
use tfwave_backends::StateAddress;
use tfwave_core::address::{Key, Mode};
use tfwave_core::ir::{Expr, ModuleTree, Op, Resource};
use tfwave_core::provider::BUILT_IN;
use tfwave_core::value::{Refinement, Type, Value};
use tfwave_loader::disk::{Watch, Watched};
use tfwave_loader::{Cohort, LoadOptions, Loader, Repository, Root};

use super::LinkKind;
use super::instance::{ANY, Each, Ground, Instance};
use super::ownership::state_of;
use super::reads::{self, Kind, Read};

#[derive(Default)]
pub(super) struct Survey {
    pub state: StateAddress,
    pub remote_states: Vec<StateRead>,
    pub watched: Watched,
    /// Whether it uses a provider that is a program, which may open the files beside its modules.
    pub has_plugins: bool,
}

/// One instance of a `terraform_remote_state` or a `tfe_outputs`.
pub(super) struct StateRead {
    pub address: String,
    pub kind: LinkKind,
    pub state: StateAddress,
}

impl Survey {
    /// Without `with_files`, it finds little more than the states.
    pub fn of(repository: &Repository, loader: &Loader<'_>, root: &Root, with_files: bool) -> Self {
        let arenas = repository.arenas();
        let watch = Watch::default();
        let cohort = Cohort::new(&arenas);
        let mut survey = Self::default();
        watch.module(&root.folder);
        let name = |folder: &Path, backend: Option<(&str, Value<'_>)>| {
            let (backend, config) = backend.unwrap_or(("local", Value::EMPTY_OBJECT));
            repository.locator.address(folder, &root.env, backend, config, root.known_workspace())
        };
        match loader.load_with(&cohort, root, LoadOptions { watch: Some(&watch), ..LoadOptions::default() }) {
            Ok(loaded) => {
                match loaded.gaps.first() {
                    Some(gap) => {
                        watch.doubt(format!("{} is unknown", gap.address));
                        survey.state = state_of(loader, &cohort, root, None);
                    }
                    None => survey.state = name(loaded.folder, loaded.backend),
                }
                let arena = arenas.lend();
                let ground = Ground::new(&arena, &loaded, root.known_workspace());
                let mut surveyor = Surveyor {
                    repository,
                    root,
                    watch: &watch,
                    with_files,
                    survey: &mut survey,
                    reads: HashMap::new(),
                    has_work: HashMap::new(),
                };
                if surveyor.has_work(loaded.tree) {
                    surveyor.visit(&Instance::root(&ground), "");
                }
            }
            Err(_) => {
                watch.doubt("it cannot be loaded".to_owned());
                survey.state = state_of(loader, &cohort, root, None);
            }
        }
        let states = survey.remote_states.iter().map(|read| &read.state).chain([&survey.state]);
        states.filter_map(|state| state.file()).for_each(|file| watch.file(file));
        root.settings.markers.iter().for_each(|marker| watch.file(marker));
        Self { watched: watch.take(), ..survey }
    }
}

struct Surveyor<'s, 'a> {
    repository: &'s Repository,
    root: &'s Root,
    watch: &'s Watch,
    with_files: bool,
    survey: &'s mut Survey,
    /// By each module's fingerprint.
    reads: HashMap<u128, Rc<[Read]>>,
    has_work: HashMap<*const ModuleTree<'a>, bool>,
}

/// How `resource` reads another root's outputs, if it does.
fn link_kind(resource: &Resource<'_>) -> Option<LinkKind> {
    match (resource.name.mode, resource.name.type_name) {
        (Mode::Data, _) if resource.provider.source == BUILT_IN => Some(LinkKind::RemoteState),
        (Mode::Data, "tfe_outputs") => Some(LinkKind::TfeOutputs),
        _ => None,
    }
}

/// Whether a `path` that a root gives a provider may lead to the repository's files.
pub fn may_be_in_repository(repository: &Repository, path: &str) -> bool {
    match Path::new(path) {
        path if path.is_absolute() => path.starts_with(&repository.environment.current_folder),
        _ => !path.is_empty() && !path.starts_with('~'),
    }
}

/// Whether `value` is unknown, and could turn out to name a file, or several.
pub fn may_be_any_path(value: Value<'_>) -> bool {
    let Value::Unknown(unknown) = value.bare() else { return false };
    let is_url = matches!(unknown.refinement, Refinement::Prefix(prefix) if prefix.contains("://"));
    !is_url && !matches!(unknown.ty, Type::Number | Type::Bool)
}

impl<'a> Surveyor<'_, 'a> {
    /// Whether anything in or below `tree` reads a state or a file.
    fn has_work(&mut self, tree: &'a ModuleTree<'a>) -> bool {
        if let Some(&known) = self.has_work.get(&std::ptr::from_ref(tree)) {
            return known;
        }
        let module = tree.module;
        let resources = module.declared.resources.rows;
        self.survey.has_plugins |= resources.iter().any(|resource| resource.provider.source != BUILT_IN);
        let find = || if self.with_files { reads::find(module).into() } else { Rc::from([]) };
        let mut has_work = !self.reads.entry(module.fingerprint).or_insert_with(find).is_empty()
            || resources.iter().any(|resource| link_kind(resource).is_some());
        for (call, child) in module.declared.calls.rows.iter().zip(tree.children.rows) {
            match child {
                Ok(child) => has_work |= self.has_work(child),
                Err(_) => self.watch.doubt(format!("the source of module.{} is not to be had", call.name)),
            }
        }
        self.has_work.insert(tree, has_work);
        has_work
    }

    fn visit(&mut self, instance: &Instance<'_, 'a>, prefix: &str) {
        let module = instance.tree.module;
        for (resource, kind) in module.declared.resources.rows.iter().filter_map(|it| Some((it, link_kind(it)?))) {
            for each in instance.repetitions(resource.repeat) {
                let address = format!("{prefix}{}{}", resource.name, Key::of(each[0]).unwrap_or_default());
                let state = match kind {
                    LinkKind::TfeOutputs => self.tfe_workspace(instance, resource, each),
                    _ => self.remote_state(instance, resource, each),
                };
                self.survey.remote_states.extend(state.map(|state| StateRead { address, kind, state }));
            }
        }
        for read in Rc::clone(&self.reads[&module.fingerprint]).iter() {
            let own = module.code.ending_at(read.op);
            let uses =
                |test: fn(&Op) -> bool, exprs: &[Expr]| exprs.iter().flat_map(|&it| module.code.ops_of(it)).any(test);
            let loops = if uses(|op| matches!(op, Op::Item { .. }), &[own]) { &read.loops[..] } else { &[] };
            let is_repeated = uses(|op| matches!(op, Op::Each(_)), &[&[own], loops].concat());
            for each in if is_repeated { instance.repetitions(read.repeat) } else { vec![ANY] } {
                self.in_loops(instance, read, each, loops, &[]);
            }
        }
        for (id, call) in module.declared.calls.iter() {
            if !instance.tree.children.at(id).as_ref().is_ok_and(|child| self.has_work(child)) {
                continue;
            }
            for each in instance.repetitions(call.repeat) {
                let prefix = format!("{prefix}module.{}{}.", call.name, Key::of(each[0]).unwrap_or_default());
                if let Some(child) = instance.child(id, each) {
                    self.visit(&child, &prefix);
                }
            }
        }
    }

    /// `None` if its arguments have an error, so that it reads nothing.
    fn remote_state(
        &self,
        instance: &Instance<'_, 'a>,
        resource: &Resource<'a>,
        each: Each<'a>,
    ) -> Option<StateAddress> {
        let argument = |name, default| {
            resource.body.attribute(name).map_or(Ok(default), |it| instance.evaluate(it.value, each, &[]))
        };
        let backend = argument("backend", Value::NULL).ok()?.bare();
        let config = argument("config", Value::NULL).ok()?;
        let workspace = argument("workspace", Value::NULL).ok()?.bare();
        let workspace = if workspace.is_null() { Some("default") } else { workspace.as_str() };
        let folder = instance.ground.loaded.folder;
        let name = |backend| self.repository.locator.address(folder, &self.root.env, backend, config, workspace);
        let state = backend.as_str().map(name).unwrap_or_default();
        if state.file().is_none() && backend.as_str().is_none_or(|backend| backend == "local") {
            self.watch.doubt(format!("the state that {} reads is unknown", resource.name));
        }
        Some(state)
    }

    /// The provider's configuration supplies the host, and the organization if the block does not.
    fn tfe_workspace(
        &self,
        instance: &Instance<'_, 'a>,
        resource: &Resource<'a>,
        each: Each<'a>,
    ) -> Option<StateAddress> {
        let argument = |name| {
            let given =
                resource.body.attribute(name).map(|it| instance.evaluate(it.value, each, &[])).transpose().ok()?;
            Some(given.filter(|value| !value.is_null()).unwrap_or(Value::DYNAMIC))
        };
        let arena = instance.ground.arena;
        let workspaces = arena.object_from(&mut [("name", argument("workspace")?)]);
        let mut settings =
            [("hostname", Value::DYNAMIC), ("organization", argument("organization")?), ("workspaces", workspaces)];
        let settings = arena.object_from(&mut settings);
        Some(self.repository.locator.address(
            instance.ground.loaded.folder,
            &self.root.env,
            "remote",
            settings,
            Some("default"),
        ))
    }

    /// Follows `read` in each turn of `loops`, inside the turns `items`.
    fn in_loops(&self, instance: &Instance<'_, 'a>, read: &Read, each: Each<'a>, loops: &[Expr], items: &[Each<'a>]) {
        let Some((&outermost, inner)) = loops.split_first() else {
            if self.follow(instance, read, each, items) == Some(false) {
                let place = instance.tree.place(instance.tree.module.code.spans[read.op]);
                self.watch.doubt(format!("the file that {}:{} reads is unknown", place.filename, place.start.line));
            }
            return;
        };
        for item in instance.ground.turns(instance.evaluate(outermost, each, items)) {
            self.in_loops(instance, read, each, inner, &[items, &[item]].concat());
        }
    }

    /// Looks at what `read` would, which the root's files record. False if that cannot be told, and `None` if a plan
    /// would meet an error in place of a file.
    fn follow(&self, instance: &Instance<'_, 'a>, read: &Read, each: Each<'a>, items: &[Each<'a>]) -> Option<bool> {
        let code = &instance.tree.module.code;
        let loaded = instance.ground.loaded;
        let value = |op| instance.evaluate(code.ending_at(op), each, items).ok().map(Value::bare);
        let path = match (read.kind, code.ops[read.op]) {
            (Kind::Opened, _) => {
                let given = value(read.op)?;
                let paths = [given].into_iter().chain(given.children().iter().copied()).filter_map(Value::as_str);
                let ours = paths.filter(|path| may_be_in_repository(self.repository, path));
                ours.for_each(|path| _ = loaded.files.list(path, usize::MAX));
                return Some(![given].into_iter().chain(given.children().iter().copied()).any(may_be_any_path));
            }
            (Kind::File | Kind::Template, Op::Call { arguments, spread: false, .. }) => {
                value(*code.operands(arguments).first()?)?
            }
            _ => return Some(!value(read.op)?.holds_unknown()),
        };
        let Some(path) = instance.ground.arena.convert(path, &Type::String).ok()?.as_str() else {
            return Some(path.is_null());
        };
        loaded.files.exists(path).ok()?;
        if read.kind != Kind::Template {
            return Some(true);
        }
        let template = loaded.syntax.template(&String::from_utf8(loaded.files.read(path).ok()?).ok()?).ok()?;
        let reads_more = template.code.ops.rows.iter().any(|&op| reads::kind_of(op).is_some());
        Some(!reads_more || !value(read.op)?.holds_unknown())
    }
}
