//! Whom a unit acts as: the auth provider command, `iam_role`, and the functions that ask AWS.

use std::collections::BTreeMap;

use serde::Deserialize;
use tfwave_backends::{AwsRole, RootStates};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::value::{Cause, Type};

use super::Config;
use super::block::Block;
use super::functions::{Answer, failure};
use super::layers::Layer;
use crate::environment::{AUTH_PROVIDER, ROLE, ROLE_DURATION, ROLE_SESSION, ROLE_TOKEN, Variable};
use crate::error::{Checked, UnitError};

type Env = Vec<(String, String)>;

/// What an auth provider command prints.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provided {
    aws_credentials: Option<ProvidedKeys>,
    aws_role: Option<ProvidedRole>,
    envs: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
struct ProvidedKeys {
    access_key_id: String,
    secret_access_key: String,
    #[serde(default)]
    session_token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProvidedRole {
    #[serde(rename = "roleARN")]
    arn: String,
    role_session_name: Option<String>,
    duration: Option<u32>,
    web_identity_token: Option<String>,
}

impl From<ProvidedKeys> for Env {
    fn from(keys: ProvidedKeys) -> Self {
        let variables = [
            ("AWS_ACCESS_KEY_ID", keys.access_key_id),
            ("AWS_SECRET_ACCESS_KEY", keys.secret_access_key),
            ("AWS_SECURITY_TOKEN", keys.session_token.clone()),
            ("AWS_SESSION_TOKEN", keys.session_token),
        ];
        variables.map(|(name, text)| (name.to_owned(), text)).into()
    }
}

impl From<ProvidedRole> for AwsRole {
    fn from(role: ProvidedRole) -> Self {
        Self {
            arn: role.arn,
            duration: role.duration.filter(|&seconds| seconds > 0),
            session_name: role.role_session_name.filter(|name| !name.is_empty()),
            web_identity_token: role.web_identity_token,
        }
    }
}

impl<'a> Config<'_, 'a> {
    /// What `tfwave.toml` and then the auth provider command add to the environment in which the unit is read.
    pub(crate) fn ambient(&self) -> Checked<Env> {
        let reading = self.reading;
        let repository = self.reading.repository;
        let mut env = self.env.to_vec();
        let Some((name, line)) = AUTH_PROVIDER.find(&repository.environment) else { return Ok(env) };
        let Some(commands) = &reading.terragrunt.commands else {
            let detail = format!("{name} names a program to run, so it needs --allow-run-cmd.");
            return if reading.is_lenient {
                Ok(env)
            } else {
                Err(UnitError::refused(Code::CommandIsNotAllowed, detail))
            };
        };
        let fail = |error: &str| UnitError::refused(Code::AuthProviderCommandFailed, format!("{name}: {error}"));
        let words = shlex::split(line).ok_or_else(|| fail("A quote is not closed."))?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let reply = commands.remember(&self.unit, &words, |words| reading.output(words, &self.unit, &env));
        // The parser's own message might quote a secret.
        let provided: Provided = serde_json::from_str(&reply.map_err(|error| fail(&error))?)
            .map_err(|_| fail("Its reply is not the JSON that Terragrunt expects."))?;
        let keys = match (provided.aws_credentials, provided.aws_role) {
            (Some(keys), _) => keys.into(),
            (None, Some(role)) if !reading.is_lenient || self.aws(&env).is_some() => self.assume(&env, &role.into())?,
            (None, _) => Vec::new(),
        };
        reading.secrets.borrow_mut().add_keys(&keys);
        env.extend(provided.envs.into_iter().flatten().chain(keys));
        Ok(env)
    }

    /// [`Self::ambient`], and the keys of the unit's role.
    pub fn credentials(&self) -> Checked<Env> {
        self.as_role(self.role(&self.merged())?)
    }

    fn as_role(&self, role: Option<AwsRole>) -> Checked<Env> {
        let mut env = self.ambient()?;
        if let Some(role) = role {
            env.extend(self.assume(&env, &role)?);
        }
        Ok(env)
    }

