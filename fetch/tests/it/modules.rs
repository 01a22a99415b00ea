use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::EntryType;
use tfwave_fetch::module::Source;

use crate::machine::{Machine, assert_says};
use crate::server::Server;

pub fn zip(name: &str, text: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(text.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

/// Each entry is a name and its text, or for a link its target.
fn tar_gz(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for &(kind, name, text) in entries {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let content = if kind.is_symlink() { header.set_link_name(text).map(|()| "").unwrap() } else { text };
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_registry_module_is_looked_up_in_each_run() {
    let mut machine = Machine::new();
    let server = Server::start();
    machine.write(".terraformrc", format!("credentials \"{}\" {{ token = \"key\" }}", server.host));
    let versions =
        r#"{"modules": [{"versions": [{"version": "1.0.0"}, {"version": "v1.1.0"}, {"version": "2.0.0"}]}]}"#;
    server.serve("/modules/acme/queue/aws/versions", versions);
    server.answer(
        "/modules/acme/queue/aws/v1.1.0/download",
        "204 No Content\r\nX-Terraform-Get: /blob//*?archive=tar.gz&sig=a%2Fb",
        "",
    );
    server.serve("/blob?sig=a%2Fb", tar_gz(&[(EntryType::Regular, "queue-abc/sub/main.tf", "1.1")]));
    server.serve("/modules/acme/queue/aws/2.0.0/download", r#"{"location": "./two.zip"}"#);
    server.serve("/modules/acme/queue/aws/2.0.0/two.zip", zip("sub/main.tf", "2.0"));
    let source = format!("{}/acme/queue/aws//sub", server.host);

    assert_eq!(machine.module(&source, Some("~> 1.0")), "1.1");
    let listing = ["/.well-known/terraform.json key", "/modules/acme/queue/aws/versions key"];
    assert_eq!(
        server.requests(),
        [listing, ["/modules/acme/queue/aws/v1.1.0/download key", "/blob?sig=a%2Fb"]].concat()
    );
    server.answer("/modules/acme/queue/aws/v1.1.0/download", "204 No Content\r\nX-Terraform-Get: /moved.zip", "");
    server.serve("/moved.zip", zip("sub/main.tf", "moved"));
    assert_eq!(machine.module(&source, Some("1.1.0")), "moved");
    assert_eq!(machine.module(&source, None), "2.0");
    assert_says(&machine.module(&source, Some(">= 3")), "No version");

    server.answer("/modules/acme/queue/aws/versions", "401 Unauthorized", "");
    assert_says(&machine.module(&source, None), "Check your credentials");
    assert_says(&machine.module(&source, Some("1.1.0")), "Check your credentials");
    machine.offline = true;
    server.requests();
    assert_eq!(machine.module(&source, Some("< 2")), "moved");
    assert_says(&machine.module(&source, Some("1.0.0")), "--offline");
    assert!(server.requests().is_empty());
}

#[test]
fn an_archive_is_checked_against_its_checksum() {
    let machine = Machine::new();
    let server = Server::start();
    let archive = zip("main.tf", "text");
    server.serve("/a.zip", &archive);
    let with = |content: &[u8]| {
        format!("https://{}/a.zip?checksum=sha256:{}", server.host, hex::encode(Sha256::digest(content)))
    };
    assert_eq!(machine.module(&with(&archive), None), "text");
    assert_says(&machine.module(&with(b"other"), None), "does not match");
    server.requests();
    assert_eq!(machine.module(&with(&archive), None), "text");
    assert!(server.requests().is_empty());
}

#[test]
fn an_archive_with_no_checksum_is_looked_up_once_a_run() {
    let mut machine = Machine::new();
    let server = Server::start();
    let source = format!("https://{}/a.zip", server.host);
    server.serve("/a.zip", zip("main.tf", "old"));
    assert_eq!(machine.module(&source, None), "old");
    server.answer("/a.zip", "200 OK\r\nETag: \"2\"", zip("main.tf", "new"));
    assert_eq!(machine.module(&source, None), "new");
    server.answer("/a.zip", "304 Not Modified", "");
    assert_eq!(machine.module(&source, None), "new");

    server.requests();
    let fetcher = machine.fetcher();
    for folder in ["", "//a", "//b"] {
        fetcher.module(&Source::parse(&format!("{source}{folder}")).unwrap(), &Default::default()).unwrap();
    }
    assert_eq!(server.requests(), ["/a.zip \"2\""]);

    server.answer("/a.zip", "401 Unauthorized", "");
    assert_says(&machine.module(&source, None), "401");
    machine.offline = true;
    assert_eq!(machine.module(&source, None), "new");
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let machine = Machine::new();
    machine.write("outside/kept", "");
    let outside = machine.path("outside").display().to_string();
    let target = machine.path("outside/x").display().to_string();
    let archives = [
        ("up.zip", zip("../../../../outside/x", "")),
        ("absolute.tgz", tar_gz(&[(EntryType::Regular, &target, "")])),
        ("link.tgz", tar_gz(&[(EntryType::Symlink, "link", &outside), (EntryType::Regular, "link/x", "")])),
        ("garbage.tar.xz", b"garbage".to_vec()),
    ];
    for (name, content) in archives {
        machine.write(name, content);
        assert_says(&machine.module(&machine.path(name).display().to_string(), None), "Cannot unpack");
        assert!(!machine.path("outside/x").exists());
    }
}

#[test]
fn a_page_may_name_the_source_but_not_one_on_this_machine() {
    let mut machine = Machine::new();
    let server = Server::start();
    server.serve("/a.zip", zip("main.tf", "text"));
    server.serve("/meta?terraform-get=1", "<head><meta name=\"terraform-get\" content='./a.zip'></head>");
    server.answer("/loop?terraform-get=1", "200 OK\r\nX-Terraform-Get: ./loop", "");
    server.answer(
        "/local?terraform-get=1",
        &format!("200 OK\r\nX-Terraform-Get: file://{}", machine.home.path().display()),
        "",
    );
    let page = |name: &str| format!("https://{}/{name}", server.host);
    assert_eq!(machine.module(&page("meta"), None), "text");
    assert_says(&machine.module(&page("loop"), None), "leads to no package");
    assert_says(&machine.module(&page("local"), None), "on this machine");
    assert!(!machine.module(&page("missing.zip?token=hunter2"), None).contains("hunter2"));
    machine.offline = true;
    assert_eq!(machine.module(&page("meta"), None), "text");
}
