//! Reads the buckets that `s3::` and `gcs::` module sources name, with the credentials that Terraform would use.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use tfwave_fetch::Environment;
use tfwave_fetch::http::{Request, Retrier, escape};
use tfwave_fetch::module::{BucketFile, BucketKind, Buckets};
use url::Url;

use crate::access::RootEnv;
use crate::arguments::Arguments;
use crate::backend::{Config, Shared, Workspace, gcs, s3};
use crate::error::{Error, ErrorKind};

/// The backends read these, and module sources do not.
const BACKEND_VARIABLES: [&str; 7] = [
    "AWS_S3_ENDPOINT",
    "GOOGLE_BACKEND_CREDENTIALS",
    "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT",
    "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT",
    "GOOGLE_CREDENTIALS",
    "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
    "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
];

/// All roots share a module, so it is fetched with the process's environment and not a root's.
pub struct ModuleBuckets {
    environment: Arc<Environment>,
    shared: Shared,
    retrier: Retrier,
}

/// What a source's URL says.
#[derive(Debug, PartialEq)]
struct Place {
    /// As a backend would have them.
    settings: Json,
    object: String,
    version: Option<String>,
}

enum Bucket {
    S3(s3::Bucket),
    Gcs(gcs::Bucket),
}

impl ModuleBuckets {
    pub fn new(mut environment: Environment) -> Self {
        environment.variables.retain(|name, _| !BACKEND_VARIABLES.contains(&name.as_str()));
        Self { environment: Arc::new(environment), shared: Shared::default(), retrier: Retrier::default() }
    }

    fn with_bucket<T>(
        &self,
        kind: BucketKind,
        url: &Url,
        read: impl Fn(&Bucket, &Place) -> Result<T, Error>,
    ) -> tfwave_fetch::Result<T> {
        let attempt = || {
            let place = match kind {
                BucketKind::S3 => Place::in_s3(url),
                BucketKind::Gcs => Place::in_gcs(url),
            };
            let place = place.ok_or_else(|| Error::configuration("It does not name a bucket and an object in it."))?;
            read(&Arguments::with_json("source", &place.settings, |arguments| self.open(kind, arguments))?, &place)
        };
        let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
        self.retrier.run(None, None, attempt).map_err(|error| tfwave_fetch::Error::new(error.at(&shown).to_string()))
    }

    fn open(&self, kind: BucketKind, arguments: Arguments<'_>) -> Result<Bucket, Error> {
        let env = RootEnv::new(&self.environment, &self.environment.current_folder, &[]);
        let config = Config { backend: "source", arguments, workspace: Workspace::Default, env, shared: &self.shared };
        Ok(match kind {
            BucketKind::S3 => Bucket::S3(s3::Bucket::new(&s3::Session::new(&config)?, arguments)?),
            BucketKind::Gcs => Bucket::Gcs(gcs::Bucket::new(&config)?),
        })
    }
}

impl Buckets for ModuleBuckets {
    fn read(&self, kind: BucketKind, url: &Url, path: Option<&str>) -> tfwave_fetch::Result<Vec<u8>> {
        self.with_bucket(kind, url, |bucket, place| {
            let object = path.map_or_else(|| place.object.clone(), |path| place.prefix() + path);
            let version = place.version.as_deref().filter(|_| path.is_none()).map(escape);
            let found = match bucket {
                Bucket::S3(bucket) => {
                    let query = version.map(|version| format!("?versionId={version}")).unwrap_or_default();
                    bucket.download(Request::get(&(bucket.url(&object) + &query)))
                }
                Bucket::Gcs(bucket) => {
                    let query = version.map(|version| format!("&generation={version}")).unwrap_or_default();
                    bucket.download(bucket.request_for(&object, &query))
                }
            };
            found?
                .map(|reply| reply.body)
                .ok_or_else(|| Error::new(ErrorKind::NoStore, format!("There is no object {object:?}.")))
        })
    }

