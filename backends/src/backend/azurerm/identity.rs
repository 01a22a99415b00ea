//! Gets Microsoft Entra tokens in the order that Terraform does.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqsign_core::time::Timestamp;
use serde_json::Value as Json;
use tfwave_fetch::http::{Client, Reply, Request, escape};

use super::certificate::Certificate;
use crate::access::{Bridge, Expiring, RootEnv, ServiceReply};
use crate::arguments::Arguments;
use crate::backend::names::server_url;
use crate::error::Error;

#[derive(Clone)]
pub(super) struct Token {
    pub text: String,
    /// The Azure CLI's current subscription.
    pub subscription: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Application { tenant: String, client: String, proof: Proof },
    Managed { url: String, client: Option<String> },
    Cli { tenant: Option<String>, subscription: Option<String> },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Proof {
    Certificate(Certificate),
    Secret(String),
    Assertion(String),
    /// An assertion to ask of GitHub Actions or, given a service connection, of Azure Pipelines.
    Pipeline {
        url: String,
        token: String,
        connection: Option<String>,
    },
}

/// Each of these arguments falls back on the variable `ARM_` and its name.
#[derive(Clone, Copy)]
struct Settings<'a>(Arguments<'a>, &'a RootEnv);

impl Settings<'_> {
    fn text(self, name: &str) -> Result<Option<String>, Error> {
        self.0.text_or(name, self.1, &format!("ARM_{}", name.to_uppercase()))
    }

    fn flag(self, name: &str) -> Result<Option<bool>, Error> {
        self.0.flag_or(name, self.1, &format!("ARM_{}", name.to_uppercase()))
    }

    fn certificate(self) -> Result<Option<Certificate>, Error> {
        let archive = match (self.text("client_certificate")?, self.text("client_certificate_path")?) {
            (Some(text), _) => (BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()))
                .map_err(|_| self.0.invalid("client_certificate", "must be in base64"))?,
            (None, Some(path)) => self.1.read_bytes("`client_certificate_path`", &path)?,
            (None, None) => return Ok(None),
        };
        Ok(Some(Certificate { archive, password: self.text("client_certificate_password")?.unwrap_or_default() }))
    }

    /// The setting, or the text of the file that its `_file_path` twin names.
    fn text_or_file(self, name: &str) -> Result<Option<String>, Error> {
        let twin = format!("{name}_file_path");
        let stored = self.text(&twin)?.map(|path| self.1.read(&format!("`{twin}`"), &path)).transpose()?;
        match (self.text(name)?, stored.as_deref().map(str::trim)) {
            (Some(given), Some(stored)) if given != stored => {
                Err(self.0.invalid(name, &format!("differs from `{twin}`")))
            }
            (given, stored) => Ok(given.or(stored.map(str::to_owned))),
        }
    }
}

impl Identity {
    pub fn new(arguments: Arguments<'_>, env: &RootEnv) -> Result<Self, Error> {
        let settings = Settings(arguments, env);
        let in_aks = settings.flag("use_aks_workload_identity")? == Some(true);
        let of_pod = |variable| env.var(variable).filter(|_| in_aks);
        let client = settings.text_or_file("client_id")?.or_else(|| of_pod("AZURE_CLIENT_ID"));
        let tenant = settings.text("tenant_id")?.or_else(|| of_pod("AZURE_TENANT_ID"));
        let proof = if let Some(certificate) = settings.certificate()? {
            Some(Proof::Certificate(certificate))
        } else if let Some(secret) = settings.text_or_file("client_secret")? {
            Some(Proof::Secret(secret))
        } else if let Some(path) = of_pod("AZURE_FEDERATED_TOKEN_FILE") {
            Some(Proof::Assertion(env.read("AZURE_FEDERATED_TOKEN_FILE", &path)?))
        } else if in_aks || settings.flag("use_oidc")? == Some(true) {
            Proof::federated(settings)?
        } else {
            None
        };
        if let (Some(tenant), Some(client), Some(proof)) = (tenant.clone(), client.clone(), proof) {
            Ok(Self::Application { tenant, client, proof })
        } else if settings.flag("use_msi")? == Some(true) {
            let usual = || "http://169.254.169.254/metadata/identity/oauth2/token".to_owned();
            Ok(Self::Managed { url: settings.text("msi_endpoint")?.unwrap_or_else(usual), client })
        } else if settings.flag("use_cli")? != Some(false) {
            Ok(Self::Cli { tenant, subscription: settings.text("subscription_id")? })
        } else {
            Err(Error::credentials("No way to sign in to Azure is fully configured, and `use_cli` is off."))
        }
    }

