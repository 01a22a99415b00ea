//! Where a command's output goes, and what it shows on stderr while it works.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tfwave_core::diagnostic::Diagnostic;
use tfwave_loader::Root;
use tfwave_report::text::{self, Page, Plain, Style};
use tfwave_run::{Observer, Timings};

use crate::args::Common;

type Stream<'s> = &'s mut (dyn Write + Send);

pub struct Streams<'s> {
    pub out: Stream<'s>,
    pub err: Stream<'s>,
    pub out_is_terminal: bool,
    pub err_is_terminal: bool,
    /// The process exits after this command.
    pub ends_process: bool,
}

pub struct Console<'s> {
    pub out: Mutex<Stream<'s>>,
    err: Mutex<Stream<'s>>,
    out_is_terminal: bool,
    err_is_terminal: bool,
    allows_color: bool,
    verbose: bool,
    shows_bar: AtomicBool,
    bar: Mutex<Option<ProgressBar>>,
    pub timings: OnceLock<Timings>,
}

impl<'s> Console<'s> {
    pub fn new(streams: Streams<'s>, flags: &Common) -> Self {
        let Streams { out, err, out_is_terminal, err_is_terminal, .. } = streams;
        Self {
            out: Mutex::new(out),
            err: Mutex::new(err),
            out_is_terminal,
            err_is_terminal,
            allows_color: !flags.no_color && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            verbose: flags.verbose,
            shows_bar: AtomicBool::new(err_is_terminal),
            bar: Mutex::default(),
            timings: OnceLock::new(),
        }
    }

    pub fn out(&self) -> MutexGuard<'_, Stream<'s>> {
        lock(&self.out)
    }

    pub fn err(&self) -> MutexGuard<'_, Stream<'s>> {
        lock(&self.err)
    }

    /// Prints text on stdout.
    pub fn print(&self, fill: impl FnOnce(&mut Page<'_>) -> io::Result<()>) -> io::Result<()> {
        let style = Style { color: self.allows_color && self.out_is_terminal, verbose: self.verbose };
        Page::print(&mut *self.out(), style, fill)
    }

    /// Prints text on stderr.
    pub fn tell(&self, fill: impl FnOnce(&mut Page<'_>) -> io::Result<()>) -> io::Result<()> {
        Page::print(&mut *self.err(), Style { color: false, verbose: self.verbose }, fill)
    }

    /// Prints on stderr what stopped the command.
    pub fn fail(&self, error: &Diagnostic) -> io::Result<()> {
        let style = Style { color: self.allows_color && self.err_is_terminal, verbose: false };
        Page::print(&mut *self.err(), style, |page| text::write_diagnostic(page, error))
    }

    /// Lines that are printed during the work would tear a progress bar on the same terminal.
    pub fn expect_lines(&self) {
        self.shows_bar.fetch_and(!self.out_is_terminal, Relaxed);
    }
}

/// A stderr that has gone away must not stop the work, so its errors are let go.
impl Observer for &Console<'_> {
    fn warn(&self, warning: &Diagnostic) {
        _ = self.tell(|page| text::write_diagnostic(page, warning));
    }

    fn affected(&self, roots: &[Root]) {
        _ = self.tell(|page| text::write_affected(page, roots));
    }

    fn started(&self, roots: usize) {
        *lock(&self.bar) = self.shows_bar.load(Relaxed).then(|| progress_bar(roots));
    }

    fn advanced(&self, roots: usize) {
        if let Some(bar) = &*lock(&self.bar) {
            bar.inc(roots as u64);
        }
    }

    fn ended(&self) {
        *lock(&self.bar) = None;
    }

    fn applying(&self, line: &str) {
        _ = self.err().write_all(format!("{}\n", Plain(line)).as_bytes());
    }

    fn stopping(&self) {
        _ = writeln!(self.err(), "Stopping, and saving the state. Interrupt again to end at once.");
    }

    fn timed(&self, timings: Timings) {
        _ = self.timings.set(timings);
    }
}

/// It clears itself when it is dropped.
fn progress_bar(roots: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} [{bar:30}] {human_pos}/{human_len} roots, {elapsed}")
        .expect("the template is valid")
        .progress_chars("=> ");
    let bar = ProgressBar::new(roots as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
