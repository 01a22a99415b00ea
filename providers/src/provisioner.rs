//! Runs the command of a `local-exec` provisioner.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tfwave_core::apply::LocalExec;
use tokio::io::BufReader;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::host::{Stop, next_line};

/// How many of a failed command's last lines its error quotes.
const LAST_LINES: usize = 20;

/// How long to wait for the end of the output, which something that the command left running may hold open.
const LINGERING: Duration = Duration::from_secs(1);

pub(crate) struct Provisioner {
    command: Command,
    /// What is shown when it starts.
    announcement: Option<String>,
    is_secret: bool,
}

impl Provisioner {
    pub fn new(exec: &LocalExec<'_>, folder: &Path, env: &[(String, String)]) -> Self {
        let (program, arguments) = exec.interpreter.split_first().unwrap_or((&"/bin/sh", &["-c"]));
        let mut command = Command::new(program);
        command
            .args(arguments)
            .arg(exec.command)
            .current_dir(folder.join(exec.working_dir))
            .envs(env.iter().map(|(name, value)| (name, value)))
            .envs(exec.environment.iter().copied())
            // So that whatever it starts can be stopped with it.
            .process_group(0)
            .stdin(Stdio::null());
        let announcement = match exec {
            LocalExec { is_secret: true, .. } => Some("(hidden, since the provisioner holds a sensitive value)".into()),
            LocalExec { is_quiet: false, command, .. } => Some(format!("$ {command}")),
            _ => None,
        };
        Self { command, announcement, is_secret: exec.is_secret }
    }

    /// Each line that may be shown goes to `show`. An error is in full sentences.
    pub async fn run(self, stop: &Stop, show: impl Fn(&str) + Send + 'static) -> Result<(), String> {
        if stop.asked.is_cancelled() {
            return Err("The command was not started, since the apply was interrupted.".to_owned());
        }
        let Self { command, announcement, is_secret } = self;
        let (mut child, output) = start(command).map_err(|error| format!("The command did not start: {error}."))?;
        if let Some(announcement) = announcement {
            show(&announcement);
        }
        let last_lines = Arc::new(Mutex::new(VecDeque::new()));
        let listening = tokio::spawn(listen(output, (!is_secret).then_some(show), last_lines.clone()));
        let Some(status) = stop.asked.run_until_cancelled(child.wait()).await else {
            end(child, stop).await;
            return Err("The command was stopped, since the apply was interrupted.".to_owned());
        };
        _ = timeout(LINGERING, listening).await;
        let said: String = last_lines.lock().iter().map(|line| format!("\n{line}")).collect();
        match status {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("The command ended with {status}.{said}")),
            Err(error) => Err(format!("The command was lost: {error}.")),
        }
    }
}

/// `command` is dropped here, since it holds the pipe open.
fn start(mut command: Command) -> io::Result<(Child, pipe::Receiver)> {
    let (output, input) = io::pipe()?;
    let output = pipe::Receiver::from_owned_fd(output.into())?;
    Ok((command.stdout(input.try_clone()?).stderr(input).spawn()?, output))
}

async fn listen(output: pipe::Receiver, show: Option<impl Fn(&str)>, last_lines: Arc<Mutex<VecDeque<String>>>) {
    let mut output = BufReader::new(output);
    while let Some(line) = next_line(&mut output).await {
        let Some(show) = &show else { continue };
        show(&line);
        let mut kept = last_lines.lock();
        kept.push_back(line);
        if kept.len() > LAST_LINES {
            kept.pop_front();
        }
    }
}

/// Asks the command and all that it has started to end, and kills what is left once it has, or its time is up.
async fn end(mut child: Child, stop: &Stop) {
    let Some(group) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return };
    _ = kill_process_group(group, Signal::TERM);
    stop.overdue.run_until_cancelled(child.wait()).await;
    _ = kill_process_group(group, Signal::KILL);
}
