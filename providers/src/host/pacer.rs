//! Tells the ledger how time passes and whether the machine has cores to spare, while any slot is queued.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Host;

/// Long enough for the kernel's counts of CPU time, which go in steps of 10 ms, to mean something.
const TICK: Duration = Duration::from_millis(100);

impl Host {
    pub async fn pace(self: Arc<Self>) {
        loop {
            self.has_queue.notified().await;
            while self.tick().await {}
        }
    }

    /// Returns whether any slot is still queued.
    async fn tick(&self) -> bool {
        let started = Instant::now();
        let before = idle_time();
        tokio::time::sleep(TICK).await;
        let idle = idle_time().zip(before).map(|(after, before)| after.saturating_sub(before));
        // Where the system does not tell, the budget alone limits the processes.
        let idle_cores = idle.map_or(1, |idle| idle.div_duration_f32(started.elapsed()).round() as usize);
        self.ledger.lock().tick(idle_cores)
    }
}

/// Summed over the cores, since the machine started. Only Linux tells.
fn idle_time() -> Option<Duration> {
    let counts = std::fs::read_to_string("/proc/stat").ok()?;
    let hundredths: u64 = counts.split_whitespace().nth(4)?.parse().ok()?;
    Some(Duration::from_millis(hundredths.saturating_mul(10)))
}
