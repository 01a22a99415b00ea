//! The progress bar.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts finished roots on stderr, and clears itself when dropped.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new(roots: usize, visible: bool) -> Self {
        Self(visible.then(|| {
            let style = ProgressStyle::with_template("{spinner} [{bar:30}] {human_pos}/{human_len} roots, {elapsed}")
                .expect("the template is valid")
                .progress_chars("=> ");
            let bar = ProgressBar::new(roots as u64).with_style(style).with_finish(ProgressFinish::AndClear);
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        }))
    }

    pub fn advance(&self, roots: usize) {
        if let Some(bar) = &self.0 {
            bar.inc(roots as u64);
        }
    }
}
