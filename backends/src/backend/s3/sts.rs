//! Assuming roles in AWS, and asking who we are.

use tfwave_fetch::http::{Reply, Request};

use super::profiles::Section;
use super::service::{Keys, Service};
use crate::access::{Expiring, RootEnv, ServiceReply, xml_text};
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

    /// The role that a backend assumes with the credentials that it has found, if any.
    pub fn of_backend(arguments: Arguments<'_>) -> Result<Option<Self>, Error> {
        if arguments.has("assume_role") {
            if arguments.has("role_arn") {
                return Err(arguments.invalid("role_arn", "cannot be given together with `assume_role`"));
            }
            let names = "role_arn duration external_id policy policy_arns session_name source_identity tags \
                transitive_tag_keys";
            let given = arguments.nested("assume_role", names)?;
            return Self::of_arguments(given, given.required("role_arn")?, given.text("session_name")?).map(Some);
        }
        let Some(arn) = arguments.text("role_arn")? else { return Ok(None) };
        let mut role = Self::new(arn, arguments.text("session_name")?);
        role.add("DurationSeconds", arguments.text("assume_role_duration_seconds")?.filter(|seconds| seconds != "0"));
        role.add_conditions(arguments, "assume_role_")?;
        Ok(Some(role))
    }

    /// The role of `assume_role` or `assume_role_with_web_identity`.
    pub fn of_arguments(arguments: Arguments<'_>, arn: String, session_name: Option<String>) -> Result<Self, Error> {
        let mut role = Self::new(arn, session_name);
        let duration = arguments.text("duration")?.map(|text| text.parse::<jiff::SignedDuration>()).transpose();
        let duration = duration.map_err(|_| arguments.invalid("duration", "must be a duration such as 1h30m"))?;
        role.add("DurationSeconds", duration.map(|duration| duration.as_secs().to_string()));
        role.add("SourceIdentity", arguments.text("source_identity")?);
        role.add_conditions(arguments, "")?;
        Ok(role)
    }

    /// Outside `assume_role`, most of these arguments have a `prefix`.
    fn add_conditions(&mut self, arguments: Arguments<'_>, prefix: &str) -> Result<(), Error> {
        self.add("ExternalId", arguments.text("external_id")?);
        self.add("Policy", arguments.text(&format!("{prefix}policy"))?);
        for (number, arn) in (1..).zip(arguments.list(&format!("{prefix}policy_arns"))?) {
            self.add(&format!("PolicyArns.member.{number}.arn"), Some(arn));
        }
        for (number, (key, value)) in (1..).zip(arguments.map(&format!("{prefix}tags"))?) {
            self.add(&format!("Tags.member.{number}.Key"), Some(key.to_owned()));
            self.add(&format!("Tags.member.{number}.Value"), Some(value));
        }
        for (number, key) in (1..).zip(arguments.list(&format!("{prefix}transitive_tag_keys"))?) {
            self.add(&format!("TransitiveTagKeys.member.{number}"), Some(key));
        }
        Ok(())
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
        self.session(sts.client.send(self.request(sts, "AssumeRoleWithWebIdentity", token)).map_err(Error::from))
    }

    pub fn assume_with_token_file(&self, sts: &Service, env: &RootEnv, path: &str) -> Result<Expiring<Keys>, Error> {
        self.assume_with_token(sts, &env.read("the web identity token", path)?)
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

/// Whose credentials are in use. A stand-in for AWS may leave all but the account empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AwsCaller {
    pub account: String,
    pub arn: String,
    pub user_id: String,
}

pub(super) fn caller(sts: &Service, keys: &Keys) -> Result<AwsCaller, Error> {
    let caller = sts.send(request(sts, "GetCallerIdentity", []), keys).and_then(|reply| {
        let optional = |name| xml_text(&reply.body, name).unwrap_or_default();
        Ok(AwsCaller { account: field(&reply, "Account")?, arn: optional("Arn"), user_id: optional("UserId") })
    });
    caller.map_err(|error| error.while_signing_in("AWS does not say whose the credentials are."))
}

/// Empty if the account has none.
pub(super) fn account_alias(iam: &Service, keys: &Keys) -> Result<String, Error> {
    let request =
        Request::form(&format!("{}/", iam.url), [("Action", "ListAccountAliases"), ("Version", "2010-05-08")]);
    let alias = iam.send(request, keys).and_then(|reply| match reply.status {
        200 if reply.holds_element("AccountAliases") => Ok(xml_text(&reply.body, "member").unwrap_or_default()),
        _ => field(&reply, "member"),
    });
    alias.map_err(|error| error.while_signing_in("AWS does not give the account's alias."))
}

fn request<'a>(sts: &Service, action: &'a str, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> Request {
    Request::form(
        &format!("{}/", sts.url),
        [("Action", action), ("Version", "2011-06-15")].into_iter().chain(parameters),
    )
}

fn field(reply: &Reply, name: &str) -> Result<String, Error> {
    if reply.status != 200 {
        return Err(reply.error(xml_text(&reply.body, "Code").as_deref()));
    }
    xml_text(&reply.body, name).ok_or_else(|| reply.malformed())
}
