//! The arguments that are taken for secrets by their names, since there is no schema to say which are sensitive.

use crate::arena::Arena;
use crate::value::{Marks, Value};

/// How such names end, in lower case and with only their letters.
const ENDINGS: [&str; 24] = [
    "accesskey",
    "accountkey",
    "apikey",
    "auth",
    "authorization",
    "clientkey",
    "connectionstring",
    "connstr",
    "credentials",
    "customerkey",
    "encryptionkey",
    "passphrase",
    "password",
    "plaintext",
    "privatekey",
    "privatekeypem",
    "secret",
    "secretbinary",
    "secretdata",
    "secretkey",
    "secretstring",
    "sensitive",
    "sharedkey",
    "token",
];

/// The arguments that hold the payload of a resource that stores a secret.
const PAYLOADS: [&str; 8] =
    ["binary_data", "content", "content_base64", "data", "data_json", "encrypted_value", "plaintext_value", "value"];

/// Whether an argument or a key called `name` probably holds a secret.
pub(super) fn is_secret_name(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase()).collect();
    name.ends_with("_wo") || name.starts_with("sensitive_") || ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// Whether the argument `name` of a resource of the type `type_name` probably holds a secret.
pub(super) fn is_secret_argument(type_name: &str, name: &str) -> bool {
    let stores_secrets = || ["secret", "sensitive", "ssm_parameter"].iter().any(|word| type_name.contains(word));
    is_secret_name(name) || PAYLOADS.contains(&name) && stores_secrets()
}

/// The `value` of an argument, as another block would read it.
pub(super) fn mark_if_secret<'a>(arena: &Arena<'a>, type_name: &str, name: &str, value: Value<'a>) -> Value<'a> {
    arena.mark(value, Marks::SENSITIVE.when(is_secret_argument(type_name, name)))
}
