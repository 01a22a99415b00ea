//! Providers that die or hang, and tfwave killed. A provider that reads a named pipe stays in that call.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::fixture::{Repo, Run};
use crate::plan;

fn repo() -> Repo {
    let repo = Repo::new(
        r#"
#- stuck/main.tf
data "local_file" "pipe" { filename = "pipe" }
resource "terraform_data" "it" { input = data.local_file.pipe.content }
#- well/main.tf
resource "local_file" "it" {
  filename = "it"
  content  = "it"
}
"#,
    );
    assert!(Command::new("mkfifo").arg(repo.path().join("stuck/pipe")).status().unwrap().success());
    repo
}

fn start(repo: &Repo) -> Child {
    repo.command_with_providers("plan --json stuck well").stdout(Stdio::piped()).spawn().unwrap()
}

fn finish(tfwave: Child) -> Run {
    let output = tfwave.wait_with_output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::new(),
    }
}

fn until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let attempts = (0..6000).find_map(|_| {
        poll().or_else(|| {
            std::thread::sleep(Duration::from_millis(20));
            None
        })
    });
    attempts.expect("it did not happen in two minutes")
}

/// Waits until one of tfwave's own children reads the pipe, and gives the pipe's other end and the child's id.
fn reader(repo: &Repo, tfwave: &Child) -> (File, String) {
    let pipe = repo.path().join("stuck/pipe").canonicalize().unwrap();
    let writer = File::options().read(true).write(true).open(&pipe).unwrap();
    let listed = |folder: String| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let reads = |id: &str| listed(format!("/proc/{id}/fd")).any(|file| fs::read_link(file).is_ok_and(|to| to == pipe));
    let id = until(|| {
        let output = Command::new("pgrep").args(["-P", &tfwave.id().to_string()]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().find(|id| reads(id)).map(str::to_owned)
    });
    (writer, id)
}

fn await_end(id: &str) {
    until(|| fs::read_link(PathBuf::from(format!("/proc/{id}/exe"))).err());
}

/// Has the provider print a Go traceback and end. The pipe is returned so that the next one blocks on it too.
fn crash_reader(repo: &Repo, tfwave: &Child) -> File {
    let (pipe, id) = reader(repo, tfwave);
    assert!(Command::new("sh").args(["-c", "kill -s QUIT $0", &id]).status().unwrap().success());
    await_end(&id);
    pipe
}

#[test]
fn a_call_is_repeated_after_one_crash() {
    let repo = repo();
    let tfwave = start(&repo);
    let first = crash_reader(&repo, &tfwave);
    reader(&repo, &tfwave).0.write_all(b"second time").unwrap();
    drop(first);
    let run = finish(tfwave);
    assert_eq!(run.statuses(), ["stuck: changes", "well: changes"]);
    assert!(run.stdout.contains("second time"));
}

#[test]
fn a_second_crash_fails_that_root_alone_with_the_providers_last_words() {
    let repo = repo();
    let tfwave = start(&repo);
    let _pipes = [0, 1].map(|_| crash_reader(&repo, &tfwave));
    let run = finish(tfwave);
    assert_eq!(run.statuses(), ["stuck: error", "well: changes"]);
    assert!(run.stdout.contains("Provider crashed") && run.stdout.contains("SIGQUIT"), "{}", run.stdout);
}

#[test]
fn a_hang_fails_that_root_alone() {
    let run = plan(&repo(), "--provider-timeout 10 stuck well");
    assert_eq!(run.statuses(), ["stuck: error", "well: changes"]);
    assert!(run.stdout.contains("Provider did not answer"));
}

#[test]
fn no_provider_or_socket_outlives_a_killed_tfwave() {
    let repo = repo();
    let mut tfwave = start(&repo);
    let (_pipe, id) = reader(&repo, &tfwave);
    let environment = fs::read_to_string(format!("/proc/{id}/environ")).unwrap();
    let sockets = environment.split('\0').find_map(|entry| entry.strip_prefix("PLUGIN_UNIX_SOCKET_DIR=")).unwrap();
    assert!(fs::exists(sockets).unwrap());
    tfwave.kill().unwrap();
    tfwave.wait().unwrap();
    await_end(&id);
    assert!(!fs::exists(sockets).unwrap());
}

#[test]
fn a_crash_during_a_change_keeps_what_was_done_and_repeats_nothing() {
    let repo = repo();
    let changes = r#"
resource "terraform_data" "before" {}
resource "local_file" "copy" {
  source   = "pipe"
  filename = terraform_data.before.id
}"#;
    repo.write("stuck/main.tf", changes);
    assert_eq!(plan(&repo, "--out .plan stuck well").status, 0);
    let mut apply = repo.command_with_providers("apply .plan --auto-approve --json");
    let tfwave = apply.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _pipe = crash_reader(&repo, &tfwave);
    let run = finish(tfwave);
    assert_eq!(run.statuses(), ["stuck: error", "well: applied"]);
    assert!(run.stdout.contains("was not tried again"), "{}", run.stdout);
    assert!(fs::read_to_string(repo.path().join("stuck/terraform.tfstate")).unwrap().contains("before"));
}
