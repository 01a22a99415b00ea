//! `--out`, `--resume`, `--shard` and `tfwave show`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use expect_test::expect;

use crate::fixture::{Repo, Run};
use crate::sweep::{monorepo, without_timestamps};

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[track_caller]
fn assert_refused(run: Run, words: &str) {
    let message = run.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(run.status == 1 && message.contains(words), "{run:?}");
}

#[test]
fn three_shards_merged_equal_the_whole_sweep() {
    let repo = monorepo(20);
    for command in ["plan", "drift"] {
        let shard = |index| repo.run(&format!("{command} --json --shard {index}/3 --out {command}/{index}"));
        assert_eq!([0, 1, 2].map(|index| shard(index).lines().len()), [7, 7, 6]);
        for format in ["json", "text", "markdown"] {
            let whole = repo.run(&format!("{command} --format {format}"));
            let merged = repo.run(&format!("show {command}/2 {command}/0 {command}/1 --format {format}"));
            assert_eq!((without_timestamps(&merged), merged.status), (without_timestamps(&whole), whole.status));
        }
    }
}

#[test]
fn a_sweep_that_lacks_a_shard_is_never_whole() {
    let repo = monorepo(2);
    for index in 0..3 {
        assert_eq!(repo.run(&format!("drift --shard {index}/3 --out all/{index}")).status, 0);
    }
    assert_eq!(repo.run("show all").status, 0);
    for format in ["text", "markdown", "html"] {
        assert!(repo.run(&format!("show all/0 all/1 --format {format}")).stdout.contains("(incomplete)"));
    }
    assert_refused(repo.run("show all/0 all/1 --json"), "It lacks 1 shard: 2/3.");
    assert_refused(repo.run("show all/0 all/2"), "1 of 2 roots: live/r001.");
}

#[test]
fn only_the_shards_of_one_sweep_are_merged() {
    let repo = monorepo(4);
    repo.run("drift --shard 0/2 --out first");
    for (arguments, why) in [
        ("plan --shard 1/2", "different commands"),
        ("drift --shard 1/3", "different numbers of shards"),
        ("drift --shard 1/2 live/r000 live/r001", "different lists of roots"),
        ("drift --shard 0/2", "the same shard"),
        ("drift --shard 1/2 --target module.app", "different flags"),
    ] {
        repo.run(&format!("{arguments} --out second"));
        assert_refused(repo.run("show first second"), why);
    }
    for shard in ["3/3", "1", "0/0", "a/b"] {
        assert_refused(repo.run(&format!("roots --shard {shard}")), "I from 0");
    }
}

#[test]
fn a_variable_that_only_another_shard_declares_is_no_error() {
    let repo = Repo::new("#- a/main.tf\nvariable \"v\" {}\n#- b/main.tf\nlocals {}");
    assert_eq!(repo.run("plan --json -var v=1 --shard 1/2").statuses(), ["b: clean"]);
}

/// Gives the last root a state store that answers only when it is told to.
fn stall_last_root(repo: &Repo, root: &str) -> TcpListener {
    let store = TcpListener::bind("127.0.0.1:0").unwrap();
    let backend = format!("backend \"http\" {{ address = \"http://{}\" }}", store.local_addr().unwrap());
    repo.write(&format!("{root}/backend.tf"), format!("terraform {{\n{backend}\n}}\n"));
    store
}

#[test]
fn a_sweep_that_is_killed_and_resumed_equals_a_whole_one() {
    let repo = monorepo(40);
    let store = stall_last_root(&repo, "live/r039");
    let mut first = repo.command("drift --jobs 1 --out night").stdout(Stdio::null()).spawn().unwrap();
    let stalled = store.accept().unwrap();
    assert_refused(repo.run("drift --out night --resume"), "another tfwave is saving");
    first.kill().unwrap();
    first.wait().unwrap();
    drop(stalled);

    let partial = repo.run("show night --json");
    assert_eq!(partial.lines().len(), 32);
    assert_refused(partial, "did not finish; --resume goes on with it");
    std::thread::spawn(move || {
        for mut request in store.incoming().flatten() {
            BufReader::new(&request).lines().map_while(Result::ok).find(String::is_empty);
            _ = request.write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
        }
    });
    let whole = without_timestamps(&repo.run("drift --json"));
    repo.write("live/r001/terraform.tfstate", "a root that is done is not run again");
    assert_eq!(without_timestamps(&repo.run("drift --json --out night --resume")), whole);
    let shown = repo.run("show night --json");
    assert_eq!((without_timestamps(&shown), shown.stderr), (whole, String::new()));
}

