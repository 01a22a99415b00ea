//! The `errors` block: which failures are worth another attempt.

use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};
use tfwave_core::diagnostic::{Code, Diagnostic, Place};

use super::Config;
use super::block::Block;
use crate::error::Checked;

/// The parts of `get_default_retryable_errors()` that may lie anywhere in a message, around the one that is bare.
const TRANSIENT: [&str; 30] = [
    "Failed to load state.*tcp.*timeout",
    "Failed to load backend.*TLS handshake timeout",
    "Creating metric alarm failed.*request to update this alarm is in progress",
    "Error installing provider.*TLS handshake timeout",
    "Error configuring the backend.*TLS handshake timeout",
    "Error installing provider.*tcp.*timeout",
    "Error installing provider.*tcp.*connection reset by peer",
    BARE,
    "Error creating SSM parameter: TooManyUpdates:",
    "app.terraform.io.*: 429 Too Many Requests",
    "ssh_exchange_identification.*Connection closed by remote host",
    r"Client\.Timeout exceeded while awaiting headers",
    "Could not download module.*The requested URL returned error: 429",
    "net/http: TLS.*handshake timeout",
    "could not query provider registry.*context deadline exceeded",
    "provider.*TLS handshake timeout",
    "provider.*tcp.*timeout",
    "provider.*tcp.*connection reset by peer",
    "provider.*context deadline exceeded",
    "registry.*context deadline exceeded",
    "Failed to resolve provider.*timeout",
    "Failed to resolve provider.*connection reset by peer",
    "Failed to resolve provider.*context deadline exceeded",
    "could not connect to registry.*timeout",
    "could not connect to registry.*connection reset by peer",
    "could not connect to registry.*context deadline exceeded",
    "failed to request discovery document.*context deadline exceeded",
    "Failed to query available provider packages.*timeout",
    "Failed to query available provider packages.*connection reset by peer",
    "Failed to query available provider packages.*context deadline exceeded",
];
const BARE: &str = "NoSuchBucket: The specified bucket does not exist";

pub(crate) fn default_retryable() -> impl Iterator<Item = String> {
    TRANSIENT.into_iter().map(|text| if text == BARE { text.to_owned() } else { format!("(?s).*{text}.*") })
}

#[derive(Default)]
pub(crate) struct ErrorRules {
    retries: Vec<Retry>,
    ignores: Vec<Rule>,
}

struct Retry {
    rule: Rule,
    attempts: u64,
    pause: Duration,
}

struct Rule {
    patterns: Patterns,
    address: String,
    place: Place,
}

impl Rule {
    fn of(block: &Block<'_, '_>, patterns: &str) -> Checked<Self> {
        Ok(Self { patterns: Patterns::of(block, patterns, true)?, address: block.address(""), place: block.place("") })
    }
}

/// The first that matches decides. Each says whether that is for the rule, or against it.
#[derive(Default)]
pub(crate) struct Patterns(Vec<(Regex, bool)>);

impl Patterns {
    /// With `may_negate`, a leading `!` turns a pattern against the rule.
    pub fn of(block: &Block<'_, '_>, name: &str, may_negate: bool) -> Checked<Self> {
        let compile = |text: &str| {
            let negated = text.strip_prefix('!').filter(|_| may_negate);
            let regex = RegexBuilder::new(negated.unwrap_or(text)).unicode(false).build();
            Ok((regex.map_err(|_| block.invalid(name, "has a pattern that is not valid"))?, negated.is_none()))
        };
        block.texts(name)?.into_iter().map(compile).collect::<Checked<_>>().map(Self)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().find(|(regex, _)| regex.is_match(text.as_bytes())).is_some_and(|&(_, is_for)| is_for)
    }
}

impl ErrorRules {
    /// How long to wait before another attempt, if `failure` deserves one after `attempts`.
    pub fn pause_after(&self, failure: &str, attempts: u64) -> Option<Duration> {
        let retry = self.retries.iter().find(|retry| retry.rule.patterns.matches(&plain(failure)))?;
        (attempts < retry.attempts && self.not_ignored(failure).is_none()).then_some(retry.pause)
    }

    /// A warning, if Terragrunt would apply again after `failure`.
    pub fn not_retried(&self, failure: &str) -> Option<Diagnostic> {
        let mut rules = self.retries.iter().map(|retry| &retry.rule);
        let Rule { address, place, .. } = rules.find(|rule| rule.patterns.matches(&plain(failure)))?;
        let detail = format!("{address} matches this unit's error, but a saved plan is applied only once. Plan again.");
        Some(Diagnostic::warning(Code::ApplyIsNotRetried, detail).at(place.clone()))
    }

    /// A warning, if Terragrunt would ignore `failure`.
    pub fn not_ignored(&self, failure: &str) -> Option<Diagnostic> {
        let Rule { address, place, .. } = self.ignores.iter().find(|it| it.patterns.matches(&plain(failure)))?;
        let detail = format!("{address} matches this unit's error, but tfwave never reports a failure as a success.");
        Some(Diagnostic::warning(Code::ErrorIsNotIgnored, detail).at(place.clone()))
    }
}

/// The text as Terragrunt matches it: on one line, and without most punctuation.
fn plain(text: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || "./'\"():=-".contains(c);
    text.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Config<'_, '_> {
    pub fn error_rules(&self) -> Checked<ErrorRules> {
        let mut rules = ErrorRules::default();
        let Some(errors) = self.block("errors")? else { return Ok(rules) };
        for block in errors.nested("retry") {
            let count = |name| block.count(name)?.ok_or_else(|| block.invalid(name, "is required"));
            let attempts = count("max_attempts")?;
            if attempts == 0 {
                return Err(block.invalid("max_attempts", "must be at least 1"));
            }
            let pause = Duration::from_secs(count("sleep_interval_sec")?);
            rules.retries.push(Retry { rule: Rule::of(&block, "retryable_errors")?, attempts, pause });
        }
        for block in errors.nested("ignore") {
            rules.ignores.push(Rule::of(&block, "ignorable_errors")?);
        }
        Ok(rules)
    }
}
