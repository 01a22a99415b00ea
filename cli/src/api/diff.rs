//! Comparing the working tree with another revision: see [`Repository::diff`].

pub use tfwave_core::compare::{Action, AttributeChange, Change, Kind, Shown};
pub use tfwave_run::{Diff, DiffOptions, DiffStatus, RootDiff};
use tfwave_run::{Error, Purpose};

use super::Repository;

impl Repository<'_> {
    /// Finds what the working tree changes in each root, since its merge base with the commit `reference`.
    ///
    /// It needs no provider, state or credentials, runs no program but git, and writes nothing in the repository.
    ///
    /// ```
    /// use tfwave::Repository;
    /// use tfwave::diff::{Action, DiffOptions, DiffStatus};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path();
    /// # let git = |words: &str| std::process::Command::new("git").current_dir(path).args(words.split(' ')).output();
    /// std::fs::write(path.join("main.tf"), r#"resource "aws_instance" "web" { count = 2 }"#)?;
    /// # for words in ["init", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"] { git(words)?; }
    /// // That is committed, and then:
    /// std::fs::write(path.join("main.tf"), r#"resource "aws_instance" "web" { count = 1 }"#)?;
    ///
    /// let diff = Repository::open(path)?.diff("HEAD", &DiffOptions::default())?;
    /// assert_eq!(diff.roots[0].status, DiffStatus::Changed);
    /// let change = &diff.roots[0].changes[0];
    /// assert_eq!((change.action, &*change.address), (Action::Remove, "aws_instance.web[1]"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn diff(&self, reference: &str, options: &DiffOptions) -> Result<Diff, Error> {
        self.session(Purpose::Expand, |session| session.diff(reference, options))
    }
}
