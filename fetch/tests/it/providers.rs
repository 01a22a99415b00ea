use serde_json::json;
use sha2::{Digest, Sha256};
use tfwave_fetch::version::Constraints;
use tfwave_fetch::{Install, LockedProvider, ProviderRequest, Tool, platform};

use crate::machine::{Machine, assert_says};
use crate::server::Server;

const ZIP: &[u8] = include_bytes!("../data/toy.zip");
const CHECKSUMS: &str = include_str!("../data/SHA256SUMS");
const PUBLISHER: &str = include_str!("../data/publisher.asc");

/// What Terraform 1.15.5 writes in a lock file for the files of `toy.zip`.
const H1: &str = "h1:bEw1PQEMhQAuNTPVUE3eQqLB9UezIwajehK6o9RWVoM=";

/// No test lets tfwave reach for this registry.
const TOY: &str = "registry.invalid/acme/toy";

fn zh() -> String {
    format!("zh:{}", &CHECKSUMS[..64])
}

/// The version and the program's text, or the error. A hash locks version 1.0.0.
fn resolve(machine: &Machine, source: &str, constraints: &str, hash: Option<&str>, install: Install) -> String {
    let locked = hash.map(|hash| LockedProvider { version: "1.0.0".parse().unwrap(), hashes: vec![hash.to_owned()] });
    let constraints = Constraints::parse_for_provider(constraints).unwrap();
    let root = machine.path("root");
    let request =
        ProviderRequest { source, constraints: &constraints, locked: locked.as_ref(), root: &root, tool: machine.tool };
    match machine.fetcher().provider(&request, install) {
        Ok(installed) => format!("{} {}", installed.version, std::fs::read_to_string(installed.executable).unwrap()),
        Err(error) => error.to_string(),
    }
}

fn install(machine: &Machine, source: &str, constraints: &str, hash: Option<&str>) -> String {
    resolve(machine, source, constraints, hash, Install::IfMissing)
}

fn unpacked(machine: &Machine, mirror: &str, version: &str, program: impl AsRef<[u8]>) {
    let folder = format!("{mirror}/{TOY}/{version}/{}", platform());
    machine.write(&format!("{folder}/terraform-provider-toy_v{version}"), program);
    machine.write(&format!("{folder}/docs/README"), "read me");
    machine.write(&format!("{folder}/docs.txt"), "a");
}

/// Gives the provider's source.
fn publish(server: &Server, key: &str, checksum: &str) -> String {
    server.serve("/providers/acme/toy/versions", r#"{"versions": [{"version": "1.0.0"}, {"version": "2.0.0-beta"}]}"#);
    let package = json!({
        "filename": "toy.zip", "download_url": "/toy.zip", "shasums_url": "/sums", "shasums_signature_url": "/sums.sig",
        "shasum": checksum, "signing_keys": {"gpg_public_keys": [{"ascii_armor": key}]},
    });
    server.serve(&format!("/providers/acme/toy/1.0.0/download/{}", platform().replace('_', "/")), package.to_string());
    server.serve("/toy.zip", ZIP);
    server.serve("/sums", CHECKSUMS);
    server.serve("/sums.sig", include_bytes!("../data/SHA256SUMS.sig"));
    format!("{}/acme/toy", server.host)
}

#[test]
fn one_download_from_a_registry_serves_every_run() {
    let mut machine = Machine::new();
    let server = Server::start();
    let source = publish(&server, PUBLISHER, &CHECKSUMS[..64]);
    assert_says(&resolve(&machine, &source, "", None, Install::Never), "Cannot install");
    assert!(server.requests().is_empty());
    let run = || assert_eq!(install(&machine, &source, "", None), "1.0.0 program");
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(run))));
    assert_eq!(server.requests().iter().filter(|path| *path == "/toy.zip").count(), 1);

    assert_eq!(install(&machine, &source, "~> 1", Some(H1)), "1.0.0 program");
    assert_eq!(install(&machine, &source, "", Some(&zh())), "1.0.0 program");
    assert_eq!(resolve(&machine, &source, "", None, Install::Never), "1.0.0 program");
    assert_says(&install(&machine, &source, "", Some("h1:other")), "matches no hash");
    assert_says(&install(&machine, &source, ">= 2", Some(H1)), "The lock file holds");
    machine.offline = true;
    assert_eq!(install(&machine, &source, "", None), "1.0.0 program");
    assert!(server.requests().is_empty());
}

