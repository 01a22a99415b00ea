//! The words for a deferred block, in every format.

use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::outcome::{Deferred, Explanation, Hop};
use tfwave_core::value::Cause;
use tfwave_run::Status;
use tfwave_run::summary::Summary;

/// Whether `diagnostic` only says that a block is deferred, which has a section of its own.
pub fn is_deferral(summary: &Summary, diagnostic: &Diagnostic) -> bool {
    summary.status == Status::Deferred && diagnostic.is_error()
}

pub fn title(block: &Deferred) -> String {
    let address = &block.address;
    let cause = block.why.cause;
    match &block.argument {
        Some(argument) => format!("the {argument} of {address} is unknown {}", because(cause)),
        None if cause == Cause::Module => format!("the source of {address} could not be fetched"),
        None => format!("{address} is unknown {}", because(cause)),
    }
}

/// Ends the sentence "It is unknown".
pub fn because(cause: Cause) -> &'static str {
    match cause {
        Cause::Apply => "until apply",
        Cause::Workspace => "until a workspace is chosen",
        Cause::Variable => "until a variable has a value",
        Cause::Module => "until a module is fetched",
        Cause::Data => "until a data source is read",
        Cause::Schema => "without its provider",
        Cause::Dependency => "while another block is deferred",
    }
}

/// What happens to the value at `hop`, if anything.
pub fn hop_remark(hop: &Hop) -> String {
    match (&hop.through, &hop.loses) {
        (Some(through), Some(lost)) => format!("{through} loses the {lost}"),
        (None, Some(lost)) => format!("loses the {lost}"),
        (Some(through), None) => format!("through {through}"),
        (None, None) => String::new(),
    }
}

/// The flags of the apply that must come first.
pub fn targets(why: &Explanation) -> String {
    let target = |address: &String| {
        // In a cascade, the name of another root and a colon may come first.
        let before_keys = address.split("[\"").next().unwrap_or_default();
        match before_keys.rsplit_once(':') {
            Some((root, _)) => format!("-target={} (in {root})", shell_word(&address[root.len() + 1..])),
            None => format!("-target={}", shell_word(address)),
        }
    };
    why.unblock.iter().map(target).collect::<Vec<_>>().join(" ")
}

/// Quotes an address that has a key, so that it can be pasted into a shell.
fn shell_word(address: &str) -> String {
    if address.contains('[') { format!("'{}'", address.replace('\'', r"'\''")) } else { address.to_owned() }
}
