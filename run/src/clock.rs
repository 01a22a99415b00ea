//! The time of day.

/// The time now, as manifests and `plantimestamp()` have it.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
