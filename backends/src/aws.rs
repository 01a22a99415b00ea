//! What Terragrunt asks of AWS, with the credentials in a root's environment.

use serde_json::{Value as Json, json};

use crate::arguments::Arguments;
use crate::backend::s3::{AwsCaller, Session};
use crate::error::Error;
use crate::store::RootStates;

/// A role to assume.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct AwsRole {
    pub arn: String,
    /// In seconds.
    pub duration: Option<u32>,
    pub session_name: Option<String>,
    /// The token itself, or the path of a file that holds it. With one, no other credentials are needed.
    pub web_identity_token: Option<String>,
}

/// AWS is asked each question once a run, and for a role again when its keys are about to expire.
impl RootStates<'_> {
    pub fn aws_caller(&self) -> Result<AwsCaller, Error> {
        self.ask_aws(&json!({}), |session| session.caller())
    }

    /// Empty if the account has none.
    pub fn aws_account_alias(&self) -> Result<String, Error> {
        self.ask_aws(&json!({}), |session| session.account_alias())
    }

    /// The environment variables that make a program act as `role`.
    pub fn aws_role_variables(&self, role: &AwsRole) -> Result<Vec<(String, String)>, Error> {
        let duration = role.duration.map(|seconds| format!("{seconds}s"));
        let mut given = json!({"role_arn": role.arn, "duration": duration, "session_name": role.session_name});
        let config = match role.web_identity_token.as_deref().filter(|token| !token.is_empty()) {
            Some(token) => {
                let is_path = self.env().path(token).is_file();
                given[if is_path { "web_identity_token_file" } else { "web_identity_token" }] = token.into();
                json!({"assume_role_with_web_identity": given})
            }
            None => json!({"assume_role": given}),
        };
        let keys = self.ask_aws(&config, |session| session.keys())?;
        let token = keys.session_token.unwrap_or_default();
        let variables = [
            ("AWS_ACCESS_KEY_ID", keys.id),
            ("AWS_SECRET_ACCESS_KEY", keys.secret),
            ("AWS_SESSION_TOKEN", token.clone()),
            ("AWS_SECURITY_TOKEN", token),
        ];
        Ok(variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// `config` holds settings of the `s3` backend.
    fn ask_aws<T>(&self, config: &Json, ask: impl Fn(&Session) -> Result<T, Error>) -> Result<T, Error> {
        Arguments::with_json("AWS", config, |arguments| {
            self.reading(None, |timed| ask(&Session::in_any_region(&timed.config_of("s3", arguments))?))
        })
    }
}
