//! Locking and writing a state file.
//!
//! Terraform locks the file itself and keeps it open while it waits, so the file is rewritten in place, never replaced.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;

use super::failure;
use crate::error::{Error, ErrorKind};
use crate::lock::Claim;

/// Dropping it releases the lock.
pub(crate) struct Hold {
    file: File,
    path: PathBuf,
    was_missing: bool,
    first_content: Vec<u8>,
    is_backed_up: bool,
}

impl Hold {
    pub fn take(path: &Path, claim: &Claim) -> Result<Self, Error> {
        let was_missing = !path.exists();
        let file = open(path).map_err(|error| failure(&error, ErrorKind::Unwritable))?;
        let info = beside(path, ".", ".lock.info");
        match lock(&file) {
            // The last holder may have removed the file just after it was opened here.
            Ok(()) if file.metadata().is_ok_and(|metadata| metadata.nlink() == 0) => return Self::take(path, claim),
            Ok(()) => {}
            Err(Errno::EAGAIN | Errno::EACCES) => {
                return Err(Claim::parse(&fs::read(info).unwrap_or_default()).refusal());
            }
            Err(errno) => return Err(failure(&errno.into(), ErrorKind::Unwritable)),
        }
        let mut hold =
            Self { file, path: path.to_owned(), was_missing, first_content: Vec::new(), is_backed_up: false };
        let described = write_private(&info, claim.json(&path.to_string_lossy()).as_bytes());
        let read = described.and_then(|_| (&hold.file).read_to_end(&mut hold.first_content));
        read.map_err(|error| failure(&error, ErrorKind::Unwritable))?;
        Ok(hold)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn first_content(&self) -> &[u8] {
        &self.first_content
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.rewrite(bytes).map_err(|error| failure(&error, ErrorKind::Unwritable))
    }

    fn rewrite(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (own, named) = (self.file.metadata()?, fs::metadata(&self.path)?);
        if (own.dev(), own.ino()) != (named.dev(), named.ino()) {
            return Err(io::Error::other("another file has taken its place"));
        }
        if !self.is_backed_up && !self.first_content.is_empty() {
            write_private(&beside(&self.path, "", ".backup"), &self.first_content)?;
        }
        self.is_backed_up = true;
        // A whole copy exists for as long as the file itself might be torn.
        let (partial, next) = (beside(&self.path, ".", ".partial"), beside(&self.path, "", ".next"));
        write_private(&partial, bytes)?.sync_data()?;
        fs::rename(partial, &next)?;
        // Spaces cover the end of a longer old state, so that the file is valid before it is cut to length.
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().max(own.len() as usize), b' ');
        self.file.write_all_at(&padded, 0)?;
        self.file.set_len(bytes.len() as u64)?;
        self.file.sync_data()?;
        fs::remove_file(next)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        _ = fs::remove_file(beside(&self.path, ".", ".lock.info"));
        _ = fs::remove_file(beside(&self.path, ".", ".partial"));
        if self.was_missing && fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() == 0) {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Terraform takes an `fcntl` lock, which ends when its process closes any descriptor of the file. Other roots may read
/// this one, so tfwave takes the kind that belongs to the descriptor. The two exclude each other.
#[cfg(target_os = "linux")]
fn lock(file: &File) -> nix::Result<()> {
    use nix::{fcntl, libc};
    let (l_type, l_whence) = (libc::F_WRLCK as libc::c_short, libc::SEEK_SET as libc::c_short);
    let whole_file = libc::flock { l_type, l_whence, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl::fcntl(file, fcntl::F_OFD_SETLK(&whole_file)).map(drop)
}

/// On macOS and the BSDs, `flock` and Terraform's `fcntl` lock exclude each other.
#[cfg(not(target_os = "linux"))]
fn lock(file: &File) -> nix::Result<()> {
    file.try_lock().or(Err(Errno::EAGAIN))
}

fn write_private(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    file.write_all(bytes).map(|()| file)
}

fn beside(path: &Path, prefix: &str, suffix: &str) -> PathBuf {
    path.with_file_name(OsString::from_iter([prefix.as_ref(), path.file_name().unwrap_or_default(), suffix.as_ref()]))
}
