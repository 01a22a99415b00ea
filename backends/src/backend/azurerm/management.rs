//! A storage account as Azure Resource Manager knows it.

use serde_json::Value as Json;
use tfwave_fetch::http::{Client, Request, escape};

use super::cloud::Cloud;
use super::identity::Token;
use crate::access::{RootEnv, ServiceReply};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const API_VERSION: &str = "api-version=2023-01-01";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Account {
    name: String,
    url: String,
    token: String,
}

impl Account {
    pub fn new(
        arguments: Arguments<'_>,
        env: &RootEnv,
        cloud: &Cloud,
        name: &str,
        token: impl FnOnce() -> Result<Token, Error>,
    ) -> Result<Self, Error> {
        let needed = |name| arguments.invalid(name, "is required to look up the account's key or endpoint");
        let group = arguments.text("resource_group_name")?.ok_or_else(|| needed("resource_group_name"))?;
        let token = token()?;
        let subscription = arguments.text_or("subscription_id", env, "ARM_SUBSCRIPTION_ID")?.or(token.subscription);
        let subscription = subscription.ok_or_else(|| needed("subscription_id"))?;
        let group = format!("subscriptions/{}/resourceGroups/{}", escape(&subscription), escape(&group));
        let url = format!("{}/{group}/providers/Microsoft.Storage/storageAccounts/{name}", cloud.management);
        Ok(Self { name: name.to_owned(), url, token: token.text })
    }

    pub fn key(&self, client: &Client) -> Result<String, Error> {
        let request = Request::post(&format!("{}/listKeys?{API_VERSION}", self.url), "application/json", String::new());
        self.ask(client, request, "/keys/0/value", "key")
    }

    pub fn blob_endpoint(&self, client: &Client) -> Result<String, Error> {
        let request = Request::get(&format!("{}?{API_VERSION}", self.url));
        self.ask(client, request, "/properties/primaryEndpoints/blob", "endpoint")
    }

    fn ask(&self, client: &Client, request: Request, pointer: &str, what: &str) -> Result<String, Error> {
        let answer = client.send(request.bearer(&self.token)).map_err(Error::from).and_then(|reply| {
            if reply.status == 404 {
                return Err(Error::new(ErrorKind::NoStore, "It is not in that subscription and resource group."));
            }
            Ok(reply
                .json::<Json>()?
                .pointer(pointer)
                .and_then(Json::as_str)
                .ok_or_else(|| reply.malformed())?
                .to_owned())
        });
        answer.map_err(|error| error.at(&format_args!("the {what} of the storage account {}", self.name)))
    }
}
