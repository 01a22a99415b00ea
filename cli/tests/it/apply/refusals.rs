//! What is refused before anything changes.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::fixture::{Repo, Run};

const ROOT: &str = r#"
#- main.tf
module "m" { source = "./modules/m" }
resource "terraform_data" "it" { input = file("name") }
#- modules/m/main.tf
resource "terraform_data" "inner" {}
#- name
first
"#;

#[test]
fn a_root_that_has_moved_on_is_left_alone() {
    let configuration = "Configuration changed since the plan";
    for (path, from, to, error) in [
        ("main.tf", "\"it\"", "\"other\"", configuration),
        ("modules/m/main.tf", "inner", "other", configuration),
        ("name", "second", "third", configuration),
        ("terraform.tfstate", "\"serial\": ", "\"serial\": 1", "State changed since the plan"),
        ("terraform.tfstate", "\"lineage\": \"", "\"lineage\": \"x", "State changed since the plan"),
        ("terraform.tfstate", "first", "edited", "State changed since the plan"),
    ] {
        let repo = Repo::new(ROOT);
        repo.apply("");
        repo.edit("name", "first", "second");
        repo.save_plan("");
        repo.edit(path, from, to);
        let before = repo.read("terraform.tfstate");
        let run = repo.apply_saved("");
        assert_eq!(
            (run.status, run.errors(), repo.read("terraform.tfstate")),
            (1, vec![error.into()], before),
            "{path}"
        );
    }
}

#[test]
fn a_plan_is_applied_once() {
    let repo = Repo::new(ROOT);
    repo.apply("");
    assert_eq!(repo.apply_saved("").errors(), ["State changed since the plan"]);
}

#[test]
fn damage_to_any_file_of_a_plan_stops_every_root() {
    let repo = Repo::new("#- a/main.tf b/main.tf\nresource \"terraform_data\" \"it\" { input = \"planned\" }");
    repo.save_plan("");
    let listed = |folder| fs::read_dir(repo.path().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = listed(".plan/summaries").chain(listed(".plan/private")).collect();
    files.retain(|file| file.file_name().unwrap().as_encoded_bytes().starts_with(b"b-"));
    // Only --resume reads it.
    files.retain(|file| file.extension().unwrap() != "footprint");
    assert_eq!(files.len(), 3);
    for file in files {
        let whole = fs::read_to_string(&file).unwrap();
        for damaged in [Some(whole[..whole.len() / 2].to_owned()), Some(whole.replace("planned", "plunged")), None] {
            damaged.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
            let run = repo.apply_saved("");
            assert!(run.status == 1 && run.stdout.is_empty() && repo.objects("a").is_empty(), "{file:?}: {run:?}");
        }
        fs::write(&file, whole).unwrap();
    }
    assert_eq!(repo.apply_saved("").statuses(), ["a: applied", "b: applied"]);
}

#[test]
fn only_a_whole_plan_is_applied() {
    let repo = Repo::new("#- a/main.tf b/main.tf\nresource \"terraform_data\" \"it\" {}");
    for (command, error) in [("drift --out .plan", "Not a plan"), ("plan --out .plan --shard 0/2", "is incomplete")] {
        repo.run(command);
        assert!(repo.apply_saved("").stderr.contains(error));
    }
    (0..2).for_each(|shard| drop(repo.run(&format!("plan --out .shards/{shard} --shard {shard}/2"))));
    assert_eq!(repo.run("apply .shards --auto-approve --json").statuses(), ["a: applied", "b: applied"]);
}

#[test]
fn only_yes_approves() {
    let repo = Repo::new(ROOT);
    repo.save_plan("");
    for (answer, objects) in [("", 0), ("y\n", 0), ("yes\r\n", 2)] {
        let mut command = repo.command("apply .plan");
        let mut tfwave = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        tfwave.stdin.take().unwrap().write_all(answer.as_bytes()).unwrap();
        let is_success = tfwave.wait_with_output().unwrap().status.success();
        assert_eq!((is_success, repo.objects(".").len()), (objects > 0, objects));
    }
}

#[test]
fn another_provisioner_is_refused() {
    let repo = Repo::new(ROOT);
    repo.edit("modules/m/main.tf", "{}", "{\n provisioner \"remote-exec\" { inline = [\"true\"] }\n}");
    repo.save_plan("");
    assert_eq!((repo.apply_saved("").errors(), repo.objects(".")), (vec!["Unsupported provisioner".into()], vec![]));
}

#[test]
fn a_state_at_another_address_is_refused() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let repo = Repo::new(ROOT);
    let address = server.local_addr().unwrap();
    repo.write("backend.tf", "terraform {\n backend \"http\" {}\n}");
    std::thread::spawn(move || {
        let (mut stream, _) = server.accept().unwrap();
        std::io::BufRead::lines(std::io::BufReader::new(&stream)).find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
    });
    let run =
        |arguments, name| Run::of(repo.command(arguments).env("TF_HTTP_ADDRESS", format!("http://{address}/{name}")));
    assert_eq!(run("plan --out .plan", "dev").status, 0);
    assert_eq!(run("apply .plan --auto-approve --json", "prod").errors(), ["Backend changed since the plan"]);
}

/// The sample is never made again: a change that fails this needs a new format version.
#[test]
fn a_plan_in_format_1_is_still_applied() {
    let repo = Repo::new("");
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/plan-v1/.");
    assert!(Command::new("cp").arg("-R").arg(sample).arg(repo.path()).status().unwrap().success());
    let run = repo.run("apply plan --auto-approve --json --parallelism 1");
    assert_eq!(run.statuses(), ["app: deferred", "network: applied"], "{run:?}");
    assert_eq!(repo.objects("network"), ["renamed", "zone[\"a\"]", "zone[\"c\"]"]);
    assert_eq!(repo.objects("app"), ["network", "seed"]);
}
