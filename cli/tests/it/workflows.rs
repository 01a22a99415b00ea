//! The scripts of the workflows in `deploy/`, on a local git repository. They need `curl`, `jq` and GNU's coreutils.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::fixture::{Repo, Run};

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy");

/// Git allows all of these characters in a branch's name.
const ODD_BRANCH: &str = "a$(touch${IFS}ran)`id`;\"'";

/// Keeps a pull request's comments in `$HOME/comments.json`, and knows the last successful run from `$HOME/runs.json`.
const GH: &str = r#"#!/usr/bin/env bash
set -euo pipefail
cd "$HOME"
edit() { jq --slurpfile input "$2" "$1" comments.json >next.json && mv next.json comments.json; }
case "$*" in
"api --paginate repos/o/r/issues/7/comments") cat comments.json ;;
"api --silent --method POST repos/o/r/issues/7/comments --input "*)
  edit '. + [$input[0] + {id: length, user: {login: "github-actions[bot]"}}]' "$7" ;;
"api --silent --method PATCH repos/o/r/issues/comments/"*) edit ".[${5##*/}] += \$input[0]" "$7" ;;
"run list "*) cat runs.json ;;
*) exit 1 ;;
esac
"#;

const POLICY: &str = r#"package main
deny contains "nothing may be destroyed" if input.resource_changes[_].change.actions[_] == "delete"
"#;

/// A checkout with two applied roots, and a home folder with what the runner would give a job.
struct Runner {
    repo: Repo,
    home: Repo,
}

impl Runner {
    fn new() -> Self {
        let repo = Repo::new(
            "#- a/main.tf b/main.tf\nresource \"terraform_data\" \"r\" { input = [1, var.key] }
variable \"key\" { sensitive = true }
#- a/terraform.tfvars b/terraform.tfvars
key = \"hunter2\"
#- .gitignore\n*.tfstate*\n.drift-*\ndrift.html\ntfwave.env\n#- CODEOWNERS\n/a/ @a\n/b/ @b",
        );
        repo.write("policy/main.rego", POLICY);
        let home = Repo::new("#- comments.json runs.json\n[]");
        home.write("gh", GH);
        assert_eq!(Run::of(&mut home.shell("chmod +x gh && mkdir tmp")).status, 0);
        Self { repo: repo.applied().commit(), home }
    }

    fn step(&self, command: &str, variables: &[(&str, &str)]) -> Run {
        let script = format!("PATH=$HOME:$PATH exec '{DEPLOY}/github/actions/tfwave/tfwave-ci' {command}");
        let mut step = self.repo.shell(&script);
        step.env("HOME", self.home.path()).env("TMPDIR", self.home.path().join("tmp"));
        for file in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
            self.home.write(file, "");
            step.env(file, self.home.path().join(file));
        }
        step.envs([("GITHUB_REPOSITORY", "o/r"), ("GITHUB_WORKFLOW", "plan"), ("GITHUB_REF_NAME", ODD_BRANCH)]);
        let run = Run::of(step.env("PULL_REQUEST", "7").env("POLICY", "policy").envs(variables.iter().copied()));

        assert!(!self.repo.path().join("ran").exists());
        assert_eq!(fs::read_dir(self.home.path().join("tmp")).unwrap().count(), 0, "a plan was left behind");
        assert!(!format!("{run:?}{}", self.home.read("GITHUB_STEP_SUMMARY")).contains("hunter2"));
        run
    }

    fn output(&self, name: &str) -> String {
        let outputs = self.home.read("GITHUB_OUTPUT");
        outputs.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap().to_owned()
    }

    fn edit(&self, root: &str, old: &str, new: &str) {
        self.repo.edit(&format!("{root}/main.tf"), old, new);
        self.repo.git("commit -q -a -m edit");
    }
}

/// A loopback server that answers each request with what `reply` makes of its method and path, and passes it on.
fn serve(reply: fn(&str) -> (u16, Value)) -> (String, Receiver<(String, String)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            let mut body = String::new();
            stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
            let request = head[0].trim_end_matches(" HTTP/1.1");
            let (status, answer) = reply(request);
            _ = sender.send((request.to_owned(), body));
            write!(stream.get_mut(), "HTTP/1.0 {status} -\r\n\r\n{answer}").unwrap();
        }
    });
    (url, requests)
}

