//! One root's state while it is applied. Nothing is reported as done before it is stored.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::task::Poll;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use tfwave_backends::{Draft, Locked};
use tfwave_core::address::Address;
use tfwave_core::apply::{Blueprint, Deed, Edit, LocalExec, Stage, Verb};
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::state::State;
use tfwave_loader::Root;
use tfwave_providers::Cohort;

use super::{Done, Interrupt, Teller, Words, local_exec};

/// After a save, work goes on for this many times as long before the next. So saving takes a fixed share of the time,
/// however large the state grows.
const WORK_FOR_EACH_SAVE: u32 = 3;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// What a root is applied in.
pub struct Setting<'j, 'p, 'run> {
    pub root: &'j Root,
    pub plugins: &'j tfwave_providers::Root<'p, 'run>,
    pub waiter: &'j Cohort<'p, 'run>,
    pub teller: &'j Teller,
    pub interrupt: &'j Interrupt,
}

pub struct Journal<'j, 'p, 'run, 'a> {
    setting: Setting<'j, 'p, 'run>,
    arena: Arena<'a>,
    draft: Draft<'a>,
    locked: Locked<'a>,
    next_save: Instant,
    done: Vec<Done>,
    /// How many of `done` are stored, and have been reported.
    stored: usize,
    /// Why the store failed. From then on the state goes to a file.
    failure: Option<tfwave_backends::Error>,
    rescue: Option<io::Result<PathBuf>>,
    commands: HashMap<usize, Receiver<Result<(), String>>>,
}

impl<'j, 'p, 'run, 'a> Journal<'j, 'p, 'run, 'a> {
    pub fn new(setting: Setting<'j, 'p, 'run>, arena: Arena<'a>, draft: Draft<'a>, locked: Locked<'a>) -> Self {
        let (done, commands, next_save) = (Vec::new(), HashMap::new(), Instant::now());
        Self { setting, arena, draft, locked, next_save, done, stored: 0, failure: None, rescue: None, commands }
    }

    /// Records what the plan has already found out: moves, imports, and objects that changed or are gone.
    pub fn catch_up(&mut self, blueprint: &'a Blueprint, refreshed: State<'a>) {
        let arena = &self.arena;
        let parse = |text: &str| Address::parse(arena, text)?.instance(arena);
        let moves: Vec<_> = blueprint.moved.iter().filter_map(|(from, to)| parse(from).zip(parse(to))).collect();
        self.draft.relocate(&moves);
        self.draft.absorb(arena, refreshed);
        for (address, deposed) in &blueprint.gone {
            parse(address).into_iter().for_each(|address| self.draft.remove(address, deposed.as_deref()));
        }
        blueprint.gone_outputs.iter().for_each(|name| self.draft.remove_output(name));
        let moved = blueprint.moved.iter().map(|(_, to)| (Verb::Move, to));
        let deeds = moved.chain(blueprint.imported.iter().map(|address| (Verb::Import, address)));
        self.done.extend(deeds.map(|(verb, address)| Done { verb, address: address.clone(), deposed: None }));
    }

    /// Saves and unlocks. Returns what was done, and whatever went wrong with the state.
    pub fn close(mut self) -> (Vec<Done>, Vec<Diagnostic>) {
        self.save();
        let mut diagnostics = Vec::new();
        if let Some(failure) = self.failure.take() {
            let mut diagnostic = Diagnostic::from(failure);
            diagnostic.detail = format!("{} {}", diagnostic.detail, self.try_once_more());
            diagnostics.push(diagnostic);
        }
        diagnostics.extend(self.locked.unlock().err().map(Diagnostic::from));
        self.done.truncate(self.stored);
        (self.done, diagnostics)
    }

    /// Says where the state is now.
    fn try_once_more(&mut self) -> String {
        if self.locked.write(&self.draft.revise()).is_ok() {
            self.report_stored();
            self.rescue.iter().flatten().for_each(|path| _ = std::fs::remove_file(path));
            return "No more changes were started. A last try to write it succeeded, so nothing is lost.".to_owned();
        }
        let workspace = &self.setting.root.workspace;
        match &self.rescue {
            Some(Ok(path)) => format!(
                "The state is kept in {}. Before anything else, restore it: in the root's folder and the workspace \
                 {workspace}, run `terraform state push` with that file.",
                path.display()
            ),
            Some(Err(error)) => format!("Nor can it be kept in a file: {error}. The latest changes are in no state."),
            None => String::new(),
        }
    }

    fn save_if_due(&mut self) {
        let started = Instant::now();
        if started >= self.next_save {
            self.save();
            self.next_save = Instant::now() + started.elapsed() * WORK_FOR_EACH_SAVE;
        }
    }

