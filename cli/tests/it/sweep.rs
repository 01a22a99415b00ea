//! Many roots in one run: their order, their isolation, and where the output goes.

use std::io::Read;
use std::process::Stdio;

use crate::fixture::{Repo, Run};

/// Roots that call one module, each with a different number of instances.
pub fn monorepo(roots: usize) -> Repo {
    let repo = Repo::new(
        r#"
#- modules/app/main.tf
variable "size" { type = number }
resource "terraform_data" "node" {
  count = var.size
  input = { index = count.index, name = "node-${count.index}" }
}
"#,
    );
    for root in 0..roots {
        let size = if root % 17 == 5 { "\"many\"".to_owned() } else { (root * 7 % 23).to_string() };
        let call = format!("module \"app\" {{\n  source = \"../../modules/app\"\n  size = {size}\n}}\n");
        repo.write(&format!("live/r{root:03}/main.tf"), call);
    }
    // A drift sweep needs some root to have a state.
    repo.write("live/r000/terraform.tfstate", r#"{"version": 4, "serial": 1, "lineage": "one", "resources": []}"#);
    repo
}

pub fn without_timestamps(run: &Run) -> String {
    let mut parts = run.stdout.split(r#""timestamp":""#);
    let first = parts.next().unwrap();
    parts.fold(first.to_owned(), |text, part| text + part.split_once('"').unwrap().1)
}

#[test]
fn the_output_does_not_depend_on_jobs() {
    let repo = monorepo(90);
    for command in ["plan --json", "plan", "expand --json", "expand"] {
        let [one, others @ ..] =
            [1, 2, 7].map(|jobs| without_timestamps(&repo.run(&format!("{command} --jobs {jobs}"))));
        assert!(others.iter().all(|other| *other == one), "{command}");
    }
    let roots = repo.run("plan --json --jobs 7").lines().into_iter().map(|line| line["root"].clone());
    assert!(roots.eq((0..90).map(|root| format!("live/r{root:03}"))));
}

#[test]
fn a_root_that_fails_at_any_stage_spares_the_others() {
    let repo = Repo::new(
        r#"
#- a/main.tf c/main.tf e/main.tf g/main.tf f-state/main.tf
resource "terraform_data" "a" {}
#- b-syntax/main.tf
resource "terraform_data" {{
#- d-value/main.tf
output "x" { value = [1][2] }
#- f-state/terraform.tfstate
{"version": 4, "resources": [
"#,
    );
    let run = repo.run("plan --json");
    assert_eq!(
        run.statuses(),
        ["a: changes", "b-syntax: error", "c: changes", "d-value: error", "e: changes", "f-state: error", "g: changes"]
    );
    for line in run.lines() {
        let failed = line["status"] == "error";
        assert_eq!((line["plan"].is_null(), line["diagnostics"][0]["severity"] == "error"), (failed, failed));
    }
    assert_eq!(repo.run("expand --json f-state").statuses(), ["f-state: complete"], "expand reads no state");
}

#[test]
fn timings_show_batches_that_span_roots() {
    let run = monorepo(20).run("plan --json --timings --jobs 1");
    let number_on = |name: &str| -> f64 {
        let line = run.stderr.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().next().unwrap().replace(',', "").parse().unwrap()
    };
    assert!(number_on("shared") > 0.0 && number_on("lanes") > number_on("batches"), "{}", run.stderr);
    assert_eq!(run.lines().len(), 20);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let repo = monorepo(90);
    for command in ["plan --json", "plan"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut child = repo.command(command).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = String::new();
        child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert_eq!((child.wait().unwrap().code(), stderr.as_str()), (Some(1), ""), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let repo = monorepo(3);
    for command in ["plan --json", "plan", "roots", "roots --json"] {
        let run = Run::of(repo.command(command).stdout(std::fs::File::create("/dev/full").unwrap()));
        assert!(run.status == 1 && run.stderr.contains("No space left on device"), "{command}: {run:?}");
    }
}
