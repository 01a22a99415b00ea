//! Applies that are held up, stopped or killed.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::fixture::{Repo, Run};

const HELD: &str = r#"
#- main.tf
resource "terraform_data" "first" {}
resource "terraform_data" "held" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "echo ready; while [ -f hold ]; do sleep 0.02; done" }
}
resource "terraform_data" "last" { depends_on = [terraform_data.held] }
#- hold
"#;

/// An apply under way.
struct Running(Child, std::io::Lines<BufReader<std::process::ChildStderr>>);

impl Running {
    fn start(repo: &Repo) -> Self {
        repo.save_plan("");
        let mut command = repo.command("apply .plan --auto-approve --json");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let progress = BufReader::new(child.stderr.take().unwrap()).lines();
        Self(child, progress)
    }

    #[track_caller]
    fn until(mut self, words: &str) -> Self {
        assert!(self.1.any(|line| line.unwrap().contains(words)));
        self
    }

    fn release(self, repo: &Repo) -> Run {
        fs::remove_file(repo.path().join("hold")).unwrap();
        let output = self.0.wait_with_output().unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::new(),
        }
    }
}

#[test]
fn the_lock_keeps_a_second_apply_out() {
    let repo = Repo::new(HELD);
    let first = Running::start(&repo).until(": ready");
    assert_eq!(repo.apply_saved("").errors(), ["State is locked"]);
    assert_eq!(first.release(&repo).statuses(), [".: applied"]);
}

#[test]
fn an_interrupt_finishes_what_has_started_and_unlocks() {
    for signal in ["INT", "TERM"] {
        let repo = Repo::new(HELD);
        let running = Running::start(&repo).until(": ready");
        let id = running.0.id().to_string();
        assert!(Command::new("sh").args(["-c", "kill -s $0 $1", signal, &id]).status().unwrap().success());
        let run = running.until("Finishing").release(&repo);
        assert_eq!((run.status, run.errors()), (1, vec!["Interrupted".into()]));
        assert_eq!(repo.objects("."), ["first", "held"]);
        assert!(!repo.path().join(".terraform.tfstate.lock.info").exists());
        assert_eq!(repo.apply("").done(), ["create last"]);
    }
}

#[test]
fn a_state_that_cannot_be_written_is_kept_in_a_file() {
    let repo = Repo::new(HELD);
    let running = Running::start(&repo).until(": ready");
    fs::remove_file(repo.path().join("terraform.tfstate")).unwrap();
    let run = running.release(&repo);
    assert!(run.status == 1 && run.stdout.contains("errored.tfstate") && run.stdout.contains("state push"), "{run:?}");
    fs::rename(repo.path().join("errored.tfstate"), repo.path().join("terraform.tfstate")).unwrap();
    assert!(repo.objects(".").starts_with(&["first".into(), "held".into()]));
    assert_eq!(repo.objects(".").len(), run.done().len());
}

#[test]
fn a_kill_loses_nothing_that_was_reported() {
    for seed in 0..5 {
        let repo = Repo::new("#- main.tf\nresource \"terraform_data\" \"it\" { count = 60 }");
        let (mut random, Running(mut child, mut progress)) = (fastrand::Rng::with_seed(seed), Running::start(&repo));
        let mut lines: Vec<_> = progress.by_ref().take(random.usize(1..100)).collect();
        std::thread::sleep(Duration::from_micros(random.u64(..2000)));
        child.kill().unwrap();
        child.wait().unwrap();
        lines.extend(progress);
        _ = fs::rename(repo.path().join("terraform.tfstate.next"), repo.path().join("terraform.tfstate"));
        let stored = repo.objects(".");
        for line in lines.iter().flatten() {
            let created = line.strip_prefix(".: terraform_data.").and_then(|rest| rest.strip_suffix(": created"));
            assert!(created.is_none_or(|name| stored.iter().any(|it| it == name)), "seed {seed}: {line}");
        }
        assert_eq!(repo.apply("").done().len(), 60 - stored.len());
    }
}
