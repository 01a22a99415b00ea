//! The cache, when it is shared, damaged or cannot be written.

use std::fs;
use std::path::{Path, PathBuf};

use crate::fixture::{Repo, Run};

/// A root that calls a module in a git repository, and one that needs no cache. Also that git repository.
fn repos() -> [Repo; 2] {
    let resource = |name| format!("#- {name}.tf\nresource \"terraform_data\" \"{name}\" {{}}\n");
    let origin = Repo::new(&(resource("a") + &resource("b"))).commit();
    let call = format!("module \"m\" {{ source = \"git::file://{}?ref=main\" }}", origin.path().display());
    [Repo::new(&format!("#- fetches/main.tf\n{call}\n#- plain/main.tf\nlocals {{}}")), origin]
}

fn plan(repo: &Repo, cache: &Path) -> Run {
    Run::of(repo.command("plan --json").env("TFWAVE_CACHE_DIR", cache))
}

#[track_caller]
fn check_planned(run: &Run) {
    assert_eq!(run.statuses(), ["fetches: changes", "plain: clean"], "{run:?}");
    assert_eq!(run.lines()[0]["plan"]["resource_changes"].as_array().unwrap().len(), 2);
}

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(&path).map(|entries| entries.flat_map(|entry| files_under(entry.unwrap().path())));
    entries.map_or(vec![path], Iterator::collect)
}

#[test]
fn runs_that_start_together_share_an_empty_cache() {
    let [repo, _origin] = repos();
    let cache = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| check_planned(&plan(&repo, cache.path())))));
}

#[test]
fn a_file_that_is_lost_emptied_or_overwritten_is_fetched_again() {
    let [repo, _origin] = repos();
    let cache = tempfile::tempdir().unwrap();
    check_planned(&plan(&repo, cache.path()));
    let files = files_under(cache.path().to_owned());
    assert!(files.iter().any(|file| file.ends_with("a.tf")));
    for file in files {
        for content in [Some(""), Some("\0 junk"), None] {
            content.map_or_else(|| fs::remove_file(&file), |content| fs::write(&file, content)).unwrap();
            check_planned(&plan(&repo, cache.path()));
        }
    }
}

/// Permissions would not stop a test that runs as root, so the cache is put below a file.
#[test]
fn a_cache_that_cannot_be_written_fails_only_the_roots_that_need_it() {
    let [repo, _origin] = repos();
    let run = plan(&repo, &repo.path().join("plain/main.tf/cache"));
    assert_eq!((run.status, run.statuses()), (1, vec!["fetches: error".into(), "plain: clean".into()]));
    assert!(run.stdout.contains("write to the cache at"), "{run:?}");
}
