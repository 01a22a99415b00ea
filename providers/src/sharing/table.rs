//! The providers that roots can share, and what each opens relative to its folder while it plans.
//!
//! To add one, search its source for the functions of `os`, `os/exec` and `path/filepath`, for the paths that it hands
//! to libraries, and for whatever one call leaves behind for the next. What it opens only while it applies does not
//! matter, since an apply shares nothing.

use tfwave_core::value::Value;

use super::logins::{Inputs, Login, aws_profile_needs_folder};
use super::{Profile, Surroundings, Tie, When};

const FILELESS: Profile = Profile { addresses: &[], logins: &[], has_session: |_, _| false, ties: &[] };

/// Catches the types of releases that are newer than this table.
const NAMED_LIKE_A_PATH: Tie =
    Tie { types: &["*"], arguments: &["*_dir", "*_file", "*_path", "*directory", "*filename"], when: When::Present };

pub const PROFILES: &[Profile] = &[
    Profile {
        addresses: &["hashicorp/cloudinit", "hashicorp/null", "hashicorp/random", "hashicorp/time", "hashicorp/tls"],
        ..FILELESS
    },
    Profile { addresses: &["hashicorp/aws"], logins: &[&AWS], ..FILELESS },
    Profile {
        addresses: &["hashicorp/azuread", "hashicorp/azurerm"],
        logins: &[&AZURE],
        ties: &[NAMED_LIKE_A_PATH],
        ..FILELESS
    },
    Profile {
        addresses: &["cloudflare/cloudflare"],
        logins: &[&Login::NONE],
        ties: &[
            Tie { types: &["cloudflare_worker*"], arguments: &["content_file", "directory"], when: When::Relative },
            NAMED_LIKE_A_PATH,
        ],
        ..FILELESS
    },
    Profile { addresses: &["datadog/datadog"], logins: &[&AWS], ties: &[NAMED_LIKE_A_PATH], ..FILELESS },
    Profile {
        addresses: &["hashicorp/github", "integrations/github"],
        logins: &[&GITHUB],
        // An app's token lasts an hour.
        has_session: |config, around| has_block(config, "app_auth") || around.variable("GITHUB_APP_ID").is_some(),
        ties: &[NAMED_LIKE_A_PATH],
    },
    Profile {
        addresses: &["hashicorp/google", "hashicorp/google-beta"],
        logins: &[&GOOGLE],
        ties: &[
            // These plan from a hash of the file, and take a missing file for an empty hash.
            Tie { types: &["google_storage_bucket_object"], arguments: &["source"], when: When::Relative },
            Tie { types: &["google_apigee_*"], arguments: &["config_bundle", "file"], when: When::Relative },
            // It writes there, so its reads must also take turns.
            Tie { types: &["google_artifact_registry_file"], arguments: &["output_path"], when: When::Set },
            Tie { types: &["google_storage_object_signed_url"], arguments: &["credentials"], when: When::Present },
            NAMED_LIKE_A_PATH,
        ],
        ..FILELESS
    },
    Profile {
        addresses: &["hashicorp/helm"],
        logins: &[&HELM, &KUBERNETES, &AWS, &AZURE, &GOOGLE],
        ties: &[
            // Helm looks for a chart in the folder before it looks in a repository.
            Tie { types: &["helm_*"], arguments: &["chart", "repository"], when: When::Present },
            Tie { types: &["helm_*"], arguments: &["keyring", "*_file"], when: When::Present },
            // A post-renderer is a program. A login to a registry would outlast the call, and serve other roots.
            Tie { types: &["helm_*"], arguments: &["postrender", "repository_username"], when: When::Set },
        ],
        ..FILELESS
    },
    Profile {
        addresses: &["hashicorp/kubernetes"],
        logins: &[&KUBERNETES, &AWS, &AZURE, &GOOGLE],
        // These ask the cluster for its types once in the life of a process, and keep a failure too.
        ties: &[Tie {
            types: &["kubernetes_manifest", "kubernetes_resource", "kubernetes_resources"],
            arguments: &[],
            when: When::Always,
        }],
        ..FILELESS
    },
    Profile {
        addresses: &["hashicorp/tfe"],
        logins: &[&TFE],
        ties: &[Tie { types: &["tfe_slug"], arguments: &["source_path"], when: When::Relative }, NAMED_LIKE_A_PATH],
        ..FILELESS
    },
    Profile {
        addresses: &["hashicorp/vault"],
        logins: &[&VAULT],
        has_session: vault_makes_token,
        ties: &[NAMED_LIKE_A_PATH],
    },
];

