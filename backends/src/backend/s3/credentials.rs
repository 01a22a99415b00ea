//! Finds AWS credentials in the order that Terraform does.
//!
//! The first source that is configured is the only one tried, so a failure never leads on to another identity.

use std::path::PathBuf;

use reqsign_aws_v4::{Credential, ECSCredentialProvider, SSOCredentialProvider};
use serde::Deserialize;

use super::instance::MetadataService;
use super::profiles::{Profiles, Section};
use super::service::{Keys, Service, Services};
use super::sts::{self, AwsCaller, Role};
use crate::access::{Bridge, Expiring, Keyring, RootEnv};
use crate::arguments::Arguments;
use crate::error::Error;

#[derive(Default)]
pub(crate) struct Keyrings {
    keys: Keyring<Chain, Keys>,
    callers: Keyring<(Chain, Service), AwsCaller>,
    aliases: Keyring<(Chain, Service), String>,
}

/// The way to some keys. It stays the same when they are renewed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Chain {
    Source(Source),
    Role(Box<Chain>, Service, Role),
}

/// Where the first keys of a chain of roles come from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Keys(Keys),
    WebToken(Service, Role, String),
    WebTokenFile(Service, Role, String),
    Sso { profile: String, config_file: Option<PathBuf>, url: Option<String> },
    Process(String),
    Container,
    Instance(MetadataService),
}

impl Chain {
    pub fn find(
        arguments: Arguments<'_>,
        env: &RootEnv,
        profiles: &Profiles,
        services: &Services,
    ) -> Result<Self, Error> {
        let roles = Vec::from_iter(Role::of_backend(arguments)?);
        let mut search = Search { arguments, env, profiles, services, visited: Vec::new(), roles };
        let source = Self::Source(search.source()?);
        Ok(search.roles.into_iter().rfold(source, |base, role| Self::Role(Box::new(base), services.sts.clone(), role)))
    }

    /// A program may read any variable, but roots with equal keys or tokens can share what comes of them.
    fn sharing(&self, env: &RootEnv) -> RootEnv {
        match self {
            Self::Role(base, ..) => base.sharing(env),
            Self::Source(Source::Keys(_) | Source::WebToken(..) | Source::Instance(_)) => env.without_overrides(),
            Self::Source(_) => env.clone(),
        }
    }
}

impl Keyrings {
    pub(super) fn keys(&self, bridge: &Bridge, chain: &Chain) -> Result<Keys, Error> {
        self.keys.get(&chain.sharing(&bridge.env), chain.clone(), || match chain {
            Chain::Source(source) => source.keys(bridge),
            Chain::Role(base, sts, role) => role.assume(sts, &self.keys(bridge, base)?),
        })
    }

    pub(super) fn caller(&self, bridge: &Bridge, chain: &Chain, sts: &Service) -> Result<AwsCaller, Error> {
        let ask = || sts::caller(sts, &self.keys(bridge, chain)?).map(Expiring::never);
        self.callers.get(&chain.sharing(&bridge.env), (chain.clone(), sts.clone()), ask)
    }

    pub(super) fn account_alias(&self, bridge: &Bridge, chain: &Chain, iam: &Service) -> Result<String, Error> {
        let ask = || sts::account_alias(iam, &self.keys(bridge, chain)?).map(Expiring::never);
        self.aliases.get(&chain.sharing(&bridge.env), (chain.clone(), iam.clone()), ask)
    }
}

/// The walk from the backend's arguments, through profiles, to a source.
struct Search<'s> {
    arguments: Arguments<'s>,
    env: &'s RootEnv,
    profiles: &'s Profiles,
    services: &'s Services,
    visited: Vec<&'s str>,
    /// The roles met on the way, the last to be assumed first.
    roles: Vec<Role>,
}