#[test]
fn no_workflow_puts_an_expression_in_a_script() {
    let count = "grep -rhE '^ *(- )?run:' github | tee /dev/stderr | grep -cE '[$][{][{]|run: *[|>]'";
    let run = Run::of(Repo::new("").shell(count).current_dir(DEPLOY));
    assert!(run.stdout == "0\n" && run.stderr.contains("tfwave-ci"), "{run:?}");
}

#[test]
fn install_unpacks_only_the_archive_with_the_checksum() {
    let home = Repo::new("#- tfwave-1/bin/tfwave\nprogram");
    let install = |checksum: &str| {
        let script = format!(
            "tar -czf a.tar.gz tfwave-1 && PATH=/usr/bin:/bin ARCHIVE_URL=file://$PWD/a.tar.gz ARCHIVE_SHA256={checksum} \
             RUNNER_TEMP=$PWD GITHUB_PATH=path '{DEPLOY}/github/actions/tfwave/install'"
        );
        Run::of(&mut home.shell(&script)).status
    };
    assert!(install(&"0".repeat(64)) != 0 && !home.path().join("path").exists());
    assert_eq!(install("$(sha256sum <a.tar.gz | cut -c1-64)"), 0);
    assert_eq!(home.read(&format!("{}/tfwave", home.read("path").trim())), "program\n");
}

#[test]
fn diff_goes_into_the_jobs_summary() {
    let runner = Runner::new();
    runner.repo.git(&format!("branch {ODD_BRANCH}"));
    runner.edit("a", "[1,", "[2,");
    let run = runner.step("diff", &[("BASE", ODD_BRANCH)]);
    assert!(run.status == 0 && runner.home.read("GITHUB_STEP_SUMMARY").contains("terraform_data.r"), "{run:?}");
    assert_eq!(runner.step("diff", &[("BASE", "missing")]).status, 1);
}

#[test]
fn review_keeps_one_comment_up_to_date_and_fails_on_a_denial() {
    let runner = Runner::new();
    let quoted = json!({"id": 0, "user": {"login": "someone"}, "body": "<!-- tfwave plan --> is not theirs"});
    runner.home.write("comments.json", json!([quoted]).to_string());
    runner.repo.git(&format!("branch {ODD_BRANCH}"));
    let review = |base: &str| {
        let run = runner.step("review", &[("BASE", base)]);
        let comments: Vec<Value> = serde_json::from_str(&runner.home.read("comments.json")).unwrap();
        assert!(comments.len() == 2 && comments[0] == quoted, "{comments:?} {run:?}");
        (run.status, comments[1]["body"].as_str().unwrap().to_owned())
    };
    runner.edit("a", "[1,", "[2,");
    let (status, comment) = review(ODD_BRANCH);
    assert!(status == 0 && comment.contains("1 root: 1 with changes") && !comment.contains("hunter2"), "{comment}");
    runner.edit("b", "\"r\"", "\"s\"");
    let (status, comment) = review(ODD_BRANCH);
    assert!(status == 1 && comment.contains("nothing may be destroyed"), "{comment}");
    let (status, comment) = review("missing");
    assert!(status == 1 && comment.contains("could not make a plan"), "{comment}");
}

#[test]
fn apply_makes_only_the_approved_plan_which_includes_earlier_merges() {
    let runner = Runner::new();
    let applied = runner.repo.read(".git/refs/heads/main");
    runner.home.write("runs.json", json!([{"headSha": applied.trim()}]).to_string());
    runner.edit("a", "[1,", "[2,");
    runner.edit("b", "[1,", "[3,");
    assert_eq!(runner.step("propose", &[("BASE", "HEAD~")]).status, 0);
    assert!(runner.home.read("GITHUB_STEP_SUMMARY").contains("2 roots: 2 with changes"));
    let approved = [("BASE", &*runner.output("base")), ("APPROVED", &*runner.output("digest"))];

    runner.edit("b", "[3,", "[4,");
    let run = runner.step("apply", &approved);
    assert!(run.status == 1 && run.stderr.contains("has changed since it was approved"), "{run:?}");
    assert_eq!(runner.repo.run("plan --json").statuses(), ["a: changes", "b: changes"]);

    runner.repo.git("reset -q --hard HEAD~");
    assert_eq!(runner.step("apply", &approved).status, 0);
    assert_eq!(runner.repo.run("plan --json").statuses(), ["a: clean", "b: clean"]);

    // A branch's first push has no commit before it.
    runner.home.write("runs.json", "[]");
    assert_eq!(runner.step("propose", &[("BASE", &"0".repeat(40))]).status, 0);
    assert_eq!([runner.output("base"), runner.output("digest")], ["", ""]);
}

