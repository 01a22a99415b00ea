//! One root's state while it is applied. Nothing is reported as done before it is stored.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use tfwave_backends::{Draft, Error, Locked};
use tfwave_core::address::Address;
use tfwave_core::apply::{Deed, Edit, LocalExec, SavedChanges, SensitivePaths, Stage, Verb};
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::ir::Dialect;
use tfwave_core::state::{State, StoredObject, StoredOutput};
use tfwave_core::value::Value;
use tfwave_loader::Root;
use tfwave_providers::Cohort;

use super::applied::{Done, Words};
use super::interrupt::Interrupt;
use super::progress::Teller;
use super::rescue::Rescue;

/// After a save, work goes on for this many times as long before the next. So saving takes a fixed share of the time,
/// however large the state grows.
const WORK_FOR_EACH_SAVE: u32 = 3;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// What a root is applied in.
pub struct Setting<'j, 'p, 'run> {
    pub root: &'j Root,
    /// Whether its backend has workspaces to select among.
    pub has_workspaces: bool,
    pub dialect: Dialect,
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
    failure: Option<Error>,
    rescue: Rescue<'j>,
    /// As it was before the apply.
    former: State<'a>,
    has_changed_outputs: bool,
    /// How many commands each task has run to their end.
    commands: HashMap<usize, usize>,
}

pub struct Closed {
    /// In the order in which they reached the state.
    pub done: Vec<Done>,
    /// Whatever went wrong with the state.
    pub diagnostics: Vec<Diagnostic>,
    pub has_changed_outputs: bool,
}

impl<'j, 'p, 'run, 'a> Journal<'j, 'p, 'run, 'a> {
    /// `state` is what `draft` holds.
    pub fn new(
        setting: Setting<'j, 'p, 'run>,
        arena: Arena<'a>,
        mut draft: Draft<'a>,
        state: State<'a>,
        locked: Locked<'a>,
    ) -> Self {
        if locked.needs_migration() {
            draft.touch();
        }
        Self {
            rescue: Rescue::new(setting.root, setting.dialect, setting.has_workspaces, locked.sealer().cloned()),
            setting,
            arena,
            draft,
            locked,
            next_save: Instant::now(),
            done: Vec::new(),
            stored: 0,
            failure: None,
            former: state,
            has_changed_outputs: false,
            commands: HashMap::new(),
        }
    }

    /// Records what the plan has already found out: moves, imports, and objects that changed or are gone.
    pub fn catch_up(&mut self, saved: &'a SavedChanges, mut refreshed: State<'a>, sensitive_paths: SensitivePaths) {
        let arena = &self.arena;
        let parse = |text: &str| Address::parse(arena, text)?.instance(arena);
        let moves: Vec<_> = saved.moved.iter().filter_map(|(from, to)| parse(from).zip(parse(to))).collect();
        self.draft.relocate(&moves);
        if sensitive_paths == SensitivePaths::Configured {
            // A refresh leaves an object's configuration as it was, and so these paths too.
            let moves: HashMap<_, _> = moves.into_iter().collect();
            let place =
                |object: &StoredObject<'a>| (*moves.get(&object.address).unwrap_or(&object.address), object.deposed);
            let stored: HashMap<_, _> = self.former.objects.iter().map(|it| (place(it), it.sensitive)).collect();
            refreshed.objects = arena.collect(refreshed.objects.iter().map(|&object| {
                let sensitive = stored.get(&(object.address, object.deposed)).copied().unwrap_or_default();
                StoredObject { sensitive, ..object }
            }));
        }
        self.draft.absorb(arena, refreshed);
        for (address, deposed) in &saved.gone {
            if let Some(address) = parse(address) {
                self.draft.remove(address, deposed.as_deref());
            }
        }
        for name in &saved.gone_outputs {
            self.edit(Edit::Output(StoredOutput { name, value: Value::NULL, sensitive: false }));
        }
        refreshed.outputs.iter().for_each(|&output| self.note_output(output));
        let moved = saved.moved.iter().map(|(_, to)| (Verb::Move, to));
        let deeds = moved.chain(saved.imported.iter().map(|address| (Verb::Import, address)));
        self.done.extend(deeds.map(|(verb, address)| Done { verb, address: address.clone(), deposed: None }));
    }

