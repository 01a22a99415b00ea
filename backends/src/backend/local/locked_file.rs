//! Locking and writing a state file.
//!
//! Terraform locks the file itself and keeps it open while it waits, so the file is rewritten in place, never replaced.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use tfwave_fetch::http::Retry;

use super::io_error;
use crate::backend::LockInfo;
use crate::error::{Error, ErrorKind};

/// Dropping it releases the lock.
pub(crate) struct LockedFile {
    file: File,
    path: PathBuf,
    was_missing: bool,
    first_content: Vec<u8>,
    is_backed_up: bool,
}

impl LockedFile {
    pub fn back_up_as(&mut self, bytes: Vec<u8>) {
        self.first_content = bytes;
    }

    pub fn take(path: &Path, info: &LockInfo) -> Result<Self, Error> {
        let was_missing = !path.exists();
        let file = open(path).map_err(|error| io_error(&error, ErrorKind::Unwritable))?;
        let info_file = beside(path, ".", ".lock.info");
        match lock(&file) {
            // The last holder may have removed the file just after it was opened here.
            Ok(()) if file.metadata().is_ok_and(|metadata| metadata.nlink() == 0) => return Self::take(path, info),
            Ok(()) => {}
            Err(Errno::EAGAIN | Errno::EACCES) => {
                return Err(LockInfo::parse(&fs::read(info_file).unwrap_or_default()).held());
            }
            Err(errno) => return Err(io_error(&errno.into(), ErrorKind::Unwritable)),
        }
        let mut locked =
            Self { file, path: path.to_owned(), was_missing, first_content: Vec::new(), is_backed_up: false };
        let described = write_private(&info_file, info.json(&path.to_string_lossy()).as_bytes());
        let read = described.and_then(|_| (&locked.file).read_to_end(&mut locked.first_content));
        read.map_err(|error| io_error(&error, ErrorKind::Unwritable))?;
        Ok(locked)
    }

    /// Whatever fails, the file is left whole: as it was, or with `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let next = beside(&self.path, "", ".next");
        let length = self.prepare(bytes, &next).map_err(|error| io_error(&error, ErrorKind::Unwritable))?;
        let Err(error) = self.overwrite(bytes, length) else {
            return fs::remove_file(next).map_err(|error| io_error(&error, ErrorKind::Unwritable));
        };
        // A file system that copies on write needs new space even to overwrite, but not to rename.
        let advice = match fs::canonicalize(&self.path).and_then(|real| fs::rename(&next, real)) {
            Ok(()) => "A whole copy has taken its place.".to_owned(),
            Err(_) => format!("It may be damaged. Replace it with the whole copy in {}.", next.display()),
        };
        Err(io_error(&error, ErrorKind::Unwritable).followed_by(&advice))
    }

    /// Does all that takes space, and nothing that could harm the state. Returns the file's length.
    fn prepare(&mut self, bytes: &[u8], next: &Path) -> io::Result<usize> {
        let own = self.file.metadata()?;
        let named = fs::metadata(&self.path)?;
        if (own.dev(), own.ino()) != (named.dev(), named.ino()) {
            return Err(io::Error::other("another file has taken its place"));
        }
        if !self.is_backed_up && !self.first_content.is_empty() {
            self.write_whole(&beside(&self.path, "", ".backup"), &self.first_content)?;
        }
        self.is_backed_up = true;
        // A whole copy exists for as long as the file itself might be torn.
        self.write_whole(next, bytes)?;
        let old_length = own.len() as usize;
        self.grow(old_length, bytes.len()).inspect_err(|_| {
            _ = self.file.set_len(own.len());
            _ = fs::remove_file(next);
        })?;
        Ok(old_length.max(bytes.len()))
    }

    /// Spaces at its end leave a state valid. Some file systems tell of a full disk only on syncing.
    fn grow(&self, from: usize, to: usize) -> io::Result<()> {
        if to <= from {
            return Ok(());
        }
        self.file.write_all_at(&vec![b' '; to - from], from as u64)?;
        self.file.sync_data()
    }

    /// Spaces cover the end of a longer old state, so that the file is valid before it is cut to length.
    fn overwrite(&self, bytes: &[u8], length: usize) -> io::Result<()> {
        let mut padded = bytes.to_vec();
        padded.resize(length, b' ');
        self.file.write_all_at(&padded, 0)?;
        self.file.set_len(bytes.len() as u64)?;
        self.file.sync_data()
    }

    /// Replaces the file at `path` with all of `bytes`, or leaves it alone.
    fn write_whole(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let partial = beside(&self.path, ".", ".partial");
        let written = write_private(&partial, bytes).and_then(|file| file.sync_data());
        written.and_then(|()| fs::rename(&partial, path)).inspect_err(|_| _ = fs::remove_file(&partial))
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        _ = fs::remove_file(beside(&self.path, ".", ".lock.info"));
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
    let l_type = libc::F_WRLCK as libc::c_short;
    let l_whence = libc::SEEK_SET as libc::c_short;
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::fd::AsRawFd;

    use nix::fcntl::{FcntlArg, SealFlag, fcntl};
    use nix::sys::memfd::{MFdFlags, memfd_create};

    use super::*;

    /// A file that is sealed against growing stands in for one on a full disk.
    #[test]
    fn a_state_that_cannot_grow_is_left_as_it_was() {
        let old = vec![b'1'; 1 << 22];
        let new = vec![b'2'; 1 << 23];
        let mut file = File::from(memfd_create("state", MFdFlags::MFD_ALLOW_SEALING).unwrap());
        file.write_all(&old).unwrap();
        fcntl(&file, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_GROW)).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        std::os::unix::fs::symlink(format!("/proc/self/fd/{}", file.as_raw_fd()), &path).unwrap();
        let mut locked = LockedFile { file, path, was_missing: false, first_content: old.clone(), is_backed_up: false };

        locked.write(&new).unwrap_err();
        assert!(["state", "state.backup"].iter().all(|name| fs::read(folder.path().join(name)).unwrap() == old));
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
