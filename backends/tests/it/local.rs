use std::fs;

use serde_json::json;
use tfwave_backends::ErrorKind;

use crate::support::{Root, state_named};

#[test]
fn path_serves_the_default_workspace_and_workspace_dir_the_others() {
    let root = Root::new();
    for path in
        ["terraform.tfstate", "terraform.tfstate.d/prod/terraform.tfstate", "a.json", "envs/prod/terraform.tfstate"]
    {
        root.write(path, state_named(path));
    }
    let moved = json!({"path": "a.json", "workspace_dir": "envs"});
    assert_eq!(root.name("local", &json!({"path": null}), "default"), "terraform.tfstate");
    assert_eq!(root.name("local", &json!({}), "prod"), "terraform.tfstate.d/prod/terraform.tfstate");
    assert_eq!(root.name("local", &moved, ""), "a.json");
    assert_eq!(root.name("local", &moved, "prod"), "envs/prod/terraform.tfstate");
}

#[test]
fn a_missing_or_empty_file_is_no_state_and_nothing_is_written() {
    let root = Root::new();
    assert_eq!(root.name("local", &json!({}), "prod"), "none");
    assert_eq!(fs::read_dir(root.folder.path()).unwrap().count(), 0);
    root.write("terraform.tfstate", "");
    assert_eq!(root.name("local", &json!({}), "default"), "none");
    assert_eq!(root.remote_name("local", &json!({}), "default"), Ok(None));
}

#[test]
fn every_reader_sees_the_state_as_it_was_first_read() {
    let root = Root::new();
    root.write("a/terraform.tfstate", state_named("first"));
    let direct = json!({"path": "a/terraform.tfstate"});
    let roundabout = json!({"path": "a/../a/terraform.tfstate"});
    assert_eq!(root.remote_name("local", &roundabout, "default").unwrap().unwrap(), "first");
    root.write("a/terraform.tfstate", state_named("second"));
    assert_eq!(root.name("local", &direct, "default"), "first");
    assert_eq!(root.remote_name("local", &direct, "default").unwrap().unwrap(), "first");
}

#[test]
fn bad_settings_are_refused_by_name() {
    let root = Root::new();
    root.write("folder/file", "");
    root.check_error("consul", &json!({}), "default", ErrorKind::UnsupportedBackend, "\"consul\"");
    root.check_error("local", &json!({"pth": "x"}), "default", ErrorKind::Configuration, "no argument \"pth\"");
    root.check_error("local", &json!({"path": ""}), "default", ErrorKind::Configuration, "`path`");
    root.check_error("local", &json!({"path": ["hunter2"]}), "default", ErrorKind::Configuration, "must be a string");
    root.check_error("local", &json!({"path": "folder"}), "default", ErrorKind::Unreadable, "not a regular file");
}

#[test]
fn a_lock_keeps_out_another_and_leaves_nothing_behind() {
    let root = Root::new();
    root.with_lock("local", &json!({}), |_| ()).unwrap();
    assert_eq!(root.folder.path().read_dir().unwrap().count(), 0);
    root.check_locking("local", &json!({"path": "new/folder/state"}));
}

#[test]
fn a_backup_that_cannot_be_written_spares_the_state_and_the_last_backup() {
    let root = Root::new();
    root.write("state", state_named("old")).write("state.backup", "older").write(".state.partial/in-the-way", "");
    let config = json!({"path": "state"});
    root.with_lock("local", &config, |locked| locked.write(b"{}").unwrap_err()).unwrap();
    assert_eq!(root.name("local", &config, "default"), "old");
    assert_eq!(fs::read(root.folder.path().join("state.backup")).unwrap(), b"older");
}