    /// Saves and unlocks.
    pub fn close(mut self) -> Closed {
        self.save();
        let first_error = self.failure.take();
        let last_error = first_error.as_ref().and_then(|_| self.try_once_more().err());
        let unlock_error = self.locked.unlock().err();
        let is_contested = [&first_error, &last_error, &unlock_error].into_iter().flatten().any(Error::is_contested);
        // Whoever forced the lock open may have written over what was stored.
        if is_contested && last_error.is_none() && (first_error.is_some() || !self.done.is_empty()) {
            self.rescue.keep(&self.draft.revise());
        }
        let advice = match (&first_error, last_error) {
            _ if is_contested => self.rescue.advice_to_merge(),
            (Some(_), None) => {
                "No more changes were started. A last try to write it succeeded, so nothing is lost.".into()
            }
            _ => self.rescue.advice(),
        };
        let mut diagnostics: Vec<_> = first_error.into_iter().chain(unlock_error).map(Diagnostic::from).collect();
        if let Some(first) = diagnostics.first_mut().filter(|_| !advice.is_empty()) {
            first.detail = format!("{} {advice}", first.detail);
        }
        self.done.truncate(self.stored);
        Closed { done: self.done, diagnostics, has_changed_outputs: self.has_changed_outputs }
    }

    fn try_once_more(&mut self) -> Result<(), Error> {
        let bytes = self.draft.revise();
        // A write that fails may arrive all the same, and a state with a lower serial could then not be pushed.
        let written = self.write(&bytes).inspect_err(|_| self.rescue.keep(&bytes));
        self.report_stored();
        written
    }

    fn note_output(&mut self, StoredOutput { name, value, .. }: StoredOutput<'a>) {
        let former = self.former.outputs.binary_search_by_key(&name, |output| output.name);
        self.has_changed_outputs |=
            former.map_or(!value.is_null(), |at| !self.former.outputs[at].value.raw_equals(value));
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
            self.failure = self.failure.take().or_else(|| self.write(&bytes).err());
            if self.failure.is_some() {
                self.rescue.keep(&bytes);
            }
        }
        self.report_stored();
    }

    /// A slow store can outlast the time that an interrupt leaves, so the state is then kept in a file meanwhile.
    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let rescue = &mut self.rescue;
        let Setting { interrupt, teller, .. } = &self.setting;
        let written = thread::scope(|scope| {
            let (is_writing, has_ended) = mpsc::channel::<()>();
            let stand_by = move || {
                while has_ended.recv_timeout(Interrupt::GLANCE) == Err(RecvTimeoutError::Timeout) {
                    if interrupt.is_overdue() {
                        rescue.keep(bytes);
                        return teller.tell("the state is not stored yet", &rescue.advice().replace('\n', "; "));
                    }
                }
            };
            // Without the thread, the write goes on all the same.
            _ = thread::Builder::new().spawn_scoped(scope, stand_by);
            let written = self.locked.write(bytes);
            drop(is_writing);
            written
        });
        written.map(|()| self.rescue.discard())
    }

    fn report_stored(&mut self) {
        if self.rescue.has_failed() {
            return;
        }
        for Done { verb, address, deposed } in &self.done[self.stored..] {
            self.setting.teller.tell(name(address, deposed.as_deref()), Words::of(*verb).done);
        }
        self.stored = self.done.len();
    }
}

fn name(address: impl std::fmt::Display, deposed: Option<&str>) -> String {
    deposed.map_or_else(|| address.to_string(), |key| format!("{address} (deposed {key})"))
}

impl<'a> Stage<'a> for Journal<'_, '_, '_, 'a> {
    fn edit(&mut self, edit: Edit<'a>) {
        match edit {
            Edit::Put(object) => self.draft.put(&object),
            Edit::Remove(address, deposed) => self.draft.remove(address, deposed),
            Edit::Depose(address, key) => self.draft.depose(address, key),
            Edit::Output(output) => {
                self.note_output(output);
                match output.value.is_null() {
                    true => self.draft.remove_output(output.name),
                    false => self.draft.put_output(&self.arena, output),
                }
            }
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
        let teller = self.setting.teller.clone();
        let about = format!("{} (local-exec)", deed.address);
        let ended = self.commands.entry(task).or_default();
        let progress = self.setting.plugins.provision([task, *ended], exec, move |line| teller.tell(&about, line));
        *ended += usize::from(progress.is_ready());
        progress
    }

    fn now(&self) -> String {
        crate::clock::now()
    }

    fn is_stopping(&self) -> bool {
        self.failure.is_some() || self.is_interrupted()
    }

    fn is_interrupted(&self) -> bool {
        self.setting.interrupt.is_asked()
    }

    fn wait(&mut self) {
        self.save_if_due();
        let is_unsaved = self.draft.is_changed() || self.stored < self.done.len() && !self.rescue.has_failed();
        let patience = if is_unsaved { self.next_save.saturating_duration_since(Instant::now()) } else { LONGEST_WAIT };
        self.setting.waiter.wait_for_any(patience);
    }
}
