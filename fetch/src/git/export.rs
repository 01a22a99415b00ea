//! Copying files out of a commit, with no checkout and so with no filter or hook.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::process::Stdio;

use super::work_tree::{WorkTree, records};
use crate::{Error, Result};

struct Blob<'l> {
    id: &'l str,
    path: &'l Path,
    is_link: bool,
}

impl<'l> Blob<'l> {
    /// One entry of `git ls-tree`. `None` for a submodule, and for a path that leaves the tree.
    fn parse(entry: &'l [u8]) -> Option<Self> {
        let (facts, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
        let path = Path::new(OsStr::from_bytes(&path[1..]));
        let (mode, id) = str::from_utf8(facts).ok()?.split_once(" blob ")?;
        let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        stays_inside.then_some(Self { id, path, is_link: mode == "120000" })
    }

    fn write(&self, contents: &mut impl Read, folder: &Path) -> io::Result<()> {
        let path = folder.join(self.path);
        if !self.is_link {
            return io::copy(contents, &mut File::create_new(path)?).map(drop);
        }
        let mut target = Vec::new();
        contents.read_to_end(&mut target)?;
        std::os::unix::fs::symlink(OsStr::from_bytes(&target), path)
    }
}

impl WorkTree<'_> {
    /// Writes into the empty `folder` the links of `commit`, and the files whose paths from the top are `wanted`.
    pub fn export(&self, commit: &str, folder: &Path, wanted: impl Fn(&Path) -> bool) -> Result<()> {
        let listing = self.run(&["ls-tree", "-r", "-z", commit])?;
        let blobs: Vec<_> =
            records(&listing).filter_map(Blob::parse).filter(|it| it.is_link || wanted(it.path)).collect();
        self.write_blobs(&blobs, folder).map_err(Error::of_io("copy an earlier revision to", folder))
    }

    fn write_blobs(&self, blobs: &[Blob<'_>], folder: &Path) -> io::Result<()> {
        // Every folder is made before any link, so that nothing is written through one.
        blobs.iter().filter_map(|blob| blob.path.parent()).try_for_each(|it| fs::create_dir_all(folder.join(it)))?;
        let mut requests = tempfile::tempfile()?;
        requests.write_all(blobs.iter().flat_map(|blob| [blob.id, "\n"]).collect::<String>().as_bytes())?;
        requests.rewind()?;
        let mut command = self.command();
        command
            .args(["cat-file", "--batch=%(objectsize)"])
            .stdin(requests)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut git = command.spawn()?;
        let mut replies = BufReader::new(git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let written = blobs.iter().try_for_each(|blob| {
            let mut size = String::new();
            replies.read_line(&mut size)?;
            let size = size.trim().parse().map_err(|_| io::Error::other("git lacks one of its files"))?;
            blob.write(&mut replies.by_ref().take(size), folder)?;
            replies.skip_until(b'\n').map(drop)
        });
        drop(replies);
        git.wait()?;
        written
    }
}
