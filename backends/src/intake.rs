//! How many states are downloaded at once, and what reading them has cost.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tfwave_fetch::http::Stopwatch;

/// For the states that are being downloaded, or have yet to be decoded.
const BUDGET: u64 = 256 << 20;

/// A state's size is not known before it is asked for, so it is taken for the mean. This stands in for the first.
const FIRST_GUESS: u64 = 8 << 20;

/// What reading states from servers has cost a run. The times are summed over reads, which overlap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub reads: u64,
    pub bytes: u64,
    pub reading: Duration,
    /// Spent in waiting for room in memory, or for a turn under a server's rate limit.
    pub queued: Duration,
}

#[derive(Default)]
pub(crate) struct Intake {
    tally: Mutex<Tally>,
    room_made: Condvar,
}

#[derive(Default)]
struct Tally {
    in_hand: u64,
    traffic: Traffic,
}

impl Tally {
    fn has_room(&self) -> bool {
        let usual_size = self.traffic.bytes.checked_div(self.traffic.reads).unwrap_or(FIRST_GUESS);
        self.in_hand == 0 || (self.in_hand + 1) * usual_size <= BUDGET
    }
}

/// Room for one state.
pub(crate) struct Room<'i>(&'i Intake);

impl Intake {
    /// Blocks until the budget has room.
    pub fn room(&self) -> Room<'_> {
        let mut tally = self.tally.lock();
        Stopwatch::stopped_for(|| self.room_made.wait_while(&mut tally, |tally| !tally.has_room()));
        tally.in_hand += 1;
        Room(self)
    }

    pub fn count_time(&self, stopwatch: Stopwatch) {
        let traffic = &mut self.tally.lock().traffic;
        traffic.reading += stopwatch.elapsed();
        traffic.queued += stopwatch.queued();
    }

    pub fn traffic(&self) -> Traffic {
        self.tally.lock().traffic
    }
}

impl Room<'_> {
    pub fn count_read(&self, bytes: usize) {
        let traffic = &mut self.0.tally.lock().traffic;
        traffic.reads += 1;
        traffic.bytes += bytes as u64;
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.0.tally.lock().in_hand -= 1;
        self.0.room_made.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_larger_the_states_the_fewer_are_in_hand() {
        let most_in_hand = |reads, bytes| {
            let traffic = Traffic { reads, bytes, ..Traffic::default() };
            (0..1000).take_while(|&in_hand| Tally { in_hand, traffic }.has_room()).count()
        };
        assert_eq!(most_in_hand(0, 0), 32);
        assert_eq!(most_in_hand(2, 2 << 10), 1000);
        assert_eq!(most_in_hand(2, 128 << 20), 4);
        assert_eq!(most_in_hand(1, 1 << 30), 1);
    }
}
