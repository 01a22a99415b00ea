//! The groups of flags that commands share. A command's own flags are in its file.

mod common;
mod groups;
mod spelling;

use std::num::NonZero;
use std::time::Duration;

pub use common::{Common, Format};
pub use groups::{Evaluation, Planning, Policing, Saving, Selecting, Variables};
pub use spelling::respell;

pub fn seconds(count: NonZero<u32>) -> Duration {
    Duration::from_secs(count.get().into())
}
