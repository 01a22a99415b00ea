//! Where AWS's services are, and signed requests to them.

use reqsign_aws_v4::{Credential, RequestSigner};
use sha2::{Digest, Sha256};
use tfwave_fetch::http::{Client, Reply, Request, escape};

use super::profiles::Profiles;
use crate::access::{RootEnv, send_signed};
use crate::arguments::Arguments;
use crate::backend::names::{authority, server_url};
use crate::error::Error;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Keys {
    pub id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Service {
    pub client: Client,
    name: &'static str,
    pub region: String,
    /// Without a final `/`.
    pub url: String,
}

impl Service {
    pub fn send(&self, request: Request, keys: &Keys) -> Result<Reply, Error> {
        let credential = Credential {
            access_key_id: keys.id.clone(),
            secret_access_key: keys.secret.clone(),
            session_token: keys.session_token.clone(),
            expires_in: None,
        };
        let digest = hex::encode(Sha256::digest(request.body()));
        let request = request.header("x-amz-content-sha256", &digest);
        send_signed(&self.client, request, RequestSigner::new(self.name, &self.region), &credential)
    }

    /// The bucket goes in the host name where it can, as with the AWS SDK, and else in the path.
    pub fn for_bucket(&self, bucket: &str, path_style: bool) -> Self {
        let has_domain = url::Url::parse(&self.url).is_ok_and(|url| url.domain().is_some());
        let is_label = bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let url = if has_domain && is_label && !path_style {
            self.url.replacen("://", &format!("://{bucket}."), 1)
        } else {
            format!("{}/{}", self.url, escape(bucket))
        };
        Self { url, ..self.clone() }
    }
}

pub(super) struct Services {
    pub s3: Service,
    pub dynamodb: Service,
    pub kms: Service,
    pub sts: Service,
    pub iam: Service,
    /// Set only if it is not the usual one, which depends on the profile's own region.
    pub sso_url: Option<String>,
}

impl Services {
    pub fn new(endpoints: Endpoints<'_>, region: &str, client: &Client) -> Result<Self, Error> {
        let Endpoints { arguments, env, profiles } = endpoints;
        let custom_url = |name, old_argument| {
            let url = endpoints.custom(name, old_argument)?;
            Ok::<_, Error>(url.map(|url| url.as_str().trim_end_matches('/').to_owned()))
        };
        let variant = |name: &str| {
            let given = arguments.flag_or(name, env, &format!("AWS_{}", name.to_uppercase()))?;
            Ok::<_, Error>(given.unwrap_or_else(|| profiles.selected().get(name) == Some("true")))
        };
        let fips = variant("use_fips_endpoint")?;
        let dual_stack = variant("use_dualstack_endpoint")?;
        let service = |name, old_argument, region: &str| {
            if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_') {
                return Err(arguments.invalid("region", "is not the name of a region"));
            }
            let url = custom_url(name, old_argument)?.unwrap_or_else(|| usual_url(name, region, fips, dual_stack));
            Ok(Service { client: client.clone(), name, region: region.to_owned(), url })
        };
        let (iam_url, iam_region) = usual_iam(region);
        let iam_url = custom_url("iam", "iam_endpoint")?.unwrap_or(iam_url);
        Ok(Self {
            s3: service("s3", "endpoint", region)?,
            dynamodb: service("dynamodb", "dynamodb_endpoint", region)?,
            kms: service("kms", "", region)?,
            sts: service("sts", "sts_endpoint", arguments.text("sts_region")?.as_deref().unwrap_or(region))?,
            iam: Service { client: client.clone(), name: "iam", region: iam_region.to_owned(), url: iam_url },
            sso_url: custom_url("sso", "")?,
        })
    }
}

/// All that has a say in where the services are.
#[derive(Clone, Copy)]
pub(super) struct Endpoints<'e> {
    pub arguments: Arguments<'e>,
    pub env: &'e RootEnv,
    pub profiles: &'e Profiles,
}

