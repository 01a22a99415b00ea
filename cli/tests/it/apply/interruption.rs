//! Applies that are held up, stopped or killed.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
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

const APPLY: &str = "apply .plan --auto-approve --json";

/// An apply under way.
struct Running(Child, std::io::Lines<BufReader<std::process::ChildStderr>>);

impl Running {
    fn start(repo: &Repo) -> Self {
        repo.save_plan("");
        Self::of(&mut repo.command(APPLY))
    }

    fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let progress = BufReader::new(child.stderr.take().unwrap()).lines();
        Self(child, progress)
    }

    #[track_caller]
    fn until(mut self, words: &str) -> Self {
        assert!(self.1.any(|line| line.unwrap().contains(words)));
        self
    }

    fn signal(self, name: &str) -> Self {
        let id = self.0.id().to_string();
        assert!(Command::new("sh").args(["-c", "kill -s $0 $1", name, &id]).status().unwrap().success());
        self
    }

    fn release(self, repo: &Repo) -> Run {
        fs::remove_file(repo.path().join("hold")).unwrap();
        self.finish()
    }

    fn finish(self) -> Run {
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
fn an_interrupt_stops_what_has_started_stores_it_and_unlocks() {
    for signal in ["INT", "TERM", "HUP"] {
        let repo = Repo::new(HELD);
        let run = Running::start(&repo).until(": ready").signal(signal).finish();
        assert_eq!((run.status, run.errors()), (1, vec!["Interrupted".into(), "Provisioner failed".into()]));
        assert_eq!(repo.objects("."), ["first", "held tainted"]);
        assert!(!repo.path().join(".terraform.tfstate.lock.info").exists());
        fs::remove_file(repo.path().join("hold")).unwrap();
        assert_eq!(repo.apply("").done(), ["delete held", "create held", "create last"]);
    }
}

#[test]
fn a_command_that_ignores_the_request_is_killed_and_its_object_stays_tainted() {
    let repo = Repo::new(HELD);
    repo.edit("main.tf", r#"{ command = "echo"#, "{\non_failure = continue\ncommand = \"trap '' TERM; echo");
    repo.edit("main.tf", r#"done" }"#, "done\"\n}");
    assert_eq!(Running::start(&repo).until(": ready").signal("TERM").finish().status, 1);
    assert_eq!(repo.objects("."), ["first", "held tainted"]);
}

#[test]
fn a_hangup_is_ignored_under_nohup() {
    let repo = Repo::new(HELD);
    repo.save_plan("");
    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_tfwave")).args(APPLY.split(' ')).current_dir(repo.path());
    let running = Running::of(nohup.env_clear().envs(repo.command("").get_envs().flat_map(|it| Some((it.0, it.1?)))));
    assert_eq!(running.until(": ready").signal("HUP").release(&repo).statuses(), [".: applied"]);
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
fn after_an_interrupt_a_state_is_kept_in_a_file_while_its_store_hangs() {
    let store = TcpListener::bind("127.0.0.1:0").unwrap();
    let repo = Repo::new(&format!(
        r#"
#- main.tf
resource "terraform_data" "it" {{}}
terraform {{
  backend "s3" {{
    bucket         = "bucket"
    key            = "key"
    region         = "eu-west-1"
    access_key     = "testing"
    secret_key     = "testing"
    use_path_style = true
    endpoints      = {{ s3 = "http://{}" }}
  }}
}}"#,
        store.local_addr().unwrap()
    ));
    let (stall, stalled) = mpsc::channel();
    std::thread::spawn(move || {
        for mut request in store.incoming().flatten() {
            let lines = BufReader::new(&request).lines().map_while(Result::ok);
            if lines.take_while(|line| !line.is_empty()).filter(|line| line.starts_with("PUT ")).count() > 0 {
                _ = stall.send(request);
            } else {
                let absent = "HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n<Error><Code>NoSuchKey</Code></Error>";
                _ = request.write_all(absent.as_bytes());
            }
        }
    });
    let running = Running::start(&repo);
    let mut write = stalled.recv().unwrap();
    let running = running.signal("INT").until("not stored yet");
    assert!(repo.read("errored.tfstate").contains("terraform_data"));
    write.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").unwrap();
    assert_eq!(running.finish().done(), ["create it"]);
    assert!(!repo.path().join("errored.tfstate").exists());
}

#[test]
fn a_kill_loses_nothing_that_was_reported() {
    for seed in 0..5 {
        let repo = Repo::new("#- main.tf\nresource \"terraform_data\" \"it\" { count = 60 }");
        let mut random = fastrand::Rng::with_seed(seed);
        let Running(mut child, mut progress) = Running::start(&repo);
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
