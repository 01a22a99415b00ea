//! The threads that take cohorts in turn.
//!
//! Each thread of the pool takes one cohort after another. A cohort that waits for providers holds its thread, so it
//! calls in a spare one for the next cohort. That keeps the providers busy behind a slow root, and brings many roots
//! into flight together, where those with equal provider configurations meet in one process.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::Scope;

use tfwave_loader::Root;

use super::ordered::Ordered;
use super::plugins::RunPlugins;
use super::worker::Worker;
use super::{Reporter, Sweep, thread_pool};
use crate::observer::Progress;
use crate::timings::Timings;

const SPARE_THREADS: usize = 6;

pub struct Crew<'c, 'o, 'run, R> {
    pub sweep: &'c Sweep<'run>,
    pub plugins: &'c RunPlugins<'run>,
    pub reporter: &'c R,
    pub roots: &'c [Root],
    pub cohorts: &'c [Range<usize>],
    pub ordered: &'c Ordered<'o>,
    pub progress: &'c Progress<'c>,
}

struct Shift<T> {
    next_turn: AtomicUsize,
    spares: AtomicUsize,
    reported: Mutex<Vec<(usize, io::Result<Vec<T>>)>>,
    timings: Mutex<Timings>,
}

impl<R> Crew<'_, '_, '_, R> {
    /// What was reported for each root, in root order.
    pub fn run<T: Send>(&self, timings: &mut Timings) -> io::Result<Vec<T>>
    where
        R: Reporter<T>,
    {
        let shift = Shift {
            next_turn: AtomicUsize::new(0),
            spares: AtomicUsize::new(0),
            reported: Mutex::default(),
            timings: Mutex::default(),
        };
        // A thread that finds no cohort left goes back to the pool, where it helps with the others' waves.
        std::thread::scope(|scope| rayon::broadcast(|_| self.work(&shift, scope, usize::MAX)));
        timings.add(&shift.timings.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut reported = shift.reported.into_inner().unwrap_or_else(PoisonError::into_inner);
        reported.sort_unstable_by_key(|(turn, _)| *turn);
        let cohorts = reported.into_iter().map(|(_, values)| values).collect::<io::Result<Vec<_>>>()?;
        Ok(cohorts.into_iter().flatten().collect())
    }

    fn work<'s, T: Send>(&'s self, shift: &'s Shift<T>, scope: &'s Scope<'s, '_>, most_cohorts: usize)
    where
        R: Reporter<T>,
    {
        let before_wait = || self.call_in_spare(shift, scope);
        let mut worker = Worker::new(self.sweep, self.plugins, self.reporter, &before_wait);
        for _ in 0..most_cohorts {
            let turn = shift.next_turn.fetch_add(1, Relaxed);
            let Some(cohort) = self.cohorts.get(turn) else { break };
            let mut writer = self.ordered.writer(turn);
            let values = worker.run(&self.roots[cohort.clone()], &mut writer);
            let values = values.and_then(|values| writer.finish().map(|()| values));
            // Once output fails, no thread starts another cohort.
            if values.is_err() {
                shift.next_turn.store(self.cohorts.len(), Relaxed);
            }
            shift.reported.lock().unwrap_or_else(PoisonError::into_inner).push((turn, values));
            self.progress.advance(cohort.len());
        }
        shift.timings.lock().unwrap_or_else(PoisonError::into_inner).add(&worker.timings);
    }

    fn call_in_spare<'s, T: Send>(&'s self, shift: &'s Shift<T>, scope: &'s Scope<'s, '_>)
    where
        R: Reporter<T>,
    {
        let enlist = |spares| (spares < SPARE_THREADS).then_some(spares + 1);
        if shift.next_turn.load(Relaxed) >= self.cohorts.len()
            || shift.spares.try_update(Relaxed, Relaxed, enlist).is_err()
        {
            return;
        }
        // If no thread can be had, the cohort is left for the pool's.
        _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            _ = thread_pool(1).map(|own| own.install(|| self.work(shift, scope, 1)));
            shift.spares.fetch_sub(1, Relaxed);
        });
    }
}
