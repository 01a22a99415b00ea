use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tfwave_backends::{Locator, StateAddress};
use tfwave_core::arena::Arenas;
use tfwave_core::value::Value;
use tfwave_core::value::json::decode_implied;
use tfwave_fetch::Environment;

use crate::support::merged;

fn address_in(folder: &Path, env: &[(&str, &str)], backend: &str, config: Json, workspace: &str) -> StateAddress {
    let arenas = Arenas::default();
    let config = decode_implied(&arenas.lend(), &config.to_string()).unwrap();
    let env: Vec<_> = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Locator::new(Environment::default()).address(folder, &env, backend, config, Some(workspace))
}

fn address(env: &[(&str, &str)], backend: &str, config: Json) -> StateAddress {
    address_in(Path::new("/nowhere"), env, backend, config, "default")
}

/// Checks that each group names one state, and no two groups the same.
#[track_caller]
fn check_groups(groups: &[&[StateAddress]]) {
    for (at, group) in groups.iter().enumerate() {
        assert!(group.iter().all(StateAddress::is_known), "{group:?}");
        assert_eq!(group.iter().collect::<HashSet<_>>().len(), 1, "{group:?}");
        assert!(groups[..at].iter().all(|other| !other[0].may_be(&group[0])), "{group:?}");
    }
}

#[test]
fn a_bucket_belongs_to_its_partition_or_its_server() {
    let config = |extra| merged(json!({"bucket": "b", "key": "env:/prod/k", "region": "eu-west-1"}), extra);
    let s3 = |env, extra| address(env, "s3", config(extra));
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("config"), "[profile lab]\nendpoint_url = http://localhost:9000").unwrap();
    let in_profile = config(json!({"profile": "lab", "shared_config_files": ["config"]}));
    check_groups(&[
        &[
            s3(&[], json!({})),
            s3(&[], json!({"region": "us-east-1", "endpoint": "https://s3.dualstack.us-east-1.amazonaws.com"})),
            address_in(folder.path(), &[], "s3", config(json!({"key": "k"})), "prod"),
        ],
        &[s3(&[], json!({"region": "us-gov-west-1"}))],
        &[
            s3(&[], json!({"endpoints": {"s3": "http://LOCALHOST:9000/"}})),
            s3(&[("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:9000")], json!({})),
            address_in(folder.path(), &[], "s3", in_profile, "default"),
        ],
        &[s3(&[("AWS_ENDPOINT_URL", "http://localhost:9001")], json!({}))],
    ]);
}

#[test]
fn the_environment_completes_an_address() {
    let blob = json!({"storage_account_name": "a", "container_name": "c", "key": "k"});
    let cloud = [("TF_CLOUD_ORGANIZATION", "Acme"), ("TF_WORKSPACE", "app")];
    let remote = json!({"organization": "acme", "workspaces": [{"name": "app"}]});
    check_groups(&[
        &[
            address(&[("TF_HTTP_ADDRESS", "https://state.test:443/a?id=1")], "http", json!({})),
            address(&[], "http", json!({"address": "https://me:hunter2@state.test/a?id=1"})),
        ],
        &[address(&[], "http", json!({"address": "https://state.test/a?id=2"}))],
        &[address(&cloud, "cloud", json!({})), address(&[], "remote", remote)],
        &[address(&[cloud[0], cloud[1], ("TF_CLOUD_HOSTNAME", "tfe.test")], "cloud", json!({}))],
        &[address(&[], "azurerm", blob.clone())],
        &[address(&[("ARM_ENVIRONMENT", "china")], "azurerm", blob)],
        &[
            address(&[], "gcs", json!({"bucket": "b", "prefix": "p"})),
            address(&[], "gcs", json!({"bucket": "b", "prefix": "/p/"})),
        ],
        &[address(&[("STORAGE_EMULATOR_HOST", "gcs.test")], "gcs", json!({"bucket": "b", "prefix": "p"}))],
    ]);
}

#[test]
fn links_lead_to_one_file_even_before_it_is_written() {
    let folder = TempDir::new().unwrap();
    let local = |path| address_in(folder.path(), &[], "local", json!({"path": path}), "default");
    for (link, target) in [("alias", "states/a"), ("folder", "states"), ("loop", "loop")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    check_groups(&[&["states/a", "alias", "folder/a", "./x/../states/a"].map(local), &[local("states/b")]]);
    assert!(!local("loop").is_known());
}

#[test]
fn what_is_unknown_or_unset_may_be_anything() {
    let whole = address(&[], "s3", json!({"bucket": "b", "key": "k", "region": "x", "endpoint": "s3.test"}));
    let unknown = Locator::new(Environment::default()).address(Path::new("/"), &[], "s3", Value::DYNAMIC, None);
    for partial in [address(&[], "s3", json!({"key": "k", "region": "x"})), unknown, StateAddress::default()] {
        assert!(partial.may_be(&whole) && !partial.is_known(), "{partial}");
    }
    assert!(!address(&[], "s3", json!({"key": "other"})).may_be(&whole));
}

#[test]
fn an_address_is_shown_without_secrets() {
    let http = address(&[], "http", json!({"address": "https://me:hunter2@state.test/a?token=hunter2"}));
    assert_eq!(format!("{http} {http:?}"), "https://state.test/a https://state.test/a");
    let s3 = address(&[], "s3", json!({"key": "k", "endpoint": "https://me:hunter2@s3.test"}));
    assert_eq!(s3.to_string(), "s3://?/k at s3.test");
}