#[test]
fn gitlab_gets_the_same_comment_and_proposal() {
    let (url, requests) = serve(|request| match request {
        "GET /user" => (200, json!({"id": 5})),
        "GET /projects/1/merge_requests/8/notes?sort=asc&per_page=100&page=1" => {
            (200, Value::Array(vec![json!({"id": 1, "author": {"id": 4}, "body": "<!-- tfwave plan -->"}); 100]))
        }
        "GET /projects/1/merge_requests/8/notes?sort=asc&per_page=100&page=2" => {
            (200, json!([{"id": 2, "author": {"id": 5}, "body": "<!-- tfwave plan -->"}]))
        }
        _ => (200, json!([])),
    });
    let runner = Runner::new();
    runner.edit("a", "[1,", "[2,");
    let gitlab = |command: &str, merge_request: &str| {
        let project =
            [("GITLAB_CI", "true"), ("CI_API_V4_URL", &url), ("CI_PROJECT_ID", "1"), ("TFWAVE_GITLAB_TOKEN", "t")];
        let job = [("BASE", "HEAD~"), ("PULL_REQUEST", merge_request), ("CI_COMMIT_BRANCH", ODD_BRANCH)];
        let run = runner.step(command, &[&project[..], &job].concat());
        assert_eq!(run.status, 0, "{run:?}");
        requests.try_iter().last().unwrap()
    };
    let (request, body) = gitlab("review", "7");
    assert!(
        request == "POST /projects/1/merge_requests/7/notes" && body.contains("1 with changes"),
        "{request} {body}"
    );
    assert_eq!(gitlab("review", "8").0, "PUT /projects/1/merge_requests/8/notes/2");
    assert!(gitlab("propose", "").0.starts_with("GET /projects/1/pipelines?"));
    assert_eq!(runner.output("digest").len(), 64);
}

#[test]
fn the_nightly_sweep_keeps_no_plans_and_tells_only_the_owners_concerned() {
    let (url, requests) = serve(|request| (if request == "POST /gone" { 404 } else { 200 }, json!("ok")));
    let runner = Runner::new();
    let night = |shards: &[usize], webhook: &str| {
        for shard in shards {
            assert_eq!(runner.step("sweep", &[("SHARD", &format!("{shard}/2"))]).status, 0);
            let upload = format!("mkdir -p .drift-next && mv .drift-shard .drift-next/shard-{shard}");
            assert_eq!(Run::of(&mut runner.repo.shell(&upload)).status, 0);
        }
        let download = "rm -rf .drift-sweep; mv .drift-next .drift-sweep; grep -r hunter2 .drift-sweep";
        assert_eq!(Run::of(&mut runner.repo.shell(download)).stdout, "");
        let by_owner = json!({"@a": format!("{url}/a"), "@b": format!("{url}/b")}).to_string();
        let notified =
            runner.step("notify", &[("SLACK_WEBHOOK", &format!("{url}/{webhook}")), ("OWNER_WEBHOOKS", &by_owner)]);
        let sent = requests.try_iter().map(|(request, body)| {
            assert!(serde_json::from_str::<Value>(&body).unwrap()["text"].is_string());
            request.replace("POST /", "")
        });
        (notified.status, sent.collect::<Vec<_>>().join(" "), runner.step("judge", &[]).status)
    };
    assert_eq!(night(&[0, 1], "all"), (0, String::new(), 0));
    assert!(runner.repo.read("drift.html").contains("2 roots: 2 clean"));
    runner.edit("b", "[1,", "[[][0],");
    assert_eq!(night(&[0, 1], "all"), (0, "all b".into(), 1));
    assert!(runner.repo.read(".drift-sweep/shard-0/sweep.json").contains(r#""baseline":"2"#));
    assert_eq!(night(&[0], "gone"), (1, "gone a b".into(), 1));
    assert_eq!(night(&[], "all"), (0, "all a b".into(), 1));
}
