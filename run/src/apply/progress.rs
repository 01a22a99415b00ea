//! Lines about work under way, from any thread to the one that tells the observer.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use tfwave_terragrunt::Secrets;

use super::applied::Applied;

pub enum News {
    Line(String),
    /// The root at this position is over.
    Ended(usize, Applied),
}

/// Speaks for one root.
#[derive(Clone)]
pub struct Teller {
    pub root: Arc<str>,
    pub sender: Sender<News>,
    /// Those of a Terragrunt unit, which no line may show.
    pub secrets: Arc<Secrets>,
}

impl Teller {
    pub fn tell(&self, about: impl Display, news: &str) {
        let line = self.secrets.hide(&format!("{}: {about}: {news}", self.root)).into_owned();
        _ = self.sender.send(News::Line(line));
    }
}
