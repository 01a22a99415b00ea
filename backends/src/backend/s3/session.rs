//! The services and credentials that some AWS settings lead to.

use std::sync::Arc;

use tfwave_fetch::http::Transport;

use super::credentials::{Chain, Keyrings};
use super::profiles::Profiles;
use super::service::{Endpoints, Keys, Services};
use super::sts::AwsCaller;
use crate::access::{Bridge, RootEnv};
use crate::arguments::Arguments;
use crate::backend::Config;
use crate::error::{Error, ErrorKind};

pub(crate) struct Session {
    pub(super) services: Services,
    pub(super) bridge: Bridge,
    keyrings: Arc<Keyrings>,
    chain: Chain,
}

impl Session {
    /// For a backend, which must be given its region.
    pub fn new(config: &Config<'_>) -> Result<Self, Error> {
        Self::open(config, |endpoints| endpoints.region())
    }

    /// For the services that answer alike in all regions.
    pub fn in_any_region(config: &Config<'_>) -> Result<Self, Error> {
        Self::open(config, |endpoints| {
            let of_profile = || endpoints.profiles.selected().text("region");
            Ok(endpoints.region().ok().or_else(of_profile).unwrap_or_else(|| "us-east-1".to_owned()))
        })
    }

    fn open(config: &Config<'_>, region: impl FnOnce(Endpoints<'_>) -> Result<String, Error>) -> Result<Self, Error> {
        let &Config { arguments, ref env, shared, .. } = config;
        let profiles = Profiles::load(arguments, env)?;
        let bridge = config.bridge(&transport(arguments, env, &profiles)?)?;
        let endpoints = Endpoints { arguments, env, profiles: &profiles };
        let services = Services::new(endpoints, &region(endpoints)?, &bridge.client)?;
        let chain = Chain::find(arguments, env, &profiles, &services)?;
        let session = Self { services, bridge, keyrings: shared.get(), chain };
        session.check_account(arguments)?;
        Ok(session)
    }

    fn check_account(&self, arguments: Arguments<'_>) -> Result<(), Error> {
        let allowed = arguments.list("allowed_account_ids")?;
        let forbidden = arguments.list("forbidden_account_ids")?;
        if allowed.is_empty() && forbidden.is_empty() {
            return Ok(());
        }
        let account = self.caller()?.account;
        if forbidden.contains(&account) || !(allowed.is_empty() || allowed.contains(&account)) {
            let detail = format!("The credentials are for the AWS account {account}, which the backend rules out.");
            return Err(Error::new(ErrorKind::Denied, detail));
        }
        Ok(())
    }

    pub fn keys(&self) -> Result<Keys, Error> {
        self.keyrings.keys(&self.bridge, &self.chain)
    }

    pub fn caller(&self) -> Result<AwsCaller, Error> {
        self.keyrings.caller(&self.bridge, &self.chain, &self.services.sts)
    }

    pub fn account_alias(&self) -> Result<String, Error> {
        self.keyrings.account_alias(&self.bridge, &self.chain, &self.services.iam)
    }
}

fn transport(arguments: Arguments<'_>, env: &RootEnv, profiles: &Profiles) -> Result<Transport, Error> {
    let bundle = arguments.text_or("custom_ca_bundle", env, "AWS_CA_BUNDLE")?;
    let bundle = bundle.as_deref().or(profiles.selected().get("ca_bundle"));
    let usual = env.transport();
    Ok(Transport {
        authorities: bundle.map(|path| env.read("the CA bundle", path)).transpose()?,
        insecure: arguments.flag("insecure")?.unwrap_or_default(),
        http_proxy: arguments.text("http_proxy")?.or(usual.http_proxy),
        https_proxy: arguments.text("https_proxy")?.or(usual.https_proxy),
        no_proxy: arguments.text("no_proxy")?.or(usual.no_proxy),
        ..usual
    })
}
