//! Ends every provider when tfwave ends, however that happens.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// Waits for the end of its input, which comes even if tfwave is killed. Then it ends its own process group.
const SCRIPT: &str = r#"trap '' HUP INT TERM TTIN TTOU; read -r _; rm -rf -- "$1"; kill -s KILL 0"#;

/// A socket's path may be about 104 bytes long, and a plugin adds its own file name.
const MAX_PARENT_LENGTH: usize = 60;

/// A shell that leads the process group of all providers, and a private folder for their sockets.
pub struct Watchdog {
    shell: Child,
    folder: TempDir,
}

impl Watchdog {
    pub fn start() -> io::Result<Self> {
        let parent = Some(std::path::absolute(std::env::temp_dir())?);
        let parent = parent.filter(|path| path.as_os_str().len() <= MAX_PARENT_LENGTH).unwrap_or_else(|| "/tmp".into());
        // Whoever can connect to a socket wields that provider's credentials.
        let private = PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("tfwave-").permissions(private).tempdir_in(parent)?;
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "tfwave-watchdog"])
            .arg(folder.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let watchdog = Self { shell, folder };
        std::fs::create_dir(watchdog.empty_folder())?;
        Ok(watchdog)
    }

    pub fn group(&self) -> i32 {
        self.shell.id() as i32
    }

    pub fn sockets(&self) -> &Path {
        self.folder.path()
    }

    /// Where the processes that roots share run.
    pub fn empty_folder(&self) -> PathBuf {
        self.folder.path().join("empty")
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes the shell's input first.
        let _ = self.shell.wait();
    }
}
