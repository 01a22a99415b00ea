//! The whole repositories in `corpora`, whose answers `scripts/record.py` took from the real tools.

use std::fs;

use serde_json::{Map, Value};
use tfwave_judge::answers::{judge, plan_answer};
use tfwave_judge::cases::Case;
use tfwave_judge::exact_json;

use crate::fixture::{Repo, Run};

fn recorded(repo: &Repo) -> Map<String, Value> {
    let answers = exact_json::parse(&fs::read_to_string(repo.path().join("expected.json")).unwrap());
    answers.as_object().unwrap().clone()
}

/// Holds the roots that `run` reports, and the plan of each, to those recorded.
fn check(repo: &Repo, run: &Run) {
    let answers = recorded(repo);
    let lines: Vec<_> = run.stdout.lines().map(exact_json::parse).collect();
    let roots: Vec<_> = lines.iter().map(|line| line["root"].as_str().unwrap()).collect();
    assert_eq!(roots, answers.keys().collect::<Vec<_>>(), "{}", run.stderr);
    let differences = answers.into_iter().zip(&lines).filter_map(|((root, expected), line)| {
        judge(&Case { expected, ..Case::default() }, line).err().map(|why| format!("{root}: {why}"))
    });
    assert_eq!(differences.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn units_get_terragrunts_answers() {
    let repo = Repo::of_corpus("terragrunt").commit();
    repo.git("tag v1");
    let mut command = repo.command("plan --json --allow-run-cmd");
    check(&repo, &Run::of(command.env("TFWAVE_STAGE", "test").env("TF_VAR_from_environment", "environment")));
}

#[test]
fn a_cascade_knows_only_what_terraform_plans_once_each_upstream_root_is_applied() {
    for (start, unknowns) in [("new", 6), ("applied", 3)] {
        let repo = Repo::of_corpus("chain");
        if start == "new" {
            _ = ["network", "cluster", "app"]
                .map(|root| fs::remove_file(repo.path().join(root).join("terraform.tfstate")).unwrap());
        }
        let answers = recorded(&repo);
        let run = repo.run("plan --json --cascade");
        assert_eq!(run.statuses(), ["app: changes", "cluster: changes", "network: changes"]);
        let mut more_unknown = 0;
        for line in run.stdout.lines().map(exact_json::parse) {
            let (want, got) =
                (&answers[&format!("{start}/{}", line["root"].as_str().unwrap())], plan_answer(&line["plan"]));
            for group in ["resource_changes", "output_changes"] {
                let [want, got] = [want, &got].map(|answer| answer[group].as_object().unwrap());
                assert!(want.keys().eq(got.keys()), "{start}: want {want:?}, got {got:?}");
                for ((address, want), got) in want.iter().zip(got.values()) {
                    assert_eq!(
                        (&want["actions"], &want["before"]),
                        (&got["actions"], &got["before"]),
                        "{start}: {address}"
                    );
                    more_unknown += agree(&want["after"], &got["after"], &got["after_unknown"]);
                }
            }
        }
        assert_eq!(more_unknown, unknowns, "{start}: the ids that are new upstream, and nothing else");
    }
}

/// Holds the known parts of `got` to `want`, and counts the parts that only `want` knows.
fn agree(want: &Value, got: &Value, unknown: &Value) -> usize {
    match want {
        _ if unknown == true => usize::from(!want.is_null()),
        Value::Object(entries) => {
            assert!(got.as_object().unwrap().keys().all(|key| entries.contains_key(key)), "want {want}, got {got}");
            entries.iter().map(|(key, want)| agree(want, &got[key], &unknown[key])).sum()
        }
        Value::Array(items) => {
            assert_eq!(items.len(), got.as_array().unwrap().len());
            items.iter().enumerate().map(|(at, want)| agree(want, &got[at], &unknown[at])).sum()
        }
        _ => {
            assert_eq!(want, got);
            0
        }
    }
}
