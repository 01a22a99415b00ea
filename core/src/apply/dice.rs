//! Chance and time, for the functions that a plan cannot know.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sha2::{Digest, Sha256};

use super::InstanceKeys;

/// A secret stream of random bits for each task.
///
/// A task that waits for a provider is evaluated again, and must ask the same question. So its stream can be rewound.
pub struct Dice {
    seed: [u8; 32],
    /// The task in the upper half, and its rolls so far in the lower.
    position: AtomicU64,
}

impl Dice {
    /// `seed` is secret and random.
    pub fn new(seed: [u8; 32]) -> Self {
        Self { seed, position: AtomicU64::new(0) }
    }

    pub(crate) fn rewind(&self, task: usize, phase: u8) {
        self.position.store((task as u64) << 32 | u64::from(phase) << 24, Relaxed);
    }

    pub(crate) fn roll(&self) -> [u8; 16] {
        let digest =
            Sha256::new().chain_update(self.seed).chain_update(self.position.fetch_add(1, Relaxed).to_le_bytes());
        let digest = digest.finalize();
        std::array::from_fn(|index| digest[index])
    }
}

/// What evaluation sees only while a plan is being applied.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    /// When the task began, in RFC 3339.
    pub(crate) time: &'a str,
    pub(crate) dice: &'a Dice,
    pub(crate) expansions: &'a BTreeMap<String, InstanceKeys>,
    pub(crate) provider_keys: &'a BTreeMap<String, String>,
}

/// Sets no version or variant, since all the bits of Terraform's random ones are random.
pub fn format_uuid(bits: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bits));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
