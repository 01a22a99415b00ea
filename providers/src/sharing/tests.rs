use tempfile::TempDir;
use tfwave_core::arena::Arenas;
use tfwave_core::value::json;

use super::*;

/// A root's folder, which holds `chart/` and `login.sh`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("chart")).unwrap();
    std::fs::write(folder.path().join("login.sh"), "").unwrap();
    folder
}

fn profile(address: &str) -> &'static Profile {
    Profile::of(&format!("registry.terraform.io/{address}")).unwrap()
}

fn ties_process(address: &str, config: &str, env: &[(&str, &str)]) -> bool {
    let arenas = Arenas::default();
    let folder = folder();
    let config = json::decode_implied(&arenas.lend(), config).unwrap();
    let env = env.iter().chain(&[("HOME", "/nowhere")]);
    let env: Vec<_> = env.map(|&(name, value)| (name.into(), value.into())).collect();
    profile(address).ties_process(config, &Surroundings { folder: folder.path(), env: &env, is_unwritten: &|_| false })
}

fn ties_call(address: &str, type_name: &str, config: &str) -> bool {
    let arenas = Arenas::default();
    let folder = folder();
    let config = json::decode_implied(&arenas.lend(), config).unwrap();
    profile(address).ties_call(
        type_name,
        &[config],
        &Surroundings { folder: folder.path(), env: &[], is_unwritten: &|_| false },
    )
}

#[test]
fn only_known_providers_are_shared() {
    assert!(Profile::of("registry.opentofu.org/hashicorp/random").is_some());
    assert!(Profile::of("registry.terraform.io/DataDog/datadog").is_some());
    assert!(Profile::of("registry.terraform.io/hashicorp/local").is_none());
    assert!(Profile::of("example.com/hashicorp/random").is_none());
}

