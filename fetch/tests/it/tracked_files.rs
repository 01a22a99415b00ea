//! Files that a pull request could add must not make git run a program. Each program here leaves a marker.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use tfwave_fetch::WorkTree;

use crate::git::{commit, git, machine_with_origin};
use crate::machine::{Machine, assert_says};

/// Writes a script at `path`, and gives its absolute path.
fn program(machine: &Machine, path: &str) -> String {
    machine.write(path, format!("#!/bin/sh\ntouch {}\nexit 1\n", machine.path("marker").display()));
    fs::set_permissions(machine.path(path), Permissions::from_mode(0o755)).unwrap();
    machine.path(path).display().to_string()
}

/// The changes since `HEAD` in the work tree around `folder`.
fn changes(machine: &Machine, folder: &str) -> Vec<String> {
    let top = WorkTree::top_of(&machine.path(folder)).unwrap();
    let changed = WorkTree::open(&machine.environment, top.clone()).unwrap().changed_since("HEAD").unwrap();
    assert!(!machine.path("marker").exists());
    changed.iter().map(|path| path.strip_prefix(&top).unwrap().display().to_string()).collect()
}

/// Makes git read the file again to see whether it has changed.
fn touch(machine: &Machine, path: &str) {
    File::open(machine.path(path)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

#[test]
fn a_tracked_folder_is_not_taken_for_the_repository() {
    let machine = machine_with_origin();
    commit(&machine, "first");
    git(&machine, "clone -q --bare . live");
    let monitor = program(&machine, "origin/monitor");
    machine.write("origin/live/config", format!("[core]\nbare = false\nworktree = .\nfsmonitor = {monitor}"));
    commit(&machine, "second");
    machine.write("origin/live/new.tf", "");
    assert_eq!(changes(&machine, "origin/live"), ["live/new.tf"]);
}

#[test]
fn settings_that_lead_to_tracked_programs_run_none() {
    let machine = machine_with_origin();
    let hook = program(&machine, "origin/hooks/post-index-change");
    machine.write("origin/.gitattributes", "*.tf filter=a=b diff=shown");
    let settings = format!(
        "[core]\nhooksPath = hooks\nfsmonitor = {hook}\n[filter \"a=b\"]\nclean = {hook}\nrequired = true\n\
         [diff \"shown\"]\ntextconv = {hook}\ncommand = {hook}"
    );
    machine.write("origin/.gitconfig", settings);
    machine.write("origin/same.tf", "same");
    commit(&machine, "first");
    git(&machine, "config include.path ../.gitconfig");
    touch(&machine, "origin/same.tf");
    machine.write("origin/main.tf", "other");
    assert_eq!(changes(&machine, "origin"), ["main.tf"]);
}

#[test]
fn an_edit_in_a_submodule_is_found_without_its_filters() {
    let machine = machine_with_origin();
    machine.write("origin/.gitattributes", "*.tf filter=inner");
    commit(&machine, "first");
    git(&machine, "-c protocol.file.allow=always submodule -q add ../origin inner");
    commit(&machine, "second");
    git(&machine, &format!("-C inner config filter.inner.clean {}", program(&machine, "filter")));
    touch(&machine, "origin/inner/main.tf");
    assert_eq!(changes(&machine, "origin"), [""; 0]);
    machine.write("origin/inner/main.tf", "other");
    assert_eq!(changes(&machine, "origin"), ["inner"]);
}

#[test]
fn the_settings_of_a_bare_source_are_not_read() {
    let machine = machine_with_origin();
    commit(&machine, "first");
    git(&machine, "clone -q --bare . vendored.git");
    // The symbolic ref is one that only git reads, and git would stop at the broken line.
    git(&machine, "-C vendored.git symbolic-ref refs/heads/alias refs/heads/main");
    machine.write("origin/vendored.git/config", "[broken");
    let top = machine.path("origin").display().to_string();
    for place in ["vendored.git", "vendored", "vendor%65d.git"] {
        assert_eq!(machine.module(&format!("git::file://{top}/{place}?ref=alias"), None), "first", "{place}");
    }
    machine.write("origin/pointer", "gitdir: vendored.git");
    assert_says(&machine.module(&format!("git::file://{top}/pointer"), None), "There is no git repository");
}

#[test]
fn a_fetched_commit_chooses_neither_a_filter_nor_a_repository_on_this_machine() {
    let mut machine = machine_with_origin();
    let source = format!("git::{}", machine.path("origin").display());
    commit(&machine, "first");
    git(&machine, "-c protocol.file.allow=always submodule -q add ../origin inner");
    commit(&machine, "second");
    machine.offline = true;
    assert_says(&machine.module(&source, None), "'file' not allowed");
    git(&machine, "config --global protocol.file.allow always");
    assert_eq!(machine.module(&source, None), "second");

    machine.write("origin/.gitattributes", "*.tf filter=mine");
    commit(&machine, "third");
    git(&machine, &format!("config --global filter.mine.smudge {}", program(&machine, "filter")));
    assert_says(&machine.module(&source, None), "filter mine failed");
    assert!(!machine.path("marker").exists());
}
