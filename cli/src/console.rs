//! Where a command's output goes.

use std::io::Write;

pub struct Console<'a> {
    pub out: &'a mut (dyn Write + Send),
    pub err: &'a mut (dyn Write + Send),
    pub out_is_terminal: bool,
    pub err_is_terminal: bool,
    /// The process exits after this command, so freeing the run's memory would only cost time.
    pub ends_process: bool,
}