#[test]
fn resuming_repeats_failed_and_damaged_roots_and_needs_the_same_flags() {
    let repo = Repo::new("#- a/main.tf b/main.tf c/main.tf d/main.tf\nvariable \"v\" { default = 1 }\n#- a/bad.tf\n{");
    repo.run("plan --out night --resume");
    fs::write(&files(&repo.path().join("night/summaries"))[1], "{\"parts\":").unwrap();
    let is_of_c = |file: &PathBuf| file.file_name().unwrap().as_encoded_bytes().starts_with(b"c-");
    fs::write(files(&repo.path().join("night/private")).into_iter().find(is_of_c).unwrap(), "{").unwrap();
    assert_refused(repo.run("show night"), "damaged for 2 of 4 roots: b, c.");

    repo.write("a/bad.tf", "");
    // A root that runs again finds an output to remove.
    let state = r#"{"version": 4, "serial": 1, "lineage": "l", "outputs": {"o": {"value": 1, "type": "number"}}}"#;
    ["a", "b", "c", "d"].iter().for_each(|root| repo.write(&format!("{root}/terraform.tfstate"), state));
    for (arguments, why) in
        [("plan -var v=2", "other flags"), ("plan a b", "other roots"), ("drift", "another command")]
    {
        assert_refused(repo.run(&format!("{arguments} --out night --resume")), why);
    }
    let resumed = repo.run("plan --json --out night --resume");
    assert_eq!(resumed.statuses(), ["a: changes", "b: changes", "c: changes", "d: clean"]);
}

#[test]
fn a_state_store_that_never_answers_fails_only_its_own_root() {
    let repo = monorepo(3);
    let _store = stall_last_root(&repo, "live/r002");
    let run = repo.run("drift --json --root-timeout 1");
    assert_eq!(run.statuses(), ["live/r000: clean", "live/r001: changes", "live/r002: error"]);
    assert!(run.lines()[2]["diagnostics"][0]["detail"].as_str().unwrap().contains("--root-timeout"), "{run:?}");
}

#[test]
fn only_the_owner_can_read_a_sweep_and_only_its_private_folder_holds_secrets() {
    let repo = Repo::new(
        "#- main.tf\nvariable \"s\" { sensitive = true }\nresource \"terraform_data\" \"a\" { input = var.s }",
    );
    repo.run("plan -var s=hunter2 --out night");
    let night = repo.path().join("night");
    let all =
        [vec![night.clone()], files(&night), files(&night.join("summaries")), files(&night.join("private"))].concat();
    assert!(all.iter().all(|path| path.metadata().unwrap().permissions().mode() & 0o077 == 0));
    let secret: Vec<_> =
        all.iter().filter(|path| fs::read_to_string(path).is_ok_and(|text| text.contains("hunter2"))).collect();
    assert!(!secret.is_empty() && secret.iter().all(|path| path.starts_with(night.join("private"))), "{secret:?}");

    let text = repo.run("show night").stdout;
    fs::remove_dir_all(night.join("private")).unwrap();
    assert_eq!(repo.run("show night").stdout, text);
    repo.run("show night --json").check(expect![[r#"
        {"format_version":"1.0","root":".","workspace":"default","status":"changes","diagnostics":[],"deferred":[],"owners":[],"state":{"location":"terraform.tfstate","exists":false}}
        [stderr]
        error: No plans
          The sweep's `private` folder is gone, and its plans with it. Use a whole copy.
        [exit 1]
    "#]]);
}

#[test]
fn out_replaces_a_sweep_and_nothing_else() {
    let repo = monorepo(3);
    repo.run("plan --out night");
    assert_refused(repo.run("drift --baseline night"), "that `tfwave drift --out` saved");
    repo.run("drift --out night live/r001");
    assert_eq!(repo.run("show night --json").statuses(), ["live/r001: changes"]);
    assert_eq!(files(&repo.path().join("night/summaries")).len(), 1);
    assert_refused(repo.run("drift --baseline night --out ./night"), "would overwrite it");
    assert_refused(repo.run("plan --out live"), "neither empty nor a saved sweep");
    assert_refused(repo.run("show live"), "Not a saved sweep");
    repo.write("night/sweep.json", r#"{"format_version": 2}"#);
    assert_refused(repo.run("show night"), "is in format 2");
}

#[test]
fn show_gives_status_2_only_on_request_and_never_for_unapplied_changes_in_a_drift_sweep() {
    let repo = monorepo(2);
    let statuses =
        ["plan --out p", "drift --out d", "show p", "show p --detailed-exitcode", "show d --detailed-exitcode"];
    assert_eq!(statuses.map(|arguments| repo.run(arguments).status), [0, 0, 0, 2, 0]);
}

#[test]
fn resuming_runs_again_the_roots_that_were_edited() {
    let repo = Repo::new(
        r#"
#- code/main.tf file/main.tf untouched/main.tf variable/main.tf
variable "text" { default = "old" }
output "it" { value = "old ${var.text} ${trimspace(file("text"))}" }
#- code/text file/text untouched/text variable/text
old
"#,
    );
    assert_eq!(repo.run("plan --out .saved").status, 0);
    repo.write("code/main.tf", r#"output "it" { value = "new" }"#);
    repo.write("file/text", "new");
    repo.write("variable/terraform.tfvars", r#"text = "new""#);
    // This would fail the root, if it ran.
    repo.write("untouched/terraform.tfstate", "damaged");
    let lines = repo.run("plan --out .saved --resume --json").lines();
    let values: Vec<_> = lines.iter().map(|line| &line["plan"]["output_changes"]["it"]["after"]).collect();
    assert_eq!(values, ["new", "old old new", "old old old", "old new old"]);
}
