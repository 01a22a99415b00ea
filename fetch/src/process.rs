//! Running a program that may never end.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, Output};
use std::thread::sleep;
use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// Like [`Command::output`], but ends a program that has printed nothing for `patience`.
pub(crate) fn output(command: &mut Command, patience: Duration) -> io::Result<Output> {
    // Files and not pipes, which a process that outlives the program, such as a shared ssh connection, would keep open.
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    let mut child = command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let mut printed = 0;
    let mut last_heard = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? });
        }
        let length = stdout.metadata()?.len() + stderr.metadata()?.len();
        if length > printed {
            printed = length;
            last_heard = Instant::now();
        } else if last_heard.elapsed() > patience {
            child.kill()?;
            child.wait()?;
            return Err(io::Error::new(io::ErrorKind::TimedOut, format!("it made no progress for {patience:?}")));
        }
        sleep((last_heard.elapsed() / 8).clamp(FIRST_PAUSE, LONGEST_PAUSE));
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_program_is_ended() {
        let error = output(Command::new("sleep").arg("1000"), Duration::from_millis(10)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }
}
