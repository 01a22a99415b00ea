//! What a root's functions have read from the disk, and whether it is still so.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tfwave_core::host::Files;

use crate::digest::digest;

/// What functions asked of the disk, each with a digest of the answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct FilesRead(Vec<(Question, String)>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Read(String),
    Exists(String),
    List(String, usize),
}

impl FilesRead {
    /// A path for which `files` now give another answer.
    pub fn first_changed(&self, files: &dyn Files) -> Option<&str> {
        let log = FileLog::default();
        let watched = log.watch(files);
        let (Question::Read(path) | Question::Exists(path) | Question::List(path, _), _) =
            self.0.iter().find(|(question, answer)| {
                match question {
                    Question::Read(path) => drop(watched.read(path)),
                    Question::Exists(path) => drop(watched.exists(path)),
                    Question::List(path, depth) => drop(watched.list(path, *depth)),
                }
                log.0.lock().unwrap_or_else(PoisonError::into_inner).get(question) != Some(answer)
            })?;
        Some(path)
    }
}

/// The first answer to each question that one root's functions asked of the disk.
#[derive(Default)]
pub struct FileLog(Mutex<BTreeMap<Question, String>>);

#[derive(Clone, Copy)]
pub struct Watched<'w> {
    files: &'w dyn Files,
    log: &'w FileLog,
}

impl FileLog {
    pub fn watch<'w>(&'w self, files: &'w dyn Files) -> Watched<'w> {
        Watched { files, log: self }
    }

    pub fn so_far(&self) -> FilesRead {
        FilesRead(self.0.lock().unwrap_or_else(PoisonError::into_inner).clone().into_iter().collect())
    }

    fn note<T>(&self, question: Question, answer: io::Result<T>, digest_of: impl Fn(&T) -> String) -> io::Result<T> {
        let mut log = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        log.entry(question).or_insert_with(|| answer.as_ref().map(digest_of).unwrap_or_default());
        answer
    }
}

impl Files for Watched<'_> {
    fn folder(&self) -> &str {
        self.files.folder()
    }

    fn home(&self) -> Option<&str> {
        self.files.home()
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.log.note(Question::Read(path.to_owned()), self.files.read(path), |bytes| digest([bytes]))
    }

    fn exists(&self, path: &str) -> io::Result<bool> {
        self.log.note(Question::Exists(path.to_owned()), self.files.exists(path), bool::to_string)
    }

    fn list(&self, folder: &str, max_depth: usize) -> io::Result<Vec<String>> {
        let mut listed = self.files.list(folder, max_depth);
        listed.iter_mut().for_each(|names| names.sort_unstable());
        self.log.note(Question::List(folder.to_owned(), max_depth), listed, |names| digest(names))
    }
}
