//! Terraform's recorded answers in `corpora/conformance`, judged as `scripts/conform.py` judges them.

mod answers;
mod cases;
mod exact_json;
mod repositories;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use self::cases::Case;
use crate::fixture::Repo;

#[test]
fn expressions_get_terraforms_answers() {
    let files = entries(&corpus().join("exprs"), "jsonl");
    let cases: Vec<_> = files.iter().flat_map(|file| cases::expressions(file)).collect();
    check(&cases, Repo::command, |name| name.contains(':'));
}

#[test]
fn plans_get_terraforms_answers() {
    let groups = entries(&corpus().join("plans"), "").into_iter().filter(|group| !group.ends_with("providers"));
    let cases: Vec<_> = groups.flat_map(|group| entries(&group, "txtar")).map(|file| cases::plan(&file)).collect();
    check(&cases, Repo::command, |name| !name.contains(':') && !name.starts_with("providers/"));
}

#[test]
#[cfg(feature = "peers")]
fn plans_with_real_providers_get_terraforms_answers() {
    let files = entries(&corpus().join("plans/providers"), "txtar");
    let cases: Vec<_> = files.iter().map(|file| cases::plan(file)).collect();
    check(&cases, Repo::command_with_providers, |name| name.starts_with("providers/"));
}

type Launcher = fn(&Repo, &str) -> Command;

/// Fails unless the cases that differ are exactly the known differences for which `is_ours` holds.
fn check(cases: &[Case], tfwave: Launcher, is_ours: impl Fn(&str) -> bool) {
    assert!(!cases.is_empty(), "no cases were found");
    let listing = fs::read_to_string(corpus().join("known-differences.txt")).unwrap();
    let mut known: Vec<_> = known_differences(&listing).filter(|name| is_ours(name)).collect();
    let lines = plan_together(cases, tfwave);
    let mut surprises = Vec::new();
    for case in cases {
        let was_known = known.iter().position(|&name| name == case.name).map(|at| known.remove(at)).is_some();
        let verdict = lines.get(&case.folder()).ok_or("no result line".to_owned());
        match (verdict.and_then(|line| answers::judge(case, line)), was_known) {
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

/// Plans the cases as the roots of one repository, in one process for each set of flags.
fn plan_together(cases: &[Case], tfwave: Launcher) -> BTreeMap<String, Value> {
    let repo = Repo::new("");
    let mut runs: BTreeMap<&[String], Vec<String>> = BTreeMap::new();
    for case in cases {
        for (name, text) in &case.files {
            repo.write(&format!("{}/{name}", case.folder()), text);
        }
        runs.entry(&case.args).or_default().push(case.folder());
    }
    let mut lines = BTreeMap::new();
    for (args, roots) in runs {
        let output = tfwave(&repo, "plan --json").args(args).args(roots).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 1)), "{args:?} ended with {}:\n{stderr}", output.status);
        let results = str::from_utf8(&output.stdout).unwrap().lines().map(exact_json::parse);
        lines.extend(results.map(|line| (line["root"].as_str().unwrap().to_owned(), line)));
    }
    lines
}

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpora/conformance")
}

/// What `folder` holds with the given extension, in name order.
fn entries(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().unwrap_or_default() == extension);
    paths.sort();
    paths
}