const AWS: Login = Login {
    paths: Inputs {
        arguments: &["custom_ca_bundle", "shared_config_files", "shared_credentials_file*", "web_identity_token_file"],
        variables: &[
            "AWS_CA_BUNDLE",
            "AWS_CONFIG_FILE",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
            "AWS_SHARED_CREDENTIALS_FILE",
            "AWS_WEB_IDENTITY_TOKEN_FILE",
        ],
    },
    settings: Inputs {
        arguments: &["shared_config_files", "shared_credentials_file*"],
        variables: &["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"],
    },
    usual_settings: &["~/.aws/config", "~/.aws/credentials"],
    settings_need_folder: aws_profile_needs_folder,
    ..Login::NONE
};

const AZURE: Login = Login {
    paths: Inputs {
        arguments: &["client_certificate_path", "*_file_path"],
        variables: &[
            "ARM_CLIENT_CERTIFICATE_PATH",
            "ARM_CLIENT_ID_FILE_PATH",
            "ARM_CLIENT_SECRET_FILE_PATH",
            "ARM_OIDC_TOKEN_FILE_PATH",
            "AZURE_CONFIG_DIR",
            "AZURE_FEDERATED_TOKEN_FILE",
        ],
    },
    helpers: &["azure"],
    ..Login::NONE
};

const GITHUB: Login = Login {
    paths: Inputs { arguments: &["cache_path"], variables: &["GH_CONFIG_DIR", "GITHUB_CACHE_PATH", "XDG_CONFIG_HOME"] },
    words: Inputs { arguments: &[], variables: &["GH_PATH"] },
    helpers: &["gh ", "github-cli"],
    ..Login::NONE
};

const GOOGLE_CREDENTIALS: Inputs = Inputs {
    arguments: &["access_token", "credentials"],
    variables: &[
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GCLOUD_KEYFILE_JSON",
        "GOOGLE_CLOUD_KEYFILE_JSON",
        "GOOGLE_CREDENTIALS",
        "GOOGLE_OAUTH_ACCESS_TOKEN",
    ],
};

const GOOGLE: Login = Login {
    paths: Inputs { arguments: &[], variables: &["CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"] },
    words: GOOGLE_CREDENTIALS,
    // The credentials of an external account name a file or a command that gives the token.
    settings: GOOGLE_CREDENTIALS,
    usual_settings: &["~/.config/gcloud/application_default_credentials.json"],
    ..Login::NONE
};

const HELM: Login = Login {
    paths: Inputs {
        arguments: &["plugins_path", "registry_config_path", "repository_cache", "repository_config_path"],
        variables: &[
            "DOCKER_CONFIG",
            "HELM_CACHE_HOME",
            "HELM_CONFIG_HOME",
            "HELM_DATA_HOME",
            "HELM_PLUGINS",
            "HELM_PLUGINS_PATH",
            "HELM_REGISTRY_CONFIG",
            "HELM_REGISTRY_CONFIG_PATH",
            "HELM_REPOSITORY_CACHE",
            "HELM_REPOSITORY_CONFIG",
            "HELM_REPOSITORY_CONFIG_PATH",
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
        ],
    },
    ..Login::NONE
};

const KUBECONFIG: Inputs =
    Inputs { arguments: &["config_path", "config_paths"], variables: &["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"] };

const KUBERNETES: Login = Login {
    paths: KUBECONFIG,
    words: Inputs { arguments: &["exec"], variables: &[] },
    settings: KUBECONFIG,
    helpers: &["aws", "doctl", "gcloud", "kube"],
    ..Login::NONE
};

const TFE: Login =
    Login { paths: Inputs { arguments: &[], variables: &["TERRAFORM_CONFIG", "TF_CLI_CONFIG_FILE"] }, ..Login::NONE };

/// The files of the `auth_login` blocks are left out, since any such block makes the process the root's own.
const VAULT: Login = Login {
    paths: Inputs {
        arguments: &["ca_cert_dir", "ca_cert_file", "cert_file", "key_file"],
        variables: &["VAULT_CACERT", "VAULT_CAPATH", "VAULT_CLIENT_CERT", "VAULT_CLIENT_KEY", "VAULT_CONFIG_PATH"],
    },
    ..Login::NONE
};

/// By default the provider makes a child token that lasts 20 minutes, and every lease ends with it.
fn vault_makes_token(config: Value<'_>, around: &Surroundings<'_>) -> bool {
    let skips_child = match config.as_record().and_then(|config| config.get("skip_child_token")) {
        Some(Value::Bool(skips)) => skips,
        _ => around.variable("TERRAFORM_VAULT_SKIP_CHILD_TOKEN").is_some_and(|skips| skips == "true" || skips == "1"),
    };
    !skips_child || has_block(config, "auth_login")
}

fn has_block(config: Value<'_>, prefix: &str) -> bool {
    let mut arguments = config.as_record().into_iter().flat_map(|record| record.entries());
    arguments.any(|(name, blocks)| name.starts_with(prefix) && !blocks.children().is_empty())
}
