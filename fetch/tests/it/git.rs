use std::fs;
use std::process::Command;

use crate::machine::{Machine, assert_says};

/// The user's git settings send this address to the folder `origin`.
const REMOTE: &str = "git::https://git.invalid/origin";

pub fn git(machine: &Machine, arguments: &str) -> String {
    let mut command = Command::new("git");
    command.env_clear().envs(&machine.environment.variables).current_dir(machine.path("origin"));
    let output = command.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn commit(machine: &Machine, text: &str) -> String {
    machine.write("origin/main.tf", text);
    git(machine, "add .");
    git(machine, "commit -qm change");
    git(machine, "rev-parse HEAD")
}

pub fn machine_with_origin() -> Machine {
    let machine = Machine::new();
    let home = machine.home.path().display();
    machine.write(
        ".gitconfig",
        format!("[user]\nname = a\nemail = a@example.com\n[url \"{home}/\"]\ninsteadOf = https://git.invalid/"),
    );
    machine.write("origin/.gitattributes", "main.tf export-ignore");
    git(&machine, "init -qb main");
    machine
}

#[test]
fn every_kind_of_ref_is_found() {
    let mut machine = machine_with_origin();
    let first = commit(&machine, "first");
    git(&machine, "tag -am note v1");
    git(&machine, "branch feature/x");
    commit(&machine, "second");
    // As when run from a git hook.
    machine.set("GIT_DIR", "/nowhere");
    for reference in ["v1", "refs/tags/v1", "feature/x", "origin/feature/x", &first, &first[..8]] {
        assert_eq!(machine.module(&format!("{REMOTE}?ref={reference}&depth=1"), None), "first", "{reference}");
    }
    assert_eq!(machine.module(REMOTE, None), "second");
    assert_says(&machine.module(&format!("{REMOTE}?ref=--upload-pack=false"), None), "has no tag or branch");
}

#[test]
fn only_a_commit_needs_no_look_up() {
    let mut machine = machine_with_origin();
    let first = commit(&machine, "first");
    git(&machine, "tag v1");
    let sources = ["v1", "main", &first].map(|reference| format!("{REMOTE}?ref={reference}"));
    let fetch = |machine: &Machine| sources.each_ref().map(|source| machine.module(source, None));
    assert_eq!(fetch(&machine), ["first"; 3]);
    commit(&machine, "second");
    git(&machine, "tag -f v1");
    assert_eq!(fetch(&machine), ["second", "second", "first"]);

    machine.set("PATH", "/nowhere");
    let [tag, branch, commit] = fetch(&machine);
    assert_says(&tag, "Cannot run git");
    assert_says(&branch, "Cannot run git");
    assert_eq!(commit, "first");
    machine.offline = true;
    assert_eq!(fetch(&machine), ["second", "second", "first"]);
    assert_says(&machine.module(&format!("{REMOTE}?ref=v2"), None), "--offline");
}

#[test]
fn a_bare_mirror_serves_git_and_registry_addresses_offline() {
    let mut machine = machine_with_origin();
    for tag in ["1.0.0", "v1.2.0", "v1", "v2.0.0", "v2.1.0-rc.1"] {
        commit(&machine, tag);
        git(&machine, &format!("tag -am note {tag}"));
    }
    git(&machine, "clone -q --bare . ../mirror.git");
    for address in ["github.com/acme/queue", "acme/queue/aws"] {
        machine.mirrors.insert(address, "mirror.git", machine.home.path()).unwrap();
    }
    machine.offline = true;
    for _cold_then_warm in 0..2 {
        assert_eq!(machine.module("git@github.com:Acme/queue.git?ref=1.0.0", None), "1.0.0");
        assert_eq!(machine.module("registry.terraform.io/acme/queue/aws", Some("~> 1.0")), "v1.2.0");
        assert_eq!(machine.module("acme/queue/aws", Some("1.0.0")), "1.0.0");
        assert_eq!(machine.module("acme/queue/aws", None), "v2.0.0");
        assert_says(&machine.module("acme/queue/aws", Some(">= 3")), "no tag that matches");
        machine.set("PATH", "/nowhere");
    }
}

#[test]
fn concurrent_runs_share_a_checkout() {
    let machine = machine_with_origin();
    commit(&machine, "first");
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| assert_eq!(machine.module(REMOTE, None), "first"))))
    });
}

#[test]
fn a_password_reaches_neither_messages_nor_the_cache() {
    let mut machine = machine_with_origin();
    commit(&machine, "first");
    machine.set("GIT_CONFIG_COUNT", 1);
    machine.set("GIT_CONFIG_KEY_0", format!("url.{}/.insteadOf", machine.home.path().display()));
    machine.set("GIT_CONFIG_VALUE_0", "https://me:hunter2@git.invalid/");
    assert_eq!(machine.module("git::https://me:hunter2@git.invalid/origin", None), "first");
    let failure = machine.module("git::https://me:hunter2@git.invalid/missing", None);
    assert!(failure.starts_with("git could not fetch") && !failure.contains("hunter2"), "{failure}");
    for entry in walkdir::WalkDir::new(machine.environment.cache_folder().unwrap()).into_iter().flatten() {
        let content = fs::read_to_string(entry.path()).unwrap_or_default();
        assert!(!format!("{}{content}", entry.path().display()).contains("hunter2"));
    }
}