    fn assume(&self, env: &[(String, String)], role: &AwsRole) -> Checked<Env> {
        let keys = self.aws(env).ok_or_else(no_credentials)?.aws_role_variables(role).map_err(|error| {
            let detail = format!("The unit acts as {}. {}", role.arn, Diagnostic::from(error).detail);
            UnitError::refused(Code::RoleCannotBeAssumed, detail)
        })?;
        self.reading.secrets.borrow_mut().add_keys(&keys);
        Ok(keys)
    }

    /// `None` for a command that uses no credentials.
    fn aws<'s>(&'s self, env: &'s [(String, String)]) -> Option<RootStates<'s>> {
        Some(self.reading.terragrunt.credentials.as_ref()?.root(&self.unit, env))
    }

    /// The environment's settings win over those in `layers`.
    fn role(&self, layers: &[&Layer<'a>]) -> Checked<Option<AwsRole>> {
        let environment = &self.reading.repository.environment;
        let top = Block::top(self, layers);
        let setting = |variable: Variable, name| -> Checked<Option<String>> {
            if let Some(text) = variable.get(environment) {
                return Ok(Some(text.to_owned()));
            }
            for value in top.values(name) {
                let text = top.settled(name, value?, &Type::String)?.as_str();
                if let Some(text) = text.filter(|text| !text.is_empty()) {
                    return Ok(Some(text.to_owned()));
                }
            }
            Ok(None)
        };
        let Some(arn) = setting(ROLE, "iam_role")? else { return Ok(None) };
        let duration = setting(ROLE_DURATION, "iam_assume_role_duration")?.map(|text| text.parse()).transpose();
        Ok(Some(AwsRole {
            arn,
            session_name: setting(ROLE_SESSION, "iam_assume_role_session_name")?,
            duration: duration.map_err(|_| top.invalid("iam_assume_role_duration", "must be a number of seconds"))?,
            web_identity_token: setting(ROLE_TOKEN, "iam_web_identity_token")?,
        }))
    }

    /// The role with which the functions in `layer` ask. As in Terragrunt, it comes from a reading without one.
    fn role_of_functions(&self, layer: &Layer<'a>) -> Checked<Option<AwsRole>> {
        if self.is_finding_role {
            return self.role(&[]);
        }
        let mut first = Config::open(self.reading, self.own.path(), &self.unit, self.env)?;
        first.is_finding_role = true;
        match first.includes.iter().find(|include| include.label == layer.label) {
            Some(include) => first.role(&[include]),
            None => first.role(&first.merged()),
        }
    }

    /// One of the `get_aws_*` functions.
    pub(crate) fn ask_aws(&self, layer: &Layer<'a>, function: &str) -> Checked<Answer<'a>> {
        let reading = self.reading;
        let ask = || {
            let env = self.as_role(self.role_of_functions(layer)?)?;
            let aws = self.aws(&env).ok_or_else(no_credentials)?;
            let answer = match function {
                "get_aws_account_alias" => aws.aws_account_alias(),
                "get_aws_account_id" => aws.aws_caller().map(|caller| caller.account),
                "get_aws_caller_identity_arn" => aws.aws_caller().map(|caller| caller.arn),
                _ => aws.aws_caller().map(|caller| caller.user_id),
            };
            let unanswered = |error| failure(format!("{function} got no answer. {}", Diagnostic::from(error).detail));
            Ok(answer.map(|text| reading.arena.string(&text)).map_err(unanswered))
        };
        match ask() {
            Err(_) | Ok(Err(_)) if reading.is_lenient => {
                Ok(Ok(reading.lacking(&Type::String, Cause::Data, &format!("{function}()"))))
            }
            answer => answer,
        }
    }
}

fn no_credentials() -> UnitError {
    UnitError::refused(Code::NoCredentials, "The unit needs an answer from AWS, and this command asks for none.")
}