    pub fn token(&self, bridge: &Bridge, login: &str, resource: &str) -> Result<Expiring<Token>, Error> {
        let token = match self {
            Self::Application { tenant, client, proof } => {
                let url = format!("{login}/{}/oauth2/v2.0/token", escape(tenant));
                proof.fields(&bridge.client, client, &url).and_then(|mut fields| {
                    fields.push(("grant_type", "client_credentials".to_owned()));
                    fields.extend([("client_id", client.clone()), ("scope", format!("{resource}/.default"))]);
                    granted(&bridge.client.send(Request::form(&url, fields))?)
                })
            }
            Self::Managed { url, client } => {
                let mut url = server_url("`msi_endpoint`", url)?;
                let fields = [("api-version", "2018-02-01"), ("resource", resource)].into_iter();
                url.query_pairs_mut().extend_pairs(fields.chain(client.as_deref().map(|id| ("client_id", id))));
                bridge
                    .client
                    .send(Request::get(url.as_str()).header("metadata", "true"))
                    .map_err(Error::from)
                    .and_then(|reply| granted(&reply))
            }
            Self::Cli { tenant, subscription } => {
                // The CLI takes a subscription or a tenant, but not both.
                let subscription = subscription.as_deref().map(|id| ["--subscription", id]);
                ask_cli(bridge, resource, subscription.or(tenant.as_deref().map(|id| ["--tenant", id])))
            }
        };
        token.map_err(|error| error.while_signing_in("Signing in to Azure failed."))
    }
}

impl Proof {
    fn federated(settings: Settings<'_>) -> Result<Option<Self>, Error> {
        if let Some(assertion) = settings.text_or_file("oidc_token")? {
            return Ok(Some(Self::Assertion(assertion)));
        }
        let setting = |name, variables| Ok::<_, Error>(settings.text(name)?.or_else(|| settings.1.var(variables)));
        let url = setting("oidc_request_url", "ACTIONS_ID_TOKEN_REQUEST_URL SYSTEM_OIDCREQUESTURI")?;
        let token = setting("oidc_request_token", "ACTIONS_ID_TOKEN_REQUEST_TOKEN SYSTEM_ACCESSTOKEN")?;
        let variables = "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID AZURESUBSCRIPTION_SERVICE_CONNECTION_ID";
        let connection = setting("ado_pipeline_service_connection_id", variables)?;
        Ok(url.zip(token).map(|(url, token)| Self::Pipeline { url, token, connection }))
    }

    /// The fields of a token request that prove to `token_url` that `application` asks.
    fn fields(
        &self,
        client: &Client,
        application: &str,
        token_url: &str,
    ) -> Result<Vec<(&'static str, String)>, Error> {
        let assertion = match self {
            Self::Certificate(certificate) => certificate.assertion(application, token_url)?,
            Self::Secret(secret) => return Ok(vec![("client_secret", secret.clone())]),
            Self::Assertion(assertion) => assertion.trim().to_owned(),
            Self::Pipeline { url, token, connection } => ask_pipeline(client, url, token, connection.as_deref())?,
        };
        let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
        Ok(vec![("client_assertion_type", kind.to_owned()), ("client_assertion", assertion)])
    }
}

fn ask_pipeline(client: &Client, url: &str, token: &str, connection: Option<&str>) -> Result<String, Error> {
    let mut url = server_url("`oidc_request_url`", url)?;
    let mut default_to = |name: &str, value: &str| {
        if !url.query_pairs().any(|(present, _)| present == name) {
            url.query_pairs_mut().append_pair(name, value);
        }
    };
    let (request, field) = if let Some(connection) = connection {
        default_to("api-version", "7.1");
        default_to("serviceConnectionId", connection);
        (Request::post(url.as_str(), "application/json", String::new()), "oidcToken")
    } else {
        default_to("audience", "api://AzureADTokenExchange");
        (Request::get(url.as_str()), "value")
    };
    let reply = client.send(request.bearer(token))?;
    reply.json::<Json>()?[field].as_str().map(str::to_owned).ok_or_else(|| reply.malformed())
}

fn granted(reply: &Reply) -> Result<Expiring<Token>, Error> {
    let body: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
    if reply.status != 200 {
        let number = body["error_codes"][0].as_u64().map(|number| format!("AADSTS{number}"));
        return Err(reply.error(number.as_deref().or(body["error"].as_str())));
    }
    let text = body["access_token"].as_str().ok_or_else(|| reply.malformed())?.to_owned();
    // Entra gives the lifetime as a number, and the managed identity endpoint as a string.
    let seconds = body["expires_in"].to_string().trim_matches('"').parse().unwrap_or(USUAL_LIFETIME);
    Ok(Expiring::after(Token { text, subscription: None }, seconds))
}

/// In seconds, for a token that does not say. The CLI hands out none with less time left.
const USUAL_LIFETIME: u32 = 300;

fn ask_cli(bridge: &Bridge, resource: &str, choice: Option<[&str; 2]>) -> Result<Expiring<Token>, Error> {
    let mut arguments = vec!["account", "get-access-token", "--output", "json", "--resource", resource];
    arguments.extend(choice.into_iter().flatten());
    let printed: Json = serde_json::from_slice(&bridge.run("The Azure CLI", "az", &arguments)?).unwrap_or_default();
    let text = printed["accessToken"].as_str().ok_or_else(|| Error::credentials("The Azure CLI printed no token."))?;
    let token = Token { text: text.to_owned(), subscription: printed["subscription"].as_str().map(str::to_owned) };
    Ok(match printed["expires_on"].as_i64().and_then(|second| Timestamp::from_second(second).ok()) {
        Some(end) => Expiring { value: token, expires: Some(end) },
        None => Expiring::after(token, USUAL_LIFETIME),
    })
}