    fn save(&mut self) {
        if self.draft.is_changed() {
            let bytes = self.draft.revise();
            self.failure = self.failure.take().or_else(|| self.locked.write(&bytes).err());
            if self.failure.is_some() {
                let earlier = self.rescue.take().and_then(Result::ok);
                self.rescue = Some(rescue(self.setting.root, earlier, &bytes));
            }
        }
        if !matches!(self.rescue, Some(Err(_))) {
            self.report_stored();
        }
    }

    fn report_stored(&mut self) {
        for Done { verb, address, deposed } in &self.done[self.stored..] {
            self.setting.teller.tell(name(address, deposed.as_deref()), Words::of(*verb).done);
        }
        self.stored = self.done.len();
    }
}

fn name(address: impl std::fmt::Display, deposed: Option<&str>) -> String {
    deposed.map_or_else(|| address.to_string(), |key| format!("{address} (deposed {key})"))
}

/// Keeps a state in the file of an `earlier` call, or in a new one: an old file may be all that there is of another.
fn rescue(root: &Root, earlier: Option<PathBuf>, bytes: &[u8]) -> io::Result<PathBuf> {
    let keep_in = |folder: &Path| {
        let mut file = tempfile::Builder::new().prefix(".errored").tempfile_in(folder)?;
        file.write_all(bytes).and_then(|()| file.as_file().sync_data())?;
        if let Some(path) = earlier.as_ref().filter(|path| path.parent() == Some(folder)) {
            return file.persist(path).map(|_| path.clone()).map_err(io::Error::from);
        }
        let names = (2..).map(|number| format!("errored.{number}.tfstate"));
        let mut paths = ["errored.tfstate".to_owned()].into_iter().chain(names).map(|name| folder.join(name));
        let path = paths.find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
        file.persist_noclobber(&path).map(|_| path).map_err(io::Error::from)
    };
    keep_in(&root.folder).or_else(|_| keep_in(&std::env::temp_dir()))
}

impl<'a> Stage<'a> for Journal<'_, '_, '_, 'a> {
    fn edit(&mut self, edit: Edit<'a>) {
        match edit {
            Edit::Put(object) => self.draft.put(&object),
            Edit::Remove(address, deposed) => self.draft.remove(address, deposed),
            Edit::Depose(address, key) => self.draft.depose(address, key),
            Edit::Output(output) if output.value.is_null() => self.draft.remove_output(output.name),
            Edit::Output(output) => self.draft.put_output(&self.arena, output),
            Edit::Checks(checks) => self.draft.set_checks(&checks),
        }
    }

    fn begin(&mut self, deed: Deed<'a>) {
        self.setting.teller.tell(name(deed.address, deed.deposed), Words::of(deed.verb).under_way);
    }

    fn finish(&mut self, Deed { verb, address, deposed }: Deed<'a>) {
        self.done.push(Done { verb, address: address.to_string(), deposed: deposed.map(str::to_owned) });
        self.save_if_due();
    }

    fn run(&mut self, task: usize, deed: Deed<'a>, exec: &LocalExec<'a>) -> Poll<Result<(), String>> {
        let Some(command) = self.commands.remove(&task) else {
            let Setting { root, plugins, waiter, teller, .. } = self.setting;
            let (teller, about) = (teller.clone(), format!("{} (local-exec)", deed.address));
            let values = exec.environment.iter().map(|&(_, value)| value);
            let texts =
                [exec.command, exec.working_dir].into_iter().chain(exec.interpreter.iter().copied()).chain(values);
            let show = move |line: &str| teller.tell(&about, line);
            return match plugins
                .folder_for(texts)
                .and_then(|folder| local_exec::start(exec, (folder, &root.env), show, waiter.bell()))
            {
                Ok(command) => {
                    self.commands.insert(task, command);
                    Poll::Pending
                }
                Err(error) => Poll::Ready(Err(format!("The command did not start: {error}."))),
            };
        };
        match command.try_recv() {
            Ok(ended) => Poll::Ready(ended),
            Err(TryRecvError::Disconnected) => Poll::Ready(Err("The command was lost.".to_owned())),
            Err(TryRecvError::Empty) => {
                self.commands.insert(task, command);
                Poll::Pending
            }
        }
    }

    fn now(&self) -> String {
        crate::saved::now()
    }

    fn is_stopping(&self) -> bool {
        self.failure.is_some() || self.setting.interrupt.is_asked()
    }

    fn wait(&mut self) {
        self.save_if_due();
        let is_unsaved = self.draft.is_changed() || self.stored < self.done.len() && self.rescue.is_none();
        let patience = if is_unsaved { self.next_save.saturating_duration_since(Instant::now()) } else { LONGEST_WAIT };
        self.setting.waiter.wait_for_any(patience);
    }
}
