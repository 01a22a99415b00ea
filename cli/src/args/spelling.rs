//! Terraform's spelling of flags.

use std::ffi::OsString;

use clap::ArgAction;

/// Gives a second dash to each flag that is spelled as in Terraform, and leaves flags' values alone.
pub fn respell(grammar: &clap::Command, words: &mut [OsString]) {
    let flags = || grammar.get_subcommands().chain([grammar]).flat_map(clap::Command::get_arguments);
    let mut words = words.iter_mut().take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        let bytes = word.as_encoded_bytes();
        let Some(body) = bytes.strip_prefix(b"--").or_else(|| bytes.strip_prefix(b"-")) else { continue };
        let name = body.split(|&byte| byte == b'=').next().unwrap_or_default();
        let value_follows = name == body
            && flags().any(|flag| {
                flag.get_long().map(str::as_bytes) == Some(name)
                    && matches!(flag.get_action(), ArgAction::Set | ArgAction::Append)
                    && !flag.is_require_equals_set()
            });
        if name.len() > 1 && !bytes.starts_with(b"--") {
            *word = [OsString::from("-"), std::mem::take(word)].into_iter().collect();
        }
        if value_follows {
            words.next();
        }
    }
}
