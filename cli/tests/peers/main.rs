//! The binary with real providers, and moto in place of AWS. `scripts/test` sets up both.

mod actions;
mod apply;
mod aws;
mod drift;
mod encryption;
#[path = "../it/fixture.rs"]
#[expect(dead_code, reason = "shared with the other tests, which use more of it")]
mod fixture;
mod plugins;
#[cfg(target_os = "linux")]
mod recovery;
mod terragrunt;

use fixture::{Repo, Run};
use serde_json::Value;

fn plan(repo: &Repo, flags: &str) -> Run {
    Run::of(&mut repo.command_with_providers(&format!("plan --json {flags}")))
}

/// The change to `address` in one root's line.
#[track_caller]
fn change<'l>(line: &'l Value, address: &str) -> &'l Value {
    let changes = line["plan"]["resource_changes"].as_array().unwrap_or_else(|| panic!("no plan in {line}"));
    &changes.iter().find(|change| change["address"] == address).unwrap()["change"]
}

/// A count from `--timings`.
#[track_caller]
fn counted(run: &Run, name: &str) -> u64 {
    let line = run.stderr.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}