    fn list(&self, kind: BucketKind, url: &Url) -> tfwave_fetch::Result<Vec<BucketFile>> {
        self.with_bucket(kind, url, |bucket, place| {
            let prefix = place.prefix();
            let objects = match bucket {
                Bucket::S3(bucket) => bucket.list(&prefix)?,
                Bucket::Gcs(bucket) => bucket.list(&prefix, "")?,
            };
            let files = objects.into_iter().filter_map(|object| {
                Some(BucketFile { path: object.name.strip_prefix(&prefix)?.to_owned(), tag: object.tag })
            });
            Ok(files.collect())
        })
    }
}

impl Place {
    fn in_s3(url: &Url) -> Option<Self> {
        let parameter = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, it)| it.into_owned());
        let path = percent_decode_str(url.path().strip_prefix('/')?).decode_utf8().ok()?;
        let host = url.host_str()?;
        let in_aws = [".amazonaws.com", ".amazonaws.com.cn"].iter().find_map(|domain| host.strip_suffix(domain));
        let (in_host, region, endpoint) = match in_aws {
            Some(labels) => bucket_and_region(labels).map(|(bucket, region)| (bucket, region, None))?,
            None => (None, parameter("region"), Some(url.origin().ascii_serialization())),
        };
        let (bucket, object) = in_host.as_deref().map(|bucket| (bucket, &*path)).or_else(|| path.split_once('/'))?;
        let settings = json!({
            "bucket": bucket,
            "region": region.as_deref().unwrap_or("us-east-1"),
            "endpoint": endpoint,
            "use_path_style": true,
            "profile": parameter("aws_profile"),
            "access_key": parameter("aws_access_key_id"),
            "secret_key": parameter("aws_access_key_secret"),
            "token": parameter("aws_access_token"),
        });
        Some(Self { settings, object: object.to_owned(), version: parameter("version") })
    }

    /// The path is `/storage/VERSION/BUCKET/OBJECT`, and the fragment a generation.
    fn in_gcs(url: &Url) -> Option<Self> {
        url.host_str()?.strip_suffix(".googleapis.com")?;
        let path = percent_decode_str(url.path()).decode_utf8().ok()?;
        let (bucket, object) = path.splitn(4, '/').nth(3)?.split_once('/')?;
        let version = url.fragment().map(str::to_owned);
        Some(Self { settings: json!({"bucket": bucket}), object: object.to_owned(), version })
    }

    fn prefix(&self) -> String {
        match self.object.trim_end_matches('/') {
            "" => String::new(),
            folder => format!("{folder}/"),
        }
    }
}

/// What the `labels` of a host before AWS's domain name: `[BUCKET.]s3`, and then `-REGION`, `.REGION` or nothing.
fn bucket_and_region(labels: &str) -> Option<(Option<String>, Option<String>)> {
    let labels: Vec<_> = labels.split('.').collect();
    let (bucket, region) = match &labels[..] {
        [bucket @ .., "s3"] => (bucket, None),
        [bucket @ .., "s3", region] if !region.starts_with("s3-") => (bucket, Some(*region)),
        [bucket @ .., last] => (bucket, Some(last.strip_prefix("s3-")?)),
        [] => return None,
    };
    Some(((!bucket.is_empty()).then(|| bucket.join(".")), region.map(str::to_owned)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_an_s3_url_gives_the_bucket_the_region_and_the_object() {
        for (address, region) in [
            ("s3.amazonaws.com/b", "us-east-1"),
            ("s3-eu-west-1.amazonaws.com/b", "eu-west-1"),
            ("s3.eu-west-1.amazonaws.com/b", "eu-west-1"),
            ("b.s3.amazonaws.com", "us-east-1"),
            ("b.s3-eu-west-1.amazonaws.com", "eu-west-1"),
            ("b.s3.cn-north-1.amazonaws.com.cn", "cn-north-1"),
            ("minio.test/b", "us-east-1"),
        ] {
            let place = Place::in_s3(&Url::parse(&format!("https://{address}/a/v pc.zip")).unwrap()).unwrap();
            assert_eq!([&place.settings["bucket"], &place.settings["region"]], ["b", region], "{address}");
            assert_eq!(place.object, "a/v pc.zip");
        }
        assert_eq!(Place::in_s3(&Url::parse("https://ec2.amazonaws.com/b/a").unwrap()), None);
    }
}