#[test]
fn each_link_from_the_key_to_the_zip_is_checked() {
    let machine = Machine::new();
    let server = Server::start();
    let source = publish(&server, include_str!("../data/stranger.asc"), &CHECKSUMS[..64]);
    assert_says(&install(&machine, &source, "", None), "not signed");
    publish(&server, PUBLISHER, &"0".repeat(64));
    assert_says(&install(&machine, &source, "", None), "not the signed one");
    server.serve("/sums", format!("{}  toy.zip\n", "0".repeat(64)));
    assert_says(&install(&machine, &source, "", None), "not signed");
    publish(&server, PUBLISHER, &CHECKSUMS[..64]);
    server.serve("/toy.zip", [ZIP, b"more"].concat());
    assert_says(&install(&machine, &source, "", None), "does not match");
}

#[test]
fn a_network_mirror_is_used_with_its_own_credentials() {
    let machine = Machine::new();
    let server = Server::start();
    let host = &server.host;
    let settings = format!(
        r#"provider_installation {{ network_mirror {{ url = "https://{host}/m" }} }} credentials "{host}" {{ token = "key" }}"#
    );
    machine.write(".terraformrc", settings);
    server.serve(&format!("/m/{TOY}/index.json"), r#"{"versions": {"1.0.0": {}, "2.0.0": {}}}"#);
    for (version, hash) in [("1.0.0", H1), ("2.0.0", "h1:other")] {
        let release = json!({"archives": {platform(): {"url": "toy.zip", "hashes": [hash]}}});
        server.serve(&format!("/m/{TOY}/{version}.json"), release.to_string());
    }
    server.serve(&format!("/m/{TOY}/toy.zip"), ZIP);
    assert_eq!(install(&machine, TOY, "< 2", None), "1.0.0 program");
    assert_says(&install(&machine, TOY, "", None), "does not match");
    assert!(server.requests().iter().all(|request| request.ends_with(" key")));
}

#[test]
fn filesystem_mirrors_offer_both_layouts_to_the_providers_that_they_include() {
    let machine = Machine::new();
    machine.write(
        ".terraformrc",
        r#"provider_installation {
          dev_overrides { "acme/work" = "../build" }
          filesystem_mirror { path = "../packed", include = ["registry.invalid/acme/*"] }
          filesystem_mirror { path = "../unpacked", include = ["registry.invalid/*/*"] }
          filesystem_mirror { path = "../excluded", exclude = ["*/*/*"] }
        }"#,
    );
    machine.write("root/main.tf", "");
    machine.write("build/terraform-provider-work", "in progress");
    machine.write(&format!("packed/{TOY}/terraform-provider-toy_1.0.0_{}.zip", platform()), ZIP);
    unpacked(&machine, "unpacked", "1.1.0", "newer");
    unpacked(&machine, "excluded", "1.2.0", "newest");
    assert_eq!(install(&machine, TOY, "", None), "1.1.0 newer");
    assert_eq!(install(&machine, TOY, "", Some(&zh())), "1.0.0 program");
    assert_says(&install(&machine, TOY, ">= 2", None), "there is none");
    assert_eq!(install(&machine, "registry.terraform.io/acme/work", ">= 2", Some("h1:other")), "0.0.0 in progress");
    assert_says(&install(&machine, "other.invalid/acme/toy", "", None), "leaves it out");
}

#[test]
fn terraforms_copies_are_used_only_if_the_lock_file_vouches_for_them() {
    let machine = Machine::new();
    machine.write(".terraformrc", "plugin_cache_dir = \"$HOME/plugins\"\nprovider_installation {}");
    unpacked(&machine, "root/.terraform/providers", "1.0.0", "program");
    assert_eq!(install(&machine, TOY, "", Some(H1)), "1.0.0 program");
    unpacked(&machine, "root/.terraform/providers", "1.0.0", "changed");
    assert_says(&install(&machine, TOY, "", Some(H1)), "Cannot install");
    unpacked(&machine, "plugins", "1.0.0", "program");
    assert_eq!(install(&machine, TOY, "", Some(H1)), "1.0.0 program");
}

#[test]
fn an_implied_mirror_is_found_and_a_large_program_is_hashed_once() {
    let machine = Machine::new();
    unpacked(&machine, ".terraform.d/plugins", "1.0.0", vec![b'a'; 1 << 20]);
    let records = || std::fs::read_dir(machine.environment.cache_folder().unwrap().join("hashes")).unwrap().count();
    for _ in 0..2 {
        assert_says(&install(&machine, TOY, "", Some(H1)), "matches no hash");
        assert_eq!(records(), 1);
    }
    unpacked(&machine, ".terraform.d/plugins", "1.0.0", "program");
    assert_eq!(install(&machine, TOY, "", Some(H1)), "1.0.0 program");
}