impl<'s> Search<'s> {
    fn source(&mut self) -> Result<Source, Error> {
        let arguments = self.arguments;
        let env = self.env;
        if arguments.has("assume_role_with_web_identity") {
            return self.web_identity();
        }
        match (arguments.text("access_key")?, arguments.text("secret_key")?) {
            (Some(id), Some(secret)) => {
                return Ok(Source::Keys(Keys { id, secret, session_token: arguments.text("token")? }));
            }
            (Some(_), None) => return Err(arguments.missing("secret_key")),
            (None, Some(_)) => return Err(arguments.missing("access_key")),
            (None, None) => {}
        }
        // A profile that the backend names outranks the environment, and one that AWS_PROFILE names does not.
        if arguments.text("profile")?.is_none() || arguments.flag("use_legacy_workflow")? == Some(true) {
            if let Some(keys) = self.environment_keys() {
                return Ok(Source::Keys(keys));
            }
            if let Some(path) = env.var("AWS_WEB_IDENTITY_TOKEN_FILE") {
                let arn = env.var("AWS_ROLE_ARN");
                let arn = arn.ok_or_else(|| Error::credentials("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN."))?;
                let role = Role::new(arn, env.var("AWS_ROLE_SESSION_NAME"));
                return Ok(Source::WebTokenFile(self.services.sts.clone(), role, path));
            }
        }
        self.follow_profiles()
    }

    fn web_identity(&self) -> Result<Source, Error> {
        let names = "role_arn duration policy policy_arns session_name web_identity_token web_identity_token_file";
        let given = self.arguments.nested("assume_role_with_web_identity", names)?;
        let env = self.env;
        let session_name = given.text_or("session_name", env, "AWS_ROLE_SESSION_NAME")?;
        let role = Role::of_arguments(given, given.required_or("role_arn", env, "AWS_ROLE_ARN")?, session_name)?;
        let sts = self.services.sts.clone();
        let variable = if given.has("web_identity_token_file") { "" } else { "AWS_WEB_IDENTITY_TOKEN" };
        Ok(match given.text_or("web_identity_token", env, variable)? {
            Some(token) => Source::WebToken(sts, role, token),
            None => {
                let path = given.required_or("web_identity_token_file", env, "AWS_WEB_IDENTITY_TOKEN_FILE")?;
                Source::WebTokenFile(sts, role, path)
            }
        })
    }

    fn environment_keys(&self) -> Option<Keys> {
        let env = self.env;
        Some(Keys {
            id: env.var("AWS_ACCESS_KEY_ID AWS_ACCESS_KEY")?,
            secret: env.var("AWS_SECRET_ACCESS_KEY AWS_SECRET_KEY")?,
            session_token: env.var("AWS_SESSION_TOKEN"),
        })
    }

    fn follow_profiles(&mut self) -> Result<Source, Error> {
        let mut name = self.profiles.selected_name.as_str();
        let mut profile = self.profiles.selected();
        loop {
            let refuse = |problem: &str| Error::credentials(format!("The AWS profile `{name}` {problem}."));
            // A profile may be its own source, if it has keys beside its role.
            if self.visited.contains(&name) {
                return self.own_source(name, profile)?.ok_or_else(|| refuse("is its own source, and has no keys"));
            }
            self.visited.push(name);
            let role = Role::of_profile(profile);
            if let Some((role, path)) = role.clone().zip(profile.text("web_identity_token_file")) {
                return Ok(Source::WebTokenFile(self.services.sts.clone(), role, path));
            }
            if role.is_some() && profile.get("mfa_serial").is_some() {
                return Err(refuse("has `mfa_serial`, and like Terraform, tfwave cannot ask for a code"));
            }
            self.roles.extend(role);
            let ends_chain = self.visited.len() > 1 && profile.get("aws_access_key_id").is_some();
            match profile.get("source_profile").filter(|_| !ends_chain) {
                Some(next) => (name, profile) = (next, self.profiles.get(next)?),
                None => {
                    return match self.own_source(name, profile)? {
                        Some(source) => Ok(source),
                        None if self.visited.len() > 1 => Err(refuse("is a source, but has no credentials")),
                        None => self.machine(),
                    };
                }
            }
        }
    }