#[test]
fn a_relative_path_in_the_configuration_ties_the_process() {
    for (address, config, expected) in [
        ("hashicorp/aws", r#"{"region":"eu-west-1","shared_config_files":["/etc/aws"]}"#, false),
        ("hashicorp/aws", r#"{"shared_config_files":["aws.ini"]}"#, true),
        ("hashicorp/aws", r#"{"assume_role_with_web_identity":[{"web_identity_token_file":"t"}]}"#, true),
        ("hashicorp/azurerm", r#"{"client_secret_file_path":"secret"}"#, true),
        ("hashicorp/google", r#"{"credentials":"{\"type\":\"service_account\"}"}"#, false),
        ("hashicorp/google", r#"{"credentials":"chart/key.json"}"#, true),
        ("hashicorp/google", r#"{"credentials":"{\"credential_source\":{\"file\":\"../token\"}}"}"#, true),
        ("hashicorp/helm", r#"{"kubernetes":{"config_path":"kubeconfig"}}"#, true),
        ("hashicorp/kubernetes", r#"{"config_path":"~/.kube/config"}"#, false),
        ("hashicorp/kubernetes", r#"{"exec":[{"command":"aws","args":["eks","get-token"]}]}"#, false),
        ("hashicorp/kubernetes", r#"{"exec":[{"command":"sh","args":["login.sh"]}]}"#, true),
    ] {
        assert_eq!(ties_process(address, config, &[]), expected, "{config}");
    }
}

#[test]
fn so_does_one_in_the_environment() {
    assert!(ties_process("hashicorp/aws", "{}", &[("AWS_CA_BUNDLE", "ca.pem")]));
    assert!(ties_process("hashicorp/kubernetes", "{}", &[("KUBE_CONFIG_PATHS", "/etc/kube:kubeconfig")]));
    assert!(!ties_process("hashicorp/kubernetes", "{}", &[("KUBE_CONFIG_PATHS", "/etc/kube:/etc/more")]));
}

#[test]
fn so_does_one_in_a_file_of_settings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (address, variable, settings, expected) in [
        ("hashicorp/aws", "AWS_CONFIG_FILE", "credential_process = ./login.sh", true),
        ("hashicorp/aws", "AWS_CONFIG_FILE", "credential_process = python login.py", true),
        ("hashicorp/aws", "AWS_CONFIG_FILE", "credential_process = /bin/vault exec prod", false),
        ("hashicorp/kubernetes", "KUBE_CONFIG_PATH", "server: https://a.example\nargs: [get-token]", false),
        ("hashicorp/kubernetes", "KUBE_CONFIG_PATH", "args: [--script=login.sh]", true),
    ] {
        std::fs::write(&file, settings).unwrap();
        assert_eq!(ties_process(address, "{}", &[(variable, file.path().to_str().unwrap())]), expected, "{settings}");
    }
}

#[test]
fn so_does_a_pinned_version_of_a_helper() {
    let repository = folder();
    let arenas = Arenas::default();
    let config = json::decode_implied(&arenas.lend(), "{}").unwrap();
    let around = Surroundings { folder: &repository.path().join("chart"), env: &[], is_unwritten: &|_| false };
    for (pins, expected) in [("terraform 1.15.5", false), ("awscli 2.27.0", true)] {
        std::fs::write(repository.path().join(".tool-versions"), pins).unwrap();
        assert_eq!(profile("hashicorp/kubernetes").ties_process(config, &around), expected, "{pins}");
    }
}

#[test]
fn so_does_a_token_that_would_expire() {
    assert!(ties_process("hashicorp/vault", "{}", &[]));
    assert!(!ties_process("hashicorp/vault", r#"{"skip_child_token":true,"auth_login_jwt":[]}"#, &[]));
    assert!(ties_process("hashicorp/vault", r#"{"skip_child_token":true,"auth_login_jwt":[{"role":"ci"}]}"#, &[]));
    assert!(ties_process("integrations/github", r#"{"app_auth":[{"id":"1"}]}"#, &[]));
}

#[test]
fn only_some_calls_are_tied() {
    for (address, type_name, config, expected) in [
        ("cloudflare/cloudflare", "cloudflare_workers_script", r#"{"assets":{"directory":"dist"}}"#, true),
        ("hashicorp/google", "google_storage_bucket_object", r#"{"source":"not-built-yet.zip"}"#, true),
        ("hashicorp/google", "google_storage_bucket_object", r#"{"source":"/tmp/site.zip"}"#, false),
        ("hashicorp/google", "google_compute_disk", r#"{"source":"login.sh"}"#, false),
        ("hashicorp/google", "google_of_tomorrow", r#"{"script_file":"login.sh"}"#, true),
        ("hashicorp/helm", "helm_release", r#"{"chart":"nginx","repository":"https://a.example"}"#, false),
        ("hashicorp/helm", "helm_release", r#"{"chart":"chart"}"#, true),
        ("hashicorp/helm", "helm_release", r#"{"chart":".terraform/modules/web/chart"}"#, true),
        ("hashicorp/helm", "helm_release", r#"{"chart":"nginx","repository_username":"ci"}"#, true),
        ("hashicorp/kubernetes", "kubernetes_manifest", "{}", true),
        ("hashicorp/kubernetes", "kubernetes_secret", "{}", false),
        ("hashicorp/tfe", "tfe_slug", r#"{"source_path":"."}"#, true),
    ] {
        assert_eq!(ties_call(address, type_name, config), expected, "{type_name} {config}");
    }
}

#[test]
fn a_file_that_has_yet_to_be_put_in_the_roots_folder_ties_like_one_that_is_there() {
    let arenas = Arenas::default();
    let folder = Path::new("/nowhere/unit");
    let env = [("HOME".to_owned(), "/nowhere".to_owned())];
    let around = Surroundings { folder, env: &env, is_unwritten: &|path| path == folder.join("key.json") };
    let ties = |address, config: &str| {
        profile(address).ties_process(json::decode_implied(&arenas.lend(), config).unwrap(), &around)
    };
    assert!(ties("hashicorp/google", r#"{"credentials":"key.json"}"#));
    assert!(ties("hashicorp/aws", r#"{"shared_config_files":["/nowhere/unit/key.json"]}"#));
    assert!(!ties("hashicorp/google", r#"{"credentials":"other.json"}"#));
    assert!(!ties("hashicorp/aws", r#"{"shared_config_files":["/etc/key.json"]}"#));
}