impl Endpoints<'_> {
    pub fn region(self) -> Result<String, Error> {
        self.arguments.required_or("region", self.env, "AWS_REGION AWS_DEFAULT_REGION")
    }

    fn custom(self, service: &str, old_argument: &str) -> Result<Option<url::Url>, Error> {
        let Self { arguments, env, profiles } = self;
        let upper = service.to_uppercase();
        let given = arguments.nested("endpoints", "s3 dynamodb sts sso iam")?.text(service)?;
        let url = (given.or(arguments.text(old_argument)?))
            .or_else(|| env.var(&format!("AWS_ENDPOINT_URL_{upper} AWS_{upper}_ENDPOINT")))
            .or_else(|| {
                let general = env.var("AWS_ENDPOINT_URL").or_else(|| profiles.endpoint(service).map(str::to_owned));
                general.filter(|_| !env.is_true("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"))
            });
        url.map(|url| server_url(&format!("the {service} endpoint"), &url)).transpose()
    }

    /// The S3 server, unless it is one of AWS's own, which all lead to the same buckets.
    pub fn third_party_s3(self) -> Result<Option<String>, Error> {
        let Some(url) = self.custom("s3", "endpoint")? else { return Ok(None) };
        let host = authority(&url);
        let Partition { domain, dual_stack_domain, .. } = partition(&self.region().unwrap_or_default());
        let is_in = |domain| host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
        // The names of load balancers and instances are in AWS's domains too.
        let is_s3 = host.split('.').any(|label| label == "s3" || label.starts_with("s3-"));
        let is_own = is_s3 && (is_in(domain) || is_in(dual_stack_domain));
        Ok((!is_own).then(|| format!("{host}{}", url.path().trim_end_matches('/'))))
    }
}

/// A set of regions with accounts and buckets of its own.
pub(super) struct Partition {
    pub name: &'static str,
    domain: &'static str,
    dual_stack_domain: &'static str,
}

pub(super) fn partition(region: &str) -> Partition {
    let (name, domain, dual_stack_domain) = match region.split('-').collect::<Vec<_>>()[..] {
        ["cn", ..] => ("aws-cn", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
        ["eusc", ..] => ("aws-eusc", "amazonaws.eu", "api.amazonwebservices.eu"),
        ["us", "iso", ..] => ("aws-iso", "c2s.ic.gov", "api.aws.ic.gov"),
        ["us", "isob", ..] => ("aws-iso-b", "sc2s.sgov.gov", "api.aws.scloud"),
        ["us", "gov", ..] => ("aws-us-gov", "amazonaws.com", "api.aws"),
        _ => ("aws", "amazonaws.com", "api.aws"),
    };
    Partition { name, domain, dual_stack_domain }
}

/// IAM has one endpoint for a whole partition. This gives it, and the region that requests to it are signed for.
fn usual_iam(region: &str) -> (String, &str) {
    let Partition { name, domain, .. } = partition(region);
    match name {
        "aws" => (format!("https://iam.{domain}"), "us-east-1"),
        "aws-us-gov" => (format!("https://iam.us-gov.{domain}"), "us-gov-west-1"),
        "aws-cn" => (format!("https://iam.cn-north-1.{domain}"), "cn-north-1"),
        _ => (format!("https://iam.{region}.{domain}"), region),
    }
}

fn usual_url(service: &str, region: &str, fips: bool, dual_stack: bool) -> String {
    let Partition { domain, dual_stack_domain, .. } = partition(region);
    // In GovCloud the plain endpoints of the other services are the FIPS ones.
    let fips = if fips && (service == "s3" || dual_stack || !region.starts_with("us-gov-")) { "-fips" } else { "" };
    match (service, dual_stack) {
        ("s3", true) => format!("https://s3{fips}.dualstack.{region}.{domain}"),
        (_, true) => format!("https://{service}{fips}.{region}.{dual_stack_domain}"),
        (_, false) => format!("https://{service}{fips}.{region}.{domain}"),
    }
}

#[cfg(test)]
mod tests {
    use tfwave_fetch::http::{Clients, Transport};

    use super::*;

    #[test]
    fn endpoints_follow_the_partition_and_the_variant() {
        assert_eq!(usual_url("s3", "eu-west-1", false, false), "https://s3.eu-west-1.amazonaws.com");
        assert_eq!(usual_url("s3", "us-east-2", true, true), "https://s3-fips.dualstack.us-east-2.amazonaws.com");
        assert_eq!(usual_url("sts", "cn-north-1", false, false), "https://sts.cn-north-1.amazonaws.com.cn");
        assert_eq!(usual_url("sts", "us-gov-west-1", true, false), "https://sts.us-gov-west-1.amazonaws.com");
        assert_eq!(usual_url("dynamodb", "eu-west-1", false, true), "https://dynamodb.eu-west-1.api.aws");
    }

    #[test]
    fn a_bucket_goes_in_the_host_name_only_where_it_can() {
        let client = Clients::default().get(&Transport::of(|_| None)).unwrap();
        let url = |url: &str, bucket, path_style| {
            let service = Service { client: client.clone(), name: "s3", region: String::new(), url: url.to_owned() };
            service.for_bucket(bucket, path_style).url
        };
        assert_eq!(url("https://s3.test", "state", false), "https://state.s3.test");
        assert_eq!(url("https://s3.test", "state", true), "https://s3.test/state");
        assert_eq!(url("https://s3.test", "my.state", false), "https://s3.test/my.state");
        assert_eq!(url("http://127.0.0.1:9", "state", false), "http://127.0.0.1:9/state");
    }
}
