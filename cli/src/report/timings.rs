//! `--timings`.

use std::io::{self, Write};
use std::time::Duration;

use super::text::{Count, Grouped};
use crate::run::Timings;

pub fn write(out: &mut dyn Write, timings: &Timings, elapsed: Duration) -> io::Result<()> {
    let mut phase = |name: &str, time: Duration, note: &str| {
        writeln!(out, "{}", format!("{name:<9}{:>10.1} ms  {note}", time.as_secs_f64() * 1e3).trim_end())
    };
    phase("discover", timings.discover, &Count(timings.roots, "root").to_string())?;
    if timings.cohorts == 0 {
        return phase("elapsed", elapsed, "");
    }
    let summed = format!("summed over {}", Count(timings.cohorts, "cohort"));
    phase("load", timings.load, &summed)?;
    phase("evaluate", timings.evaluate, &summed)?;
    phase("report", timings.report, &summed)?;
    phase("elapsed", elapsed, "")?;

    let waves = &timings.waves;
    let mut count = |name: &str, number: u64, note: &str| {
        writeln!(out, "{}", format!("{name:<9}{:>10}     {note}", Grouped(number as usize).to_string()).trim_end())
    };
    let mean = |sum: u64, over: u64| sum as f64 / over.max(1) as f64;
    let (lanes, widest) = (mean(waves.lanes, waves.batches), Grouped(waves.widest_batch as usize));
    let (shared_roots, shared_lanes) =
        (mean(waves.shared_roots, waves.shared_batches), mean(waves.shared_lanes, waves.shared_batches));
    count("nodes", waves.nodes, "")?;
    count("waves", waves.waves, "")?;
    count("batches", waves.batches, "")?;
    count("lanes", waves.lanes, &format!("{lanes:.1} a batch on average, and {widest} in the widest"))?;
    let providers = &timings.providers;
    if providers.launches > 0 {
        let memory =
            format!("provider processes, counted as {} MiB at most", Grouped((providers.peak_memory >> 20) as usize));
        count("launches", providers.launches, &memory)?;
        count("calls", providers.calls, "to providers")?;
        count("reused", providers.reads_reused, "reads of data sources, answered by an equal one")?;
        count("schemas", providers.schemas_fetched, "fetched, not found in the cache")?;
    }
    let sharing = format!("batches span roots: {shared_roots:.1} roots and {shared_lanes:.1} lanes each on average");
    count("shared", waves.shared_batches, if waves.shared_batches == 0 { "batches span roots" } else { &sharing })
}
