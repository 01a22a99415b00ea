//! Lines about work under way, from any thread to the one that has the console.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use tfwave_loader::Secrets;

use super::Applied;
use crate::report::text::Plain;

pub enum Progress {
    Line(String),
    /// The root at this position is over.
    Ended(usize, Applied),
}

/// Speaks for one root.
#[derive(Clone)]
pub struct Teller {
    pub root: Arc<str>,
    pub sender: Sender<Progress>,
    /// Those of a Terragrunt unit, which no line may show.
    pub secrets: Arc<Secrets>,
}

impl Teller {
    pub fn tell(&self, about: impl Display, news: &str) {
        let line = Plain(&self.secrets.hide(&format!("{}: {about}: {news}", self.root))).to_string();
        _ = self.sender.send(Progress::Line(line));
    }
}
