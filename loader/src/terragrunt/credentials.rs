//! Whom a unit acts as: the auth provider command, `iam_role`, and the functions that ask AWS.

use std::collections::BTreeMap;

use serde::Deserialize;
use tfwave_core::diagnostic::Fault;
use tfwave_core::value::{Cause, Type, Value};

use super::block::Block;
use super::config::Layer;
use super::functions::{Answer, failure};
use super::variables::{AUTH_PROVIDER, ROLE, ROLE_DURATION, ROLE_SESSION, ROLE_TOKEN, Variable};
use super::{Checked, Config, Stop};

type Env = Vec<(String, String)>;

/// What Terragrunt asks of AWS. Each call takes the variables that a unit adds to the environment.
pub trait Aws: Send + Sync {
    fn caller(&self, env: &[(String, String)]) -> Result<AwsCaller, Fault>;

    /// Empty if the account has none.
    fn account_alias(&self, env: &[(String, String)]) -> Result<String, Fault>;

    fn assume(&self, env: &[(String, String)], role: &AwsRole) -> Result<AwsKeys, Fault>;
}

#[derive(Clone)]
pub struct AwsCaller {
    pub account: String,
    pub arn: String,
    pub user_id: String,
}

/// The names are those in the reply of an auth provider command.
#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
pub struct AwsRole {
    #[serde(rename = "roleARN")]
    pub arn: String,
    #[serde(rename = "roleSessionName")]
    pub session_name: Option<String>,
    #[serde(rename = "duration")]
    pub seconds: Option<u64>,
    /// The token itself, or the path of a file that holds it.
    #[serde(rename = "webIdentityToken")]
    pub web_identity_token: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub struct AwsKeys {
    pub access_key_id: String,
    pub secret_access_key: String,
    #[serde(default)]
    pub session_token: String,
}

impl AwsKeys {
    fn into_env(self) -> [(String, String); 4] {
        [
            ("AWS_ACCESS_KEY_ID", self.access_key_id),
            ("AWS_SECRET_ACCESS_KEY", self.secret_access_key),
            ("AWS_SECURITY_TOKEN", self.session_token.clone()),
            ("AWS_SESSION_TOKEN", self.session_token),
        ]
        .map(|(name, text)| (name.to_owned(), text))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provided {
    aws_credentials: Option<AwsKeys>,
    aws_role: Option<AwsRole>,
    envs: Option<BTreeMap<String, String>>,
}

impl<'a> Config<'_, 'a> {
    /// What `tfwave.toml` and then the auth provider command add to the environment in which the unit is read.
    pub(super) fn ambient(&self) -> Checked<Env> {
        let (reading, repository) = (self.reading, self.reading.repository);
        let mut env = self.env.to_vec();
        let Some((name, line)) = AUTH_PROVIDER.find(&repository.environment) else { return Ok(env) };
        let Some((commands, aws)) = repository.terragrunt.commands.as_ref().zip(repository.terragrunt.aws.as_ref())
        else {
            let detail = format!("{name} names a program to run, so it needs --allow-run-cmd.");
            return if reading.is_lenient { Ok(env) } else { Err(Stop::refused("Command is not allowed", detail)) };
        };
        let fail = |problem: &str| Stop::refused("Auth provider command failed", format!("{name}: {problem}"));
        let words = shlex::split(line).ok_or_else(|| fail("A quote is not closed."))?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let reply = commands.remember(&self.unit, &words, |words| reading.output(words, &self.unit, &env));
        // The parser's own message might quote a secret.
        let provided: Provided = serde_json::from_str(&reply.map_err(|problem| fail(&problem))?)
            .map_err(|_| fail("Its reply is not the JSON that Terragrunt expects."))?;
        let assumed = provided.aws_role.filter(|_| provided.aws_credentials.is_none()).map(|it| aws.assume(&env, &it));
        let keys = provided.aws_credentials.or(assumed.transpose().map_err(|fault| fail(fault.detail()))?);
        env.extend(provided.envs.into_iter().flatten().chain(keys.into_iter().flat_map(AwsKeys::into_env)));
        Ok(env)
    }

    /// [`Self::ambient`], and the keys of the unit's role.
    pub fn credentials(&self) -> Checked<Env> {
        self.as_role(self.role(&self.merged())?)
    }

    fn as_role(&self, role: Option<AwsRole>) -> Checked<Env> {
        let mut env = self.ambient()?;
        if let Some(role) = role {
            let keys = self.aws()?.assume(&env, &role).map_err(|fault| {
                Stop::refused("Role cannot be assumed", format!("The unit acts as {}. {}", role.arn, fault.detail()))
            })?;
            env.extend(keys.into_env());
        }
        Ok(env)
    }

    fn aws(&self) -> Checked<&dyn Aws> {
        let aws = self.reading.repository.terragrunt.aws.as_deref();
        aws.ok_or_else(|| {
            Stop::refused("No credentials", "This command asks nothing of AWS, and the unit needs it to.")
        })
    }

    /// The environment's settings win over those in `layers`.
    fn role(&self, layers: &[&Layer<'a>]) -> Checked<Option<AwsRole>> {
        let (environment, top) = (&self.reading.repository.environment, Block::top(self, layers));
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
        let seconds = setting(ROLE_DURATION, "iam_assume_role_duration")?.map(|text| text.parse()).transpose();
        Ok(Some(AwsRole {
            arn,
            session_name: setting(ROLE_SESSION, "iam_assume_role_session_name")?,
            seconds: seconds.map_err(|_| top.invalid("iam_assume_role_duration", "must be a number of seconds"))?,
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
    pub(super) fn ask_aws(&self, layer: &Layer<'a>, function: &str) -> Checked<Answer<'a>> {
        let reading = self.reading;
        let ask = || {
            let aws = self.aws()?;
            let env = self.as_role(self.role_of_functions(layer)?)?;
            Ok(match function {
                "get_aws_account_alias" => aws.account_alias(&env),
                "get_aws_account_id" => aws.caller(&env).map(|caller| caller.account),
                "get_aws_caller_identity_arn" => aws.caller(&env).map(|caller| caller.arn),
                _ => aws.caller(&env).map(|caller| caller.user_id),
            })
        };
        let answer: Checked<Result<Value<'a>, Fault>> = ask().map(|text| text.map(|text| reading.arena.string(&text)));
        match answer {
            Err(_) | Ok(Err(_)) if reading.is_lenient => {
                Ok(Ok(reading.lacking(&Type::String, Cause::Data, &format!("{function}()"))))
            }
            answer => Ok(answer?.map_err(|fault| failure(format!("{function} got no answer. {}", fault.detail())))),
        }
    }
}
