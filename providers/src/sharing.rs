//! Whether a provider must run in its root's folder, as it does under Terraform, or can serve roots in any folder.

use std::path::{Path, PathBuf};

use tfwave_core::value::Value;

/// Providers that open no file while they plan.
const FILELESS: [&str; 5] = ["cloudinit", "null", "random", "time", "tls"];

const AWS_PROFILE_ARGUMENTS: [&str; 2] = ["shared_config_files", "shared_credentials_files"];
const AWS_OTHER_ARGUMENTS: [&str; 2] = ["custom_ca_bundle", "web_identity_token_file"];
const AWS_PROFILE_VARIABLES: [(&str, &str); 2] =
    [("AWS_CONFIG_FILE", "~/.aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")];
const AWS_OTHER_VARIABLES: [&str; 5] = [
    "AWS_CA_BUNDLE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// Whether the provider may open its root's files, however it is configured.
pub fn opens_files(source: &str) -> bool {
    needs_folder(source, Value::NULL, |_| None)
}

/// `config` is null for a process that is not configured. `variable` reads the provider's environment.
pub fn needs_folder(source: &str, config: Value<'_>, variable: impl Fn(&str) -> Option<String>) -> bool {
    let name = ["registry.terraform.io/hashicorp/", "registry.opentofu.org/hashicorp/"]
        .iter()
        .find_map(|namespace| source.strip_prefix(namespace));
    match name {
        Some("aws") => !config.is_null() && aws_names_relative_path(config, variable),
        Some(name) => !FILELESS.contains(&name),
        None => true,
    }
}

fn aws_names_relative_path(config: Value<'_>, variable: impl Fn(&str) -> Option<String>) -> bool {
    let mut profiles = Vec::from(AWS_PROFILE_VARIABLES.map(|(name, usual)| variable(name).unwrap_or(usual.into())));
    collect_arguments(config, &AWS_PROFILE_ARGUMENTS, false, &mut profiles);
    let mut others: Vec<String> = AWS_OTHER_VARIABLES.into_iter().filter_map(&variable).collect();
    collect_arguments(config, &AWS_OTHER_ARGUMENTS, false, &mut others);
    let read = |path: &String| {
        let in_home = path.strip_prefix("~/").zip(variable("HOME")).map(|(rest, home)| Path::new(&home).join(rest));
        std::fs::read_to_string(in_home.unwrap_or_else(|| PathBuf::from(path))).ok()
    };
    profiles.iter().chain(&others).any(|path| is_relative(path))
        || profiles.iter().filter_map(read).any(|text| text.lines().any(setting_names_relative_path))
}

/// Collects the strings in the arguments called `names`, at any depth.
fn collect_arguments(value: Value<'_>, names: &[&str], is_inside: bool, found: &mut Vec<String>) {
    found.extend(value.as_str().filter(|_| is_inside).map(str::to_owned));
    for (index, &child) in value.children().iter().enumerate() {
        let is_named = matches!(value, Value::Object(object) if names.contains(&object.keys[index]));
        collect_arguments(child, names, is_inside || is_named, found);
    }
}

fn setting_names_relative_path(line: &str) -> bool {
    let Some((name, value)) = line.split_once('=') else { return false };
    match name.trim() {
        "ca_bundle" | "web_identity_token_file" => is_relative(value.trim()),
        // Any word of a command may be a file, as in `python credentials.py`.
        "credential_process" => {
            let mut words = value.split([' ', '\t', '"', '\'', '=']);
            words.any(|word| is_relative(word) && word.contains(['/', '.']) && !word.contains(':'))
        }
        _ => false,
    }
}

fn is_relative(path: &str) -> bool {
    !path.is_empty() && !path.starts_with(['/', '~'])
}

#[cfg(test)]
mod tests {
    use tfwave_core::arena::Arenas;
    use tfwave_core::value::json;

    use super::*;

    fn aws_needs_folder(config: &str, env: &[(&str, &str)]) -> bool {
        let arenas = Arenas::default();
        let config = json::decode_implied(&arenas.lend(), config).unwrap();
        let variable = |name: &str| env.iter().find(|entry| entry.0 == name).map(|entry| entry.1.to_owned());
        needs_folder("registry.terraform.io/hashicorp/aws", config, variable)
    }

    #[test]
    fn only_providers_known_to_ignore_their_folder_are_shared() {
        let needs = |source| needs_folder(source, Value::NULL, |_| None);
        assert!(!needs("registry.terraform.io/hashicorp/random"));
        assert!(needs("registry.terraform.io/hashicorp/local") && needs("example.com/hashicorp/random"));
    }

    #[test]
    fn a_relative_path_ties_aws_to_its_folder() {
        assert!(!aws_needs_folder(r#"{"region":"eu-west-1","shared_config_files":["/etc/aws"]}"#, &[]));
        assert!(aws_needs_folder(r#"{"shared_config_files":["aws.ini"]}"#, &[]));
        assert!(aws_needs_folder(r#"{"assume_role_with_web_identity":[{"web_identity_token_file":"t"}]}"#, &[]));
        assert!(aws_needs_folder("{}", &[("AWS_CA_BUNDLE", "ca.pem")]));
    }

    #[test]
    fn so_does_a_credential_process_that_names_one() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (command, expected) in [("./login.sh", true), ("python login.py", true), ("/bin/vault exec prod", false)] {
            std::fs::write(&file, format!("[default]\ncredential_process = {command}\n")).unwrap();
            assert_eq!(aws_needs_folder("{}", &[("AWS_CONFIG_FILE", file.path().to_str().unwrap())]), expected);
        }
    }
}
