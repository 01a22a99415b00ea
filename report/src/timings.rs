//! `--timings`.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Duration;

use tfwave_providers::{Cost, Throttling, Work};
use tfwave_run::Timings;
use tfwave_run::wording::{Count, Grouped};

/// How many of a provider's slowest types get a line.
const TYPES_SHOWN: usize = 10;

pub fn write(out: &mut dyn Write, timings: &Timings, elapsed: Duration) -> io::Result<()> {
    let mut phase = |name: &str, time: Duration, note: &str| write_time(out, name, time, note);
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
    let lanes = mean(waves.lanes, waves.batches);
    let widest = Grouped(waves.widest_batch as usize);
    let shared_roots = mean(waves.shared_roots, waves.shared_batches);
    let shared_lanes = mean(waves.shared_lanes, waves.shared_batches);
    count("nodes", waves.nodes, "")?;
    count("waves", waves.waves, "")?;
    count("batches", waves.batches, "")?;
    count("lanes", waves.lanes, &format!("{lanes:.1} a batch on average, and {widest} in the widest"))?;
    let providers = &timings.providers;
    if providers.launches > 0 {
        let memory =
            format!("provider processes, counted as {} MiB at most", Grouped((providers.peak_memory >> 20) as usize));
        count("launches", providers.launches, &memory)?;
        count("leases", providers.leases, "times that a process was configured again, in place of a launch")?;
        count("calls", providers.calls, "to providers")?;
        count("reused", providers.reads_reused, "reads of data sources, answered by an equal one")?;
        count("schemas", providers.schemas_fetched, "fetched, not found in the cache")?;
    }
    let sharing = format!("batches span roots: {shared_roots:.1} roots and {shared_lanes:.1} lanes each on average");
    count("shared", waves.shared_batches, if waves.shared_batches == 0 { "batches span roots" } else { &sharing })?;
    write_waits(out, timings)
}

/// The time spent outside tfwave. It is summed over work that overlaps.
fn write_waits(out: &mut dyn Write, Timings { states, providers, .. }: &Timings) -> io::Result<()> {
    if states.reads > 0 {
        let queued = states.queued.as_secs_f64() * 1e3;
        let note = format!("in {}, which were queued for {queued:.1} ms more", Count(states.reads as usize, "read"));
        write_time(out, "states", states.reading, &note)?;
    }
    if providers.launches > 0 {
        let Throttling { late_reads, slowdowns, queued } = providers.throttling;
        let late = Count(late_reads as usize, "late read");
        let slowdowns = Count(slowdowns as usize, "slowdown");
        write_time(out, "queued", queued, &format!("for turns at providers; {late}, {slowdowns} for throttling"))?;
    }
    let mut sources: Vec<_> = providers.costs.keys().map(|(source, _)| source).collect();
    sources.dedup();
    for source in sources {
        let costs = providers.costs.iter().filter(|((of, _), _)| of == source);
        write_provider(out, source, costs.map(|((_, work), &cost)| (work, cost)).collect())?;
    }
    Ok(())
}

fn write_provider(out: &mut dyn Write, source: &str, mut costs: Vec<(&Work, Cost)>) -> io::Result<()> {
    write_time(out, "provider", costs.iter().map(|(_, cost)| cost.time).sum(), source)?;
    let first_type = costs.partition_point(|(work, _)| !matches!(work, Work::Type(_)));
    costs[first_type..].sort_by_key(|(_, cost)| Reverse(cost.time));
    let others = costs.split_off(costs.len().min(first_type + TYPES_SHOWN));
    for (work, Cost { count, time }) in costs {
        let calls = Count(count as usize, "call");
        match work {
            Work::Launch => write_time(out, "  launch", time, &Count(count as usize, "start").to_string()),
            Work::Schemas => write_time(out, "  schema", time, &calls.to_string()),
            Work::Configuration => write_time(out, "  config", time, &calls.to_string()),
            Work::Type(name) => write_time(out, "  type", time, &format!("{calls}: {}", name.escape_debug())),
        }?;
    }
    if others.is_empty() {
        return Ok(());
    }
    let calls = Count(others.iter().map(|(_, cost)| cost.count as usize).sum(), "call");
    let note = format!("{calls}: {}", Count(others.len(), "other type"));
    write_time(out, "  type", others.iter().map(|(_, cost)| cost.time).sum(), &note)
}

fn write_time(out: &mut dyn Write, name: &str, time: Duration, note: &str) -> io::Result<()> {
    writeln!(out, "{}", format!("{name:<9}{:>10.1} ms  {note}", time.as_secs_f64() * 1e3).trim_end())
}
