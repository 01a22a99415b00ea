//! Has tfwave plan the cases.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::cases::Case;
use crate::exact_json;

/// Which cases are planned in one process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    /// All that have the same flags, which also shows that one root never disturbs another.
    ByFlags,
    /// None, which finds the one that crashes.
    Apart,
}

/// Writes the cases under `repository` as its roots, and gives each one's result line, or why it has none.
///
/// `plan` makes the command `tfwave plan --json`, to be run in `repository`.
pub fn plan_all(
    cases: &[Case],
    repository: &Path,
    grouping: Grouping,
    plan: impl Fn() -> Command,
) -> Vec<Result<Value, String>> {
    let mut runs: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for case in cases {
        for (name, text) in &case.files {
            let path = repository.join(case.folder()).join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let apart = (grouping == Grouping::Apart).then_some(&case.name);
        runs.entry((&case.args, apart)).or_default().push(case.folder());
    }
    let mut lines = BTreeMap::new();
    for ((args, _), roots) in runs {
        let output = plan().args(args).args(&roots).output().unwrap();
        if matches!(output.status.code(), Some(0 | 1)) {
            let results = str::from_utf8(&output.stdout).unwrap().lines().map(exact_json::parse);
            lines.extend(results.map(|line| (line["root"].as_str().unwrap().to_owned(), Ok(line))));
        } else {
            let why = format!("tfwave ended with {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
            lines.extend(roots.into_iter().map(|root| (root, Err(why.clone()))));
        }
    }
    cases.iter().map(|case| lines.remove(&case.folder()).unwrap_or_else(|| Err("no result line".to_owned()))).collect()
}
