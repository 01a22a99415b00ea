//! AWS's Security Token Service: assuming roles, and asking who we are.

use super::profiles::Section;
use super::service::{Keys, Service, xml_text};
use crate::access::{Expiring, Reply, Request, Site};
use crate::arguments::Arguments;
use crate::error::Error;

/// A role to assume.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Role {
    arn: String,
    /// The rest of the request.
    parameters: Vec<(String, String)>,
}

impl Role {
    pub fn new(arn: String, session_name: Option<String>) -> Self {
        let mut role = Self { arn, parameters: Vec::new() };
        role.add("RoleSessionName", session_name.or_else(|| Some("tfwave".to_owned())));
        role
    }

    /// The role of `assume_role` or `assume_role_with_web_identity`.
    pub fn of_arguments(arguments: Arguments<'_>, arn: String, session_name: Option<String>) -> Result<Self, Error> {
        let mut role = Self::new(arn, session_name);
        let duration = arguments.text("duration")?.map(|text| text.parse::<jiff::SignedDuration>()).transpose();
        let duration = duration.map_err(|_| arguments.invalid("duration", "must be a duration such as 1h30m"))?;
        role.add("DurationSeconds", duration.map(|duration| duration.as_secs().to_string()));
        role.add("ExternalId", arguments.text("external_id")?);
        role.add("Policy", arguments.text("policy")?);
        role.add("SourceIdentity", arguments.text("source_identity")?);
        for (number, arn) in (1..).zip(arguments.list("policy_arns")?) {
            role.add(&format!("PolicyArns.member.{number}.arn"), Some(arn));
        }
        for (number, (key, value)) in (1..).zip(arguments.map("tags")?) {
            role.add(&format!("Tags.member.{number}.Key"), Some(key.to_owned()));
            role.add(&format!("Tags.member.{number}.Value"), Some(value));
        }
        for (number, key) in (1..).zip(arguments.list("transitive_tag_keys")?) {
            role.add(&format!("TransitiveTagKeys.member.{number}"), Some(key));
        }
        Ok(role)
    }

    pub fn of_profile(profile: &Section) -> Option<Self> {
        let mut role = Self::new(profile.text("role_arn")?, profile.text("role_session_name"));
        role.add("DurationSeconds", profile.text("duration_seconds"));
        role.add("ExternalId", profile.text("external_id"));
        Some(role)
    }

    fn add(&mut self, name: &str, value: Option<String>) {
        self.parameters.extend(value.map(|value| (name.to_owned(), value)));
    }

    pub fn assume(&self, sts: &Service, keys: &Keys) -> Result<Expiring<Keys>, Error> {
        self.session(sts.send(self.request(sts, "AssumeRole", None), keys))
    }

    pub fn assume_with_token(&self, sts: &Service, token: &str) -> Result<Expiring<Keys>, Error> {
        let token = Some(("WebIdentityToken", token.trim()));
        self.session(sts.client.send(self.request(sts, "AssumeRoleWithWebIdentity", token)))
    }

    pub fn assume_with_token_file(&self, sts: &Service, site: &Site, path: &str) -> Result<Expiring<Keys>, Error> {
        self.assume_with_token(sts, &site.read("the web identity token", path)?)
    }

    fn request(&self, sts: &Service, action: &str, extra: Option<(&str, &str)>) -> Request {
        let parameters = self.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        request(sts, action, parameters.chain([("RoleArn", self.arn.as_str())]).chain(extra))
    }

    fn session(&self, reply: Result<Reply, Error>) -> Result<Expiring<Keys>, Error> {
        let session = reply.and_then(|reply| {
            let keys = Keys {
                id: field(&reply, "AccessKeyId")?,
                secret: field(&reply, "SecretAccessKey")?,
                session_token: Some(field(&reply, "SessionToken")?),
            };
            Ok(Expiring { value: keys, expires: field(&reply, "Expiration")?.parse().ok() })
        });
        session.map_err(|error| error.while_signing_in(&format!("The role {} cannot be assumed.", self.arn)))
    }
}

pub(super) fn account_id(sts: &Service, keys: &Keys) -> Result<String, Error> {
    let account = sts.send(request(sts, "GetCallerIdentity", []), keys).and_then(|reply| field(&reply, "Account"));
    account.map_err(|error| error.while_signing_in("The AWS account cannot be checked."))
}

fn request<'a>(sts: &Service, action: &'a str, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> Request {
    Request::form(
        &format!("{}/", sts.url),
        [("Action", action), ("Version", "2011-06-15")].into_iter().chain(parameters),
    )
}

fn field(reply: &Reply, name: &str) -> Result<String, Error> {
    if reply.status != 200 {
        return Err(reply.failure(xml_text(&reply.body, "Code").as_deref()));
    }
    xml_text(&reply.body, name).ok_or_else(|| reply.malformed())
}
