//! What could not be worked out.

use std::collections::{BTreeMap, BTreeSet};

use super::Subject;

/// Sentences, each with the roots that it is about. None may quote a value, which could be a secret.
#[derive(Default)]
pub(super) struct Doubts(pub BTreeMap<String, BTreeSet<String>>);

impl Doubts {
    pub fn general(&mut self, sentence: impl Into<String>) {
        self.0.entry(sentence.into()).or_default();
    }

    pub fn about(&mut self, subject: &Subject<'_>, sentence: impl Into<String>) {
        self.0.entry(sentence.into()).or_default().insert(subject.name());
    }
}