#[test]
fn with_no_hash_to_vouch_for_a_copy_the_registry_must_answer() {
    let mut machine = Machine::new();
    let server = Server::start();
    let source = publish(&server, PUBLISHER, &CHECKSUMS[..64]);
    assert_eq!(install(&machine, &source, "", None), "1.0.0 program");
    for path in ["versions".to_owned(), format!("1.0.0/download/{}", platform().replace('_', "/"))] {
        server.answer(&format!("/providers/acme/toy/{path}"), "401 Unauthorized", "");
    }
    assert_says(&install(&machine, &source, "", None), "401");
    assert_says(&install(&machine, &source, "1.0.0", None), "401");
    assert_eq!(install(&machine, &source, "", Some(H1)), "1.0.0 program");
    machine.offline = true;
    assert_eq!(install(&machine, &source, "", None), "1.0.0 program");
}

#[test]
fn a_release_that_was_replaced_is_fetched_again_and_a_mirror_may_lack_it() {
    let machine = Machine::new();
    let server = Server::start();
    let mirror = |name: &str| format!("network_mirror {{ url = \"https://{}/{name}\" }}", server.host);
    machine.write(".terraformrc", format!("provider_installation {{ {} {} }}", mirror("empty"), mirror("m")));
    server.serve(&format!("/m/{TOY}/index.json"), r#"{"versions": {"1.0.0": {}}}"#);
    for program in ["first", "second"] {
        let archive = crate::modules::zip("terraform-provider-toy", program);
        let hash = format!("zh:{}", hex::encode(Sha256::digest(&archive)));
        let release = json!({"archives": {platform(): {"url": "toy.zip", "hashes": [hash]}}});
        server.serve(&format!("/m/{TOY}/1.0.0.json"), release.to_string());
        server.serve(&format!("/m/{TOY}/toy.zip"), archive);
        assert_eq!(install(&machine, TOY, "1.0.0", None), format!("1.0.0 {program}"));
    }
}

#[test]
fn only_opentofu_accepts_a_provider_with_no_key_and_only_from_its_own_registry() {
    let mut machine = Machine::new();
    let server = Server::start();
    let elsewhere = publish(&server, PUBLISHER, &CHECKSUMS[..64]);
    let package = json!({
        "filename": "toy.zip", "download_url": "/toy.zip", "shasums_url": "/sums", "shasums_signature_url": "/sums.sig",
        "shasum": CHECKSUMS[..64], "signing_keys": {"gpg_public_keys": []},
    });
    server.serve(&format!("/providers/acme/toy/1.0.0/download/{}", platform().replace('_', "/")), package.to_string());
    // This keeps every request on loopback.
    let services = format!(r#"services = {{ "providers.v1" = "https://{}/providers/" }}"#, server.host);
    machine.write(".terraformrc", format!("host \"registry.opentofu.org\" {{ {services} }}"));
    let source = "registry.opentofu.org/acme/toy";
    assert_says(&install(&machine, source, "", None), "not signed");
    machine.tool = Tool::Tofu;
    assert_says(&install(&machine, &elsewhere, "", None), "not signed");
    assert_eq!(install(&machine, source, "", None), "1.0.0 program");
    machine.set("OPENTOFU_ENFORCE_GPG_VALIDATION", "true");
    assert_says(&install(&machine, source, "", None), "not signed");
}

#[test]
fn each_tool_reads_its_own_settings() {
    let mut machine = Machine::new();
    machine.offline = true;
    machine.set("XDG_CONFIG_HOME", machine.path("config").display());
    machine.set("XDG_DATA_HOME", machine.path("data").display());
    let mut programs = |file: &str, mirror: &str| {
        unpacked(&machine, mirror, "1.0.0", mirror);
        let path = machine.path(mirror);
        machine.write(file, format!("provider_installation {{ filesystem_mirror {{ path = {path:?} }} }}"));
        [Tool::Terraform, Tool::Tofu].map(|tool| {
            machine.tool = tool;
            install(&machine, TOY, "", None).strip_prefix("1.0.0 ").unwrap_or("none").to_owned()
        })
    };
    assert_eq!(programs("unread", "data/opentofu/plugins"), ["none", "data/opentofu/plugins"]);
    assert_eq!(programs("config/opentofu/tofurc", "xdg"), ["none", "xdg"]);
    assert_eq!(programs(".terraformrc", "shared"), ["shared", "shared"]);
    assert_eq!(programs(".tofurc", "own"), ["shared", "own"]);
}
