//! Terraform's recorded answers in `corpora/conformance`.

mod repositories;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tfwave_judge::answers::judge;
use tfwave_judge::cases;
use tfwave_judge::planning::{Grouping, plan_all};

use crate::fixture::Repo;

#[test]
fn expressions_get_terraforms_answers() {
    check("exprs", Repo::command, |name| name.contains(':'));
}

#[test]
fn plans_get_terraforms_answers() {
    check("plans", Repo::command, |name| !name.contains(':') && !name.starts_with("providers/"));
}

#[test]
#[cfg(feature = "peers")]
fn plans_with_real_providers_get_terraforms_answers() {
    check("plans/providers", Repo::command_with_providers, |name| name.starts_with("providers/"));
}

type Launcher = fn(&Repo, &str) -> Command;

/// Plans the cases of `folder` for whose names `is_ours` holds. Those that differ must be exactly the known ones.
fn check(folder: &str, tfwave: Launcher, is_ours: impl Fn(&str) -> bool) {
    let mut cases = cases::under(&corpus().join(folder));
    cases.retain(|case| is_ours(&case.name));
    assert!(!cases.is_empty(), "no cases were found");
    let listing = fs::read_to_string(corpus().join("known-differences.txt")).unwrap();
    let mut known: Vec<_> = known_differences(&listing).filter(|name| is_ours(name)).collect();
    let repo = Repo::new("");
    let lines = plan_all(&cases, repo.path(), Grouping::ByFlags, || tfwave(&repo, "plan --json"));
    let mut surprises = Vec::new();
    for (case, line) in cases.iter().zip(lines) {
        let was_known = known.iter().position(|&name| name == case.name).map(|at| known.remove(at)).is_some();
        match (line.and_then(|line| judge(case, &line)), was_known) {
            (Err(why), false) => surprises.push(format!("{} ({}): {why:.300}", case.name, case.title)),
            (Ok(()), true) => surprises.push(format!("{} now passes: take it out of the known differences", case.name)),
            _ => {}
        }
    }
    surprises.extend(known.iter().map(|name| format!("{name} is a known difference, but is not a case")));
    assert!(surprises.is_empty(), "{} of {} cases:\n{}", surprises.len(), cases.len(), surprises.join("\n"));
}

fn known_differences(listing: &str) -> impl Iterator<Item = &str> {
    let entries = listing.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    entries.map(|entry| entry.split_once(' ').unwrap_or_else(|| panic!("{entry} is listed without a reason")).0)
}

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpora/conformance")
}
