//! What a root's providers get of the environment that its `cloud` or `remote` workspace keeps.
//!
//! On the server, providers get all of it. Here they run on the user's machine with the user's credentials, so whoever
//! can edit a workspace must not be able to choose their programs, or the servers that they sign in to.

use tfwave_backends::WorkspaceVariable;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::ir::ModuleTree;
use tfwave_core::provider::BUILT_IN;

use super::Loading;
use super::workspace_variables::{describe, withheld_from_environment};

/// The starts of names that are meant for Terraform or its server, and not for providers.
const FOR_TERRAFORM: [&str; 3] = ["TF_", "TFC_", "TFE_PARALLELISM"];

/// The ends of names that say where a provider's objects are.
const PLACES: [&str; 13] = [
    "_ACCOUNT_ID",
    "_ENVIRONMENT",
    "_LOCATION",
    "_NAMESPACE",
    "_ORGANIZATION",
    "_OWNER",
    "_PROJECT",
    "_PROJECT_ID",
    "_REGION",
    "_SUBSCRIPTION_ID",
    "_TENANT_ID",
    "_ZONE",
    "_ZONE_ID",
];

/// The words in names that say who signs in.
const SIGN_IN: [&str; 14] = [
    "AUTH",
    "CERTIFICATE",
    "CLIENT",
    "CREDENTIALS",
    "KEY",
    "MSI",
    "OIDC",
    "PASSWORD",
    "PROFILE",
    "ROLE",
    "SECRET",
    "TOKEN",
    "USER",
    "USERNAME",
];

#[derive(Debug, PartialEq)]
enum Treatment<'v> {
    PassOver,
    Obey(&'v str),
    /// It says where the objects are, and is sensitive.
    NeedAny,
    /// It may change an answer, and is not safe to obey.
    NeedSame(&'v str),
}

fn treatment<'v>(name: &str, value: Option<&'v str>) -> Treatment<'v> {
    let is_place = PLACES.iter().any(|end| name.ends_with(end));
    // A region becomes part of a host's name.
    let is_plain = |value: &str| value.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    match value {
        _ if FOR_TERRAFORM.iter().any(|start| name.starts_with(start)) => Treatment::PassOver,
        Some(value) if is_place && is_plain(value) => Treatment::Obey(value),
        None if is_place => Treatment::NeedAny,
        Some(value) if is_place || !name.split('_').any(|word| SIGN_IN.contains(&word)) => Treatment::NeedSame(value),
        _ => Treatment::PassOver,
    }
}

impl Loading<'_, '_, '_> {
    /// What to add to the environment of the root's providers. The root's own `env` has the last word.
    pub(super) fn provider_environment(
        &mut self,
        tree: &ModuleTree<'_>,
        variables: &[WorkspaceVariable],
    ) -> Vec<(String, String)> {
        let mut resources = tree.walk().flat_map(|tree| tree.module.declared.resources.rows);
        let has_plugins = resources.any(|resource| resource.provider.source != BUILT_IN);
        let mut obeyed = Vec::new();
        for variable in variables {
            if self.root.env.iter().any(|(own, _)| *own == variable.name) {
                continue;
            }
            let own = self.own_variable(&variable.name);
            match treatment(&variable.name, variable.value.as_deref()) {
                Treatment::Obey(value) => obeyed.push((variable.name.clone(), value.to_owned())),
                Treatment::NeedAny if has_plugins && own.is_none() => {
                    self.diagnostics.push(withheld_from_environment(variable));
                }
                Treatment::NeedSame(value) if has_plugins && own != Some(value) => {
                    let detail = format!(
                        "The environment variable {} may change what a provider does, and tfwave does not take it \
                         from a server. Give it the same value in the environment, or any value in this root's `env` \
                         in tfwave.toml.",
                        describe(variable)
                    );
                    self.diagnostics.push(Diagnostic::error(Code::UnsupportedWorkspaceVariable, detail));
                }
                _ => {}
            }
        }
        obeyed
    }
}

#[cfg(test)]
mod tests {
    use super::Treatment::*;
    use super::*;

    #[test]
    fn only_places_are_obeyed_and_only_credentials_are_passed_over() {
        for (name, value, expected) in [
            ("AWS_DEFAULT_REGION", Some("eu-west-1"), Obey("eu-west-1")),
            ("AWS_REGION", Some("elsewhere.test/"), NeedSame("elsewhere.test/")),
            ("ARM_SUBSCRIPTION_ID", None, NeedAny),
            ("AWS_ACCESS_KEY_ID", Some("id"), PassOver),
            ("GITHUB_APP_PEM_FILE", None, PassOver),
            ("TFC_AWS_RUN_ROLE_ARN", Some("arn"), PassOver),
            ("VAULT_ADDR", Some("https://vault.test"), NeedSame("https://vault.test")),
            ("LD_PRELOAD", Some("x"), NeedSame("x")),
        ] {
            assert_eq!(treatment(name, value), expected, "{name}");
        }
    }
}
