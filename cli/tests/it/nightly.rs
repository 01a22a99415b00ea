//! `deploy/sweep-shard`, which each pod of the Kubernetes job runs. It needs util-linux's `flock`.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::fixture::{Repo, Run};

#[test]
fn shards_agree_on_a_commit_and_leave_a_report_with_no_plans() {
    let source = Repo::new("#- a/main.tf b/main.tf c/main.tf\nresource \"terraform_data\" \"r\" {}").commit();
    let volume = Repo::new("");
    let run_shard = |night: &str, shard: &str| {
        let programs = Path::new(env!("CARGO_BIN_EXE_tfwave")).parent().unwrap().display();
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/sweep-shard"));
        script.env_clear().env("PATH", format!("{programs}:{}", env::var("PATH").unwrap()));
        script.env("HOME", volume.path()).env("TMPDIR", volume.path());
        let run = Run::of(script.arg(volume.path()).args([night, shard]).arg(source.path()));
        assert_eq!(run.status, 0, "{run:?}");
        fs::read_to_string(volume.path().join(night).join("report.html")).unwrap()
    };
    assert!(run_shard("night-1", "0/2").contains("(incomplete)"));
    source.write("d/main.tf", "");
    ["add -A", "commit -q -m later"].into_iter().for_each(|step| source.git(step));
    assert!(!run_shard("night-1", "1/2").contains("(incomplete)"));
    assert_eq!(volume.run("show night-1 --json").statuses(), ["a: changes", "b: changes", "c: changes"]);
    assert!(!volume.path().join("night-1/shard-0/private").exists());

    run_shard("night-2", "0/1");
    assert_eq!(volume.run("show night-2 --json").lines().len(), 4);
    let manifest = fs::read_to_string(volume.path().join("night-2/shard-0/sweep.json")).unwrap();
    assert!(manifest.contains(r#""baseline":"2"#), "{manifest}");
}
