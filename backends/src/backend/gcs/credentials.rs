//! Finds a Google access token in the order that Terraform does.

use reqsign_google::{
    AuthorizedUserCredentialProvider, Credential, ServiceAccountTokenCredentialProvider, StaticCredentialProvider,
    VmMetadataCredentialProvider,
};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tfwave_fetch::http::Request;

use crate::access::{Bridge, Expiring, Keyring, ServiceReply};
use crate::arguments::Arguments;
use crate::error::Error;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const GCLOUD_FILE: &str = "~/.config/gcloud/application_default_credentials.json";

#[derive(Default)]
pub(crate) struct Keyrings {
    /// By the `credentials` argument.
    own: Keyring<Option<String>, String>,
    /// By the caller's token, the service account and the delegates.
    impersonated: Keyring<(String, String, Vec<String>), String>,
}

impl Keyrings {
    pub(super) fn token(&self, arguments: Arguments<'_>, bridge: &Bridge) -> Result<String, Error> {
        let env = &bridge.env;
        let given = arguments.text_or("credentials", env, "GOOGLE_BACKEND_CREDENTIALS GOOGLE_CREDENTIALS")?;
        let token = match arguments.text_or("access_token", env, "GOOGLE_OAUTH_ACCESS_TOKEN")? {
            Some(token) => token,
            None => self.own.get(env, given.clone(), || own_token(bridge, given))?,
        };
        let variables = "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT GOOGLE_IMPERSONATE_SERVICE_ACCOUNT";
        let Some(account) = arguments.text_or("impersonate_service_account", env, variables)? else {
            return Ok(token);
        };
        let delegates = arguments.list("impersonate_service_account_delegates")?;
        self.impersonated.get(env, (token.clone(), account.clone(), delegates.clone()), || {
            impersonate(bridge, &token, &account, &delegates)
                .map_err(|error| error.while_signing_in(&format!("{account} cannot be impersonated.")))
        })
    }
}

/// `given` is a credentials file's path or its text.
fn own_token(bridge: &Bridge, given: Option<String>) -> Result<Expiring<String>, Error> {
    let env = &bridge.env;
    let credential = match (given, env.var("GOOGLE_APPLICATION_CREDENTIALS")) {
        (Some(text), _) if text.trim_start().starts_with('{') => exchange(bridge, &text)?,
        (Some(path), _) => exchange(bridge, &env.read("`credentials`", &path)?)?,
        (None, Some(path)) => exchange(bridge, &env.read("GOOGLE_APPLICATION_CREDENTIALS", &path)?)?,
        (None, None) if env.path(GCLOUD_FILE).exists() => exchange(bridge, &env.read("gcloud's login", GCLOUD_FILE)?)?,
        (None, None) => ask_instance(bridge)?,
    };
    let token = credential.token.ok_or_else(|| Error::credentials("The Google credentials gave no access token."))?;
    Ok(Expiring { value: token.access_token, expires: token.expires_at })
}

/// Off Google Cloud nothing ever answers, so a failure is not one that passes.
fn ask_instance(bridge: &Bridge) -> Result<Credential, Error> {
    let not_found = "No Google credentials are in the arguments, the environment, gcloud's application \
        default login or instance metadata.";
    let found = bridge.provide("Instance metadata", VmMetadataCredentialProvider::new().with_scope(SCOPE));
    found.map_err(|_| Error::credentials(not_found))
}

/// Trades a credentials file for a token, at the file's own `token_uri` if it has one.
fn exchange(bridge: &Bridge, text: &str) -> Result<Credential, Error> {
    let invalid = || Error::credentials("The Google credentials are not a valid credentials file.");
    let file: Json = serde_json::from_str(text).map_err(|_| invalid())?;
    let token_uri = file["token_uri"].as_str().unwrap_or("https://oauth2.googleapis.com/token");
    match file["type"].as_str() {
        Some("service_account") => {
            let account = Deserialize::deserialize(&file).map_err(|_| invalid())?;
            let provider = ServiceAccountTokenCredentialProvider::new(account).with_scope(SCOPE);
            bridge.provide("The service account's key", provider.with_token_uri(token_uri).map_err(|_| invalid())?)
        }
        Some("authorized_user") => {
            let provider =
                AuthorizedUserCredentialProvider::new(Deserialize::deserialize(&file).map_err(|_| invalid())?);
            bridge.provide("The Google user's login", provider.with_token_uri(token_uri).map_err(|_| invalid())?)
        }
        _ => bridge.provide("The Google credentials file", StaticCredentialProvider::new(text).with_scope(SCOPE)),
    }
}

fn impersonate(bridge: &Bridge, token: &str, account: &str, delegates: &[String]) -> Result<Expiring<String>, Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Granted {
        access_token: String,
        expire_time: String,
    }

    let resource = |account: &str| format!("projects/-/serviceAccounts/{account}");
    let api = bridge.env.var("GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT");
    let api = api.as_deref().unwrap_or("https://iamcredentials.googleapis.com/v1").trim_end_matches('/');
    let body = json!({"scope": [SCOPE], "delegates": delegates.iter().map(|it| resource(it)).collect::<Vec<_>>()});
    let url = format!("{api}/{}:generateAccessToken", resource(account));
    let granted: Granted =
        bridge.client.send(Request::post(&url, "application/json", body.to_string()).bearer(token))?.json()?;
    Ok(Expiring { value: granted.access_token, expires: granted.expire_time.parse().ok() })
}
