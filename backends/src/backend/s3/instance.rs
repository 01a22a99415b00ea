//! The credentials of an EC2 instance's role, from its metadata service.

use std::time::Duration;

use serde::Deserialize;
use tfwave_fetch::http::{Client, Reply, Request, escape};

use super::profiles::Section;
use super::service::Keys;
use crate::access::{Expiring, RootEnv, ServiceReply};
use crate::arguments::Arguments;
use crate::error::Error;

/// A token's reply goes one network hop by default, so in a container it never arrives.
const TOKEN_PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);
const TRIES: u32 = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct MetadataService {
    url: String,
    /// Whether to go on without a token, as version 1 of the service allows.
    may_skip_token: bool,
}

impl MetadataService {
    pub fn new(arguments: Arguments<'_>, env: &RootEnv, profile: &Section) -> Result<Self, Error> {
        let setting = |name: &str| {
            let given = arguments.text_or(name, env, &format!("AWS_{}", name.to_uppercase()))?;
            Ok::<_, Error>(given.or_else(|| profile.text(name)))
        };
        let is = |name, value| Ok::<_, Error>(setting(name)?.is_some_and(|it| it.eq_ignore_ascii_case(value)));
        let is_ipv6 = is("ec2_metadata_service_endpoint_mode", "ipv6")?;
        let usual = if is_ipv6 { "http://[fd00:ec2::254]" } else { "http://169.254.169.254" };
        let url = setting("ec2_metadata_service_endpoint")?.or_else(|| env.var("AWS_METADATA_URL"));
        Ok(Self {
            url: url.as_deref().unwrap_or(usual).trim_end_matches('/').trim_end_matches("/latest").to_owned(),
            may_skip_token: !is("ec2_metadata_v1_disabled", "true")?,
        })
    }

    /// Only a service that has answered is asked again. Off EC2 nothing ever does.
    pub fn keys(&self, client: &Client) -> Result<Expiring<Keys>, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Granted {
            access_key_id: String,
            secret_access_key: String,
            token: Option<String>,
            expiration: Option<String>,
        }

        let mut reply = self.ask(client)?;
        for _ in 1..TRIES {
            // A token may have been needed after all, and only slow to come.
            if reply.status == 401 || reply.is_transient() {
                reply = self.ask(client)?;
            }
        }
        let granted: Granted = reply.json()?;
        let keys = Keys { id: granted.access_key_id, secret: granted.secret_access_key, session_token: granted.token };
        Ok(Expiring { value: keys, expires: granted.expiration.and_then(|text| text.parse().ok()) })
    }

    /// The reply with the role's credentials, or the first that is a refusal.
    fn ask(&self, client: &Client) -> Result<Reply, Error> {
        let token = self.token(client)?;
        let get = |role: &str| {
            let request = Request::get(&format!("{}/latest/meta-data/iam/security-credentials/{role}", self.url));
            client.within(PATIENCE).send(match &token {
                Some(token) => request.header("x-aws-ec2-metadata-token", token),
                None => request,
            })
        };
        let roles = get("")?;
        if roles.status != 200 {
            return Ok(roles);
        }
        Ok(get(&escape(String::from_utf8_lossy(&roles.body).lines().next().ok_or_else(|| roles.malformed())?))?)
    }

    /// As in the AWS SDK, every failure but status 400 leads on to version 1.
    fn token(&self, client: &Client) -> Result<Option<String>, Error> {
        let request = Request::put(&format!("{}/latest/api/token", self.url), "text/plain", "");
        match client.within(TOKEN_PATIENCE).send(request.header("x-aws-ec2-metadata-token-ttl-seconds", "300")) {
            Ok(reply) if reply.status == 200 => Ok(Some(String::from_utf8_lossy(&reply.body).trim().to_owned())),
            Ok(reply) if reply.status == 400 || !self.may_skip_token => Err(reply.error(None)),
            Err(error) if !self.may_skip_token => Err(error.into()),
            _ => Ok(None),
        }
    }
}