    fn own_source(&self, name: &str, profile: &Section) -> Result<Option<Source>, Error> {
        if let Some((id, secret)) = profile.text("aws_access_key_id").zip(profile.text("aws_secret_access_key")) {
            return Ok(Some(Source::Keys(Keys { id, secret, session_token: profile.text("aws_session_token") })));
        }
        let refuse = |problem: &str| Error::credentials(format!("The AWS profile `{name}` {problem}."));
        Ok(match profile.get("credential_source") {
            Some("Environment") => {
                Some(Source::Keys(self.environment_keys().ok_or_else(|| refuse("needs keys in the environment"))?))
            }
            Some("EcsContainer") => Some(Source::Container),
            Some("Ec2InstanceMetadata") => Some(self.instance()?),
            Some(_) => return Err(refuse("has an unknown `credential_source`")),
            None if profile.get("sso_account_id").is_some() => Some(Source::Sso {
                profile: name.to_owned(),
                config_file: profile.config_file.clone(),
                url: self.services.sso_url.clone(),
            }),
            None if profile.get("login_session").is_some() => {
                return Err(refuse("has `login_session`, which tfwave cannot use"));
            }
            None => profile.text("credential_process").map(Source::Process),
        })
    }

    fn machine(&self) -> Result<Source, Error> {
        match self.env.var("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI") {
            Some(_) => Ok(Source::Container),
            None => self.instance(),
        }
    }

    fn instance(&self) -> Result<Source, Error> {
        let skipped = self.arguments.flag("skip_metadata_api_check")?;
        if skipped == Some(true) || self.env.is_true("AWS_EC2_METADATA_DISABLED") {
            return Err(Error::credentials(format!("{NOT_FOUND} Instance metadata is turned off.")));
        }
        MetadataService::new(self.arguments, self.env, self.profiles.selected()).map(Source::Instance)
    }
}

const NOT_FOUND: &str = "No AWS credentials are in the arguments, the environment or the profile.";

impl Source {
    fn keys(&self, bridge: &Bridge) -> Result<Expiring<Keys>, Error> {
        let credential = match self {
            Source::Keys(keys) => return Ok(Expiring::never(keys.clone())),
            Source::WebToken(sts, role, token) => return role.assume_with_token(sts, token),
            Source::WebTokenFile(sts, role, path) => return role.assume_with_token_file(sts, &bridge.env, path),
            Source::Process(command) => return run_process(bridge, command),
            Source::Sso { profile, config_file, url } => {
                let mut bridge = bridge.clone();
                let config_file = config_file.as_ref().map(|path| path.display().to_string());
                bridge.env.overrides.extend(config_file.map(|path| ("AWS_CONFIG_FILE".to_owned(), path)));
                let mut provider = SSOCredentialProvider::new().with_profile(profile);
                if let Some(url) = url {
                    provider = provider.with_endpoint(format!("{url}/federation/credentials"));
                }
                bridge.provide(&format!("The SSO session of the AWS profile `{profile}`"), provider)?
            }
            Source::Container => bridge.provide("The container's endpoint", ECSCredentialProvider::new())?,
            // Off EC2 nothing ever answers, so this is not a fault that passes.
            Source::Instance(service) => {
                let found = service.keys(&bridge.client);
                return found
                    .map_err(|error| Error::credentials(format!("{NOT_FOUND} Instance metadata gave none. {error}")));
            }
        };
        let Credential { access_key_id: id, secret_access_key: secret, session_token, expires_in } = credential;
        Ok(Expiring { value: Keys { id, secret, session_token }, expires: expires_in })
    }
}

/// The command goes through the shell, as it does for Terraform.
fn run_process(bridge: &Bridge, command: &str) -> Result<Expiring<Keys>, Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Printed {
        version: u32,
        access_key_id: String,
        secret_access_key: String,
        session_token: Option<String>,
        expiration: Option<String>,
    }

    let output = bridge.run("The AWS profile's `credential_process`", "sh", &["-c", command])?;
    let printed = serde_json::from_slice::<Printed>(&output).ok().filter(|printed| printed.version == 1);
    let printed =
        printed.ok_or_else(|| Error::credentials("`credential_process` printed no credentials of version 1."))?;
    let session_token = printed.session_token.filter(|token| !token.is_empty());
    let keys = Keys { id: printed.access_key_id, secret: printed.secret_access_key, session_token };
    Ok(Expiring { value: keys, expires: printed.expiration.and_then(|text| text.parse().ok()) })
}
