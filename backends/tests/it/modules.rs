//! Module sources in buckets.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use tfwave_backends::ModuleBuckets;
use tfwave_fetch::module::Source;
use tfwave_fetch::{Environment, Fetcher};

use crate::server::Server;

/// One server that stands in for both clouds, and a cache that outlasts runs.
struct Clouds {
    server: Server,
    home: TempDir,
}

impl Clouds {
    fn start() -> Self {
        Self { server: Server::start(), home: TempDir::new().unwrap() }
    }

    /// The module's `main.tf`, in a run of its own.
    fn fetch(&self, source: &str, offline: bool) -> Result<String, String> {
        let variables = [
            ("HOME", self.home.path().to_str().unwrap()),
            ("AWS_ENDPOINT_URL", &self.server.url),
            ("AWS_ACCESS_KEY_ID", "env"),
            ("AWS_SECRET_ACCESS_KEY", "s"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("STORAGE_EMULATOR_HOST", &self.server.url),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let environment = Environment { current_folder: self.home.path().to_owned(), variables };
        let buckets = ModuleBuckets::new(environment.clone());
        let fetcher = Fetcher::new(environment, Default::default(), offline).with_buckets(buckets);
        let fetched =
            fetcher.module(&Source::parse(source).unwrap(), &Default::default()).map_err(|it| it.to_string())?;
        Ok(fs::read_to_string(fetched.package.join(fetched.subfolder).join("main.tf")).unwrap())
    }
}

/// A tar archive of ASCII files is itself text.
fn archive(main: &str) -> String {
    let mut header = tar::Header::new_ustar();
    header.set_size(main.len() as u64);
    header.set_mode(0o644);
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, "main.tf", main.as_bytes()).unwrap();
    String::from_utf8(builder.into_inner().unwrap()).unwrap()
}

#[test]
fn an_archive_is_fetched_in_each_run_and_kept_for_those_that_are_offline() {
    for (source, request) in [
        ("s3::https://s3-eu-west-1.amazonaws.com/acme/vpc.tar?version=7", "GET /acme/vpc.tar?versionId=7"),
        ("acme.s3.eu-west-1.amazonaws.com/vpc?archive=tar", "GET /acme/vpc"),
        (
            "gcs::https://www.googleapis.com/storage/v1/acme/a/vpc.tar#7",
            "GET /storage/v1/b/acme/o/a%2Fvpc.tar?alt=media&generation=7",
        ),
    ] {
        let clouds = Clouds::start();
        assert!(clouds.fetch(source, true).unwrap_err().contains("--offline"));
        for text in ["first", "second"] {
            clouds.server.on(request, 200, archive(text));
            assert_eq!(clouds.fetch(source, false).unwrap(), text);
        }
        clouds.server.on(request, 403, "");
        assert!(clouds.fetch(source, false).unwrap_err().contains("403"));
        assert_eq!(clouds.fetch(source, true).unwrap(), "second");
    }
}

#[test]
fn a_source_can_give_the_server_the_keys_and_a_checksum() {
    let clouds = Clouds::start();
    let other = Server::start();
    other.on("GET /acme/vpc.tar", 200, archive("a"));
    let source =
        format!("s3::{}/acme/vpc.tar?region=lab&aws_access_key_id=own&aws_access_key_secret=hunter2", other.url);
    assert_eq!(clouds.fetch(&source, false).unwrap(), "a");
    let seen = other.last("GET");
    assert!(seen.header("authorization").contains("=own/") && seen.header("authorization").contains("/lab/s3/"));
    let error = clouds.fetch(&format!("{source}&checksum=sha256:00"), false).unwrap_err();
    assert!(error.contains("does not match the checksum") && !error.contains("hunter2"), "{error}");
}

#[test]
fn the_files_under_a_prefix_are_fetched_when_their_listing_changes() {
    let clouds = Clouds::start();
    let publish = |name: &str, text: &str| {
        let objects = json!({"items": [{"name": "vpc/"}, {"name": name, "etag": text}]});
        clouds.server.on("GET /storage/v1/b/acme/o?prefix=vpc%2F", 200, objects).on(
            "GET /storage/v1/b/acme/o/",
            200,
            text,
        );
        clouds.fetch("www.googleapis.com/storage/v1/acme/vpc//inner", false)
    };
    for text in ["first", "first", "second"] {
        assert_eq!(publish("vpc/inner/main.tf", text).unwrap(), text);
    }
    assert_eq!(clouds.server.seen("GET /storage/v1/b/acme/o/vpc%2Finner%2Fmain.tf").len(), 2);
    assert!(publish("vpc/../main.tf", "third").unwrap_err().contains("outside the module"));
    assert!(publish("vpc/inner/", "none").unwrap_err().contains("no object is under it"));
}
