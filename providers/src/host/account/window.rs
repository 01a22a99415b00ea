//! How many reads to have in flight for one account.
//!
//! A provider that is throttled sleeps and asks again inside the call, and tells nobody. All that shows is a read that
//! takes far longer than the latest of its kind. While many are that late, the window is cut; while none is, it grows.
//! Some objects are simply slow to read, so if the narrowest window does not help, it opens again and puts up with more.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use hashbrown::HashMap;

/// With one, a read that sleeps would stop all the others.
const NARROWEST: usize = 2;

/// A read is late if it takes this many times as long as the quickest of the [`REMEMBERED`], and [`BACK_OFF`] more.
const LATE_FACTOR: u32 = 2;
const REMEMBERED: usize = 8;

/// Providers sleep for at least about this long after a refusal.
const BACK_OFF: Duration = Duration::from_millis(400);

/// The window is judged after each round of so many reads, or sooner if it is plainly too wide.
const ROUND: usize = 20;

/// So many late reads in a round are put down to chance.
const USUAL_TOLERANCE: usize = 1;

pub type ReadId = u64;

struct Read {
    kind: String,
    begun: Instant,
    is_late: bool,
}

pub struct Window {
    width: usize,
    widest: usize,
    /// By kind of read.
    latest_times: HashMap<String, VecDeque<Duration>>,
    in_flight: HashMap<ReadId, Read>,
    last_id: ReadId,
    /// In this round.
    reads: usize,
    late: usize,
    tolerance: usize,
    /// A read that began before this says nothing of the present width.
    narrowed_at: Option<Instant>,
    descent: Descent,
}

/// The present run of rounds with too many late reads.
#[derive(Default)]
struct Descent {
    most_late: usize,
    vain_rounds: usize,
}

/// After so many rounds at the narrowest that are little better than the worst, lateness is not throttling.
const MOST_VAIN_ROUNDS: usize = 3;

impl Window {
    pub fn new(widest: usize) -> Self {
        Self {
            width: widest,
            widest,
            latest_times: HashMap::new(),
            in_flight: HashMap::new(),
            last_id: 0,
            reads: 0,
            late: 0,
            tolerance: USUAL_TOLERANCE,
            narrowed_at: None,
            descent: Descent::default(),
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn begin(&mut self, kind: String, now: Instant) -> ReadId {
        self.last_id += 1;
        self.in_flight.insert(self.last_id, Read { kind, begun: now, is_late: false });
        self.last_id
    }

    /// Learns from a read that has its answer. Returns how many reads, it or others, are newly found to be late.
    pub fn end(&mut self, id: ReadId, now: Instant) -> usize {
        // A read that is refused again and again must count before it ends.
        let mut newly_late = 0;
        for read in self.in_flight.values_mut().filter(|read| !read.is_late) {
            let quickest = self.latest_times.get(&read.kind).and_then(|latest| latest.iter().min());
            read.is_late = quickest.is_some_and(|&quickest| now - read.begun > quickest * LATE_FACTOR + BACK_OFF);
            newly_late += usize::from(read.is_late);
            self.late += usize::from(read.is_late && self.narrowed_at <= Some(read.begun));
        }
        if let Some(Read { kind, begun, .. }) = self.in_flight.remove(&id) {
            let latest = self.latest_times.entry(kind).or_default();
            latest.push_front(now - begun);
            latest.truncate(REMEMBERED);
            self.reads += usize::from(self.narrowed_at <= Some(begun));
        }
        if self.reads == ROUND || (self.width > NARROWEST && self.late / 2 > self.tolerance.saturating_add(1)) {
            self.end_round(now);
        }
        newly_late
    }

    /// For a read that was given up.
    pub fn forget(&mut self, id: ReadId) {
        self.in_flight.remove(&id);
    }

    fn end_round(&mut self, now: Instant) {
        let late = std::mem::take(&mut self.late);
        self.reads = 0;
        if late <= self.tolerance {
            self.descent = Descent::default();
            if late <= self.tolerance / 2 {
                self.width = self.widest.min(self.width.saturating_add(self.width.div_ceil(4)));
            }
            return;
        }
        let descent = &mut self.descent;
        descent.most_late = descent.most_late.max(late);
        if self.width > NARROWEST {
            self.width = NARROWEST.max(self.width / (2 + late / 2));
            self.narrowed_at = Some(now);
        } else if late * 3 >= descent.most_late * 2 {
            descent.vain_rounds += 1;
            if descent.vain_rounds == MOST_VAIN_ROUNDS {
                self.tolerance = late * 2;
                self.width = self.widest;
                self.descent = Descent::default();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;
    use std::collections::BinaryHeap;

    use super::*;

    const QUICK: Duration = Duration::from_millis(50);
    const SLEEP: Duration = Duration::from_secs(1);
    const READS: usize = 1000;

    /// Makes [`READS`] reads on a pretended clock. `is_slowed` is asked about each try, and then it is made again.
    ///
    /// Gives how many tries were slowed, and how long all took.
    fn simulate(mut window: Window, mut is_slowed: impl FnMut(Duration) -> bool) -> (usize, Duration) {
        let start = Instant::now();
        let mut tries = BinaryHeap::new();
        let mut unstarted = READS;
        let mut slowed = 0;
        let mut now = Duration::ZERO;
        loop {
            while tries.len() < window.width() && unstarted > 0 {
                unstarted -= 1;
                tries.push(Reverse((now + QUICK, window.begin("read".to_owned(), start + now))));
            }
            let Some(Reverse((end, read))) = tries.pop() else { return (slowed, now) };
            now = end;
            if is_slowed(now) {
                slowed += 1;
                tries.push(Reverse((now + SLEEP, read)));
            } else {
                window.end(read, start + now);
            }
        }
    }

    /// A bucket of 20 tokens that gains 20 a second.
    fn rate_limit() -> impl FnMut(Duration) -> bool {
        let mut tokens = 20.0;
        let mut last = Duration::ZERO;
        move |now| {
            tokens = f64::min(20.0, tokens + (now - std::mem::replace(&mut last, now)).as_secs_f64() * 20.0);
            let is_refused = tokens < 1.0;
            tokens -= f64::from(!is_refused);
            is_refused
        }
    }

    #[test]
    fn a_rate_limit_is_met_with_far_fewer_refusals_in_the_same_time() {
        let (refused_before, time_before) = simulate(Window { tolerance: usize::MAX, ..Window::new(32) }, rate_limit());
        let (refused, time) = simulate(Window::new(32), rate_limit());
        assert!(refused * 4 < refused_before, "{refused} against {refused_before}");
        assert!(time < time_before.mul_f64(1.2), "{time:?} against {time_before:?}");
    }

    #[test]
    fn objects_that_are_slow_whatever_the_load_do_not_keep_the_window_narrow() {
        let every_fifth = || {
            let mut tries = (0..5).cycle();
            move |_| tries.next() == Some(0)
        };
        let (_, narrow) = simulate(Window::new(NARROWEST), every_fifth());
        let (_, adapted) = simulate(Window::new(32), every_fifth());
        assert!(adapted * 4 < narrow, "{adapted:?} against {narrow:?}");
    }

    #[test]
    fn a_quick_cloud_has_the_whole_window() {
        assert_eq!(simulate(Window::new(25), |_| false), (0, QUICK * 40));
    }
}
