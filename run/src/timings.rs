//! What `--timings` prints.

use std::time::Duration;

use tfwave_backends::Traffic;
use tfwave_core::outcome::Statistics;
use tfwave_providers::Counters;

/// Where the time went. The phases after `discover` are summed over the cohorts, which overlap.
#[derive(Default)]
pub struct Timings {
    pub roots: usize,
    pub cohorts: usize,
    pub discover: Duration,
    pub load: Duration,
    pub evaluate: Duration,
    pub report: Duration,
    pub waves: Statistics,
    pub providers: Counters,
    pub states: Traffic,
}

impl Timings {
    pub(crate) fn add(&mut self, other: &Self) {
        self.cohorts += other.cohorts;
        self.load += other.load;
        self.evaluate += other.evaluate;
        self.report += other.report;
        self.waves.absorb(&other.waves);
    }
}
