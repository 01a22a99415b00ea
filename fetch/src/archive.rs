//! Unpacking archives. Only folders and regular files are ever made, so no link can lead a write astray.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

const MAX_ENTRIES: usize = 200_000;
const MAX_UNPACKED_BYTES: u64 = 4 << 30;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGzip,
    TarBzip2,
    TarXz,
}

const FORMATS: [(&str, Format); 9] = [
    ("zip", Format::Zip),
    ("tar", Format::Tar),
    ("tar.gz", Format::TarGzip),
    ("tgz", Format::TarGzip),
    ("tar.bz2", Format::TarBzip2),
    ("tar.tbz2", Format::TarBzip2),
    ("tbz2", Format::TarBzip2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
];

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        FORMATS.into_iter().find_map(|(known, format)| (known == name).then_some(format))
    }

    pub fn of_path(path: &str) -> Option<Self> {
        FORMATS.into_iter().find_map(|(name, format)| path.strip_suffix(name)?.ends_with('.').then_some(format))
    }

    pub fn unpack(self, archive: File, folder: &Path) -> io::Result<()> {
        let archive = BufReader::new(archive);
        let mut target = Target { folder, entries_left: MAX_ENTRIES, bytes_left: MAX_UNPACKED_BYTES };
        match self {
            Format::Zip => target.zip(archive),
            Format::Tar => target.tar(&mut { archive }),
            Format::TarGzip => target.tar(&mut flate2::bufread::MultiGzDecoder::new(archive)),
            Format::TarBzip2 => target.tar(&mut bzip2::bufread::MultiBzDecoder::new(archive)),
            Format::TarXz => target.tar(&mut lzma_rust2::XzReader::new_mem_limit(archive, true, 256 << 10)),
        }
    }
}

struct Target<'a> {
    folder: &'a Path,
    entries_left: usize,
    bytes_left: u64,
}

impl Target<'_> {
    fn zip(&mut self, archive: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(archive)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            let mode = entry.unix_mode().unwrap_or(0);
            self.add(Path::new(&name), mode, (!entry.is_dir()).then_some(&mut entry))?;
        }
        Ok(())
    }

    fn tar(&mut self, archive: &mut dyn Read) -> io::Result<()> {
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            let mode = entry.header().mode()?;
            let name = entry.path()?.into_owned();
            if !kind.is_pax_global_extensions() {
                self.add(&name, mode, (!kind.is_dir()).then_some(&mut entry))?;
            }
        }
        if self.entries_left == MAX_ENTRIES { Err(io::Error::other("it is empty")) } else { Ok(()) }
    }

    /// Makes a folder, or a file if there is `content`. As in Terraform, a link becomes a plain file.
    fn add(&mut self, name: &Path, mode: u32, content: Option<&mut dyn Read>) -> io::Result<()> {
        if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other(format!("its entry {name:?} would lie outside its folder")));
        }
        let too_many = || io::Error::other(format!("it has more than the limit of {MAX_ENTRIES} entries"));
        self.entries_left = self.entries_left.checked_sub(1).ok_or_else(too_many)?;
        let path = self.folder.join(name);
        let Some(content) = content else { return fs::create_dir_all(path) };
        fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
        let mode = if mode & 0o111 == 0 { 0o644 } else { 0o755 };
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)?;
        let written = io::copy(&mut content.take(self.bytes_left + 1), &mut file)?;
        let too_large = || io::Error::other(format!("it unpacks past the limit of {} GiB", MAX_UNPACKED_BYTES >> 30));
        self.bytes_left = self.bytes_left.checked_sub(written).ok_or_else(too_large)?;
        Ok(())
    }
}
