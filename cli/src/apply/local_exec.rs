//! Runs the command of a `local-exec` provisioner.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use tfwave_core::apply::LocalExec;

/// How many of a failed command's last lines its error quotes.
const LAST_LINES: usize = 20;
const LONGEST_LINE: u64 = 8192;

/// How long to wait for the end of the output, which something that the command left running may hold open.
const LINGERING: Duration = Duration::from_secs(1);

/// Starts `exec` in `folder`. Each line that may be shown goes to `show`, and `ring` follows the result.
pub fn start(
    exec: &LocalExec<'_>,
    (folder, env): (&Path, &[(String, String)]),
    show: impl Fn(&str) + Send + 'static,
    ring: impl FnOnce() + Send + 'static,
) -> io::Result<Receiver<Result<(), String>>> {
    let (program, arguments) = exec.interpreter.split_first().unwrap_or((&"/bin/sh", &["-c"]));
    let (output, input) = io::pipe()?;
    let mut child = Command::new(program)
        .args(arguments)
        .arg(exec.command)
        .current_dir(folder.join(exec.working_dir))
        .envs(env.iter().map(|(name, value)| (name, value)))
        .envs(exec.environment.iter().copied())
        // Out of reach of Ctrl-C, which lets what has started finish.
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(input.try_clone()?)
        .stderr(input)
        .spawn()?;
    match exec {
        LocalExec { is_secret: true, .. } => show("(hidden, since the provisioner holds a sensitive value)"),
        LocalExec { is_quiet: false, command, .. } => show(&format!("$ {command}")),
        _ => {}
    }
    let (last_lines, is_secret) = (Arc::new(Mutex::new(VecDeque::new())), exec.is_secret);
    let ((is_reading, has_read), (sender, receiver)) = (mpsc::channel::<()>(), mpsc::channel());
    let kept = Arc::clone(&last_lines);
    thread::Builder::new().spawn(move || {
        for line in lines(output).filter(|_| !is_secret) {
            show(&line);
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            kept.push_back(line);
            if kept.len() > LAST_LINES {
                kept.pop_front();
            }
        }
        drop(is_reading);
    })?;
    thread::Builder::new().spawn(move || {
        let status = child.wait();
        _ = has_read.recv_timeout(LINGERING);
        let said: String =
            last_lines.lock().unwrap_or_else(PoisonError::into_inner).iter().map(|line| format!("\n{line}")).collect();
        _ = sender.send(match status {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("The command ended with {status}.{said}")),
            Err(error) => Err(format!("The command was lost: {error}.")),
        });
        ring();
    })?;
    Ok(receiver)
}

/// A longer line comes in pieces.
fn lines(output: PipeReader) -> impl Iterator<Item = String> {
    let mut output = BufReader::new(output);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
        Some(String::from_utf8_lossy(&line).trim_end().to_owned())
    })
}
