//! Who owns a root, by GitHub's rules for `CODEOWNERS`.

mod pattern;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;
use pattern::Pattern;

use crate::disk::Folder;

/// The first of these that exists is the only one read.
const PLACES: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/// GitHub ignores a file of this size or more.
const TOO_LARGE: u64 = 3 << 20;

/// The `CODEOWNERS` files of a run, each read once.
#[derive(Default)]
pub(crate) struct OwnerFiles {
    /// That of the current folder's repository.
    own: OnceLock<CodeOwners>,
    /// Those of roots that lie elsewhere, by the top of their repository.
    others: Mutex<HashMap<PathBuf, Arc<CodeOwners>>>,
}

#[derive(Default)]
struct CodeOwners {
    top: PathBuf,
    rules: Vec<Rule>,
    /// Each rule is listed under a name that a path needs in order to match it, or else under the empty name.
    /// A file with a rule for each root then costs each root only a few rules.
    by_name: HashMap<String, Vec<usize>>,
}

struct Rule {
    pattern: Pattern,
    owners: Vec<String>,
}

impl OwnerFiles {
    /// The owners of the configuration files in `folder`.
    ///
    /// If the current folder, `here`, is not in a git repository, the folder of `tfwave.toml` counts as the top.
    pub fn owners_of(&self, folder: &Folder, here: &Path, config_folder: Option<&Path>) -> Vec<String> {
        let own =
            self.own.get_or_init(|| CodeOwners::read(work_tree(here).or(config_folder).unwrap_or(here).to_owned()));
        if folder.path.starts_with(&own.top) {
            return own.of_folder(folder);
        }
        let Some(top) = work_tree(&folder.path) else { return Vec::new() };
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        let file = Arc::clone(others.entry_ref(top).or_insert_with(|| Arc::new(CodeOwners::read(top.to_owned()))));
        drop(others);
        file.of_folder(folder)
    }
}

fn work_tree(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

impl CodeOwners {
    fn read(top: PathBuf) -> Self {
        let path = PLACES.iter().map(|place| top.join(place)).find(|path| path.is_file());
        let path = path.filter(|path| path.metadata().is_ok_and(|metadata| metadata.len() < TOO_LARGE));
        let bytes = path.and_then(|path| fs::read(path).ok()).unwrap_or_default();
        let mut file = Self { top, ..Self::default() };
        for rule in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().filter_map(Rule::parse) {
            let rarest = rule.pattern.literals().min_by_key(|name| file.by_name.get(*name).map_or(0, Vec::len));
            file.by_name.entry_ref(rarest.unwrap_or_default()).or_default().push(file.rules.len());
            file.rules.push(rule);
        }
        file
    }

    fn of_folder(&self, folder: &Folder) -> Vec<String> {
        let mut owners = Vec::new();
        let Some(inside) = folder.path.strip_prefix(&self.top).ok().filter(|_| !self.rules.is_empty()) else {
            return owners;
        };
        let mut files: Vec<_> = folder.terraform_files().filter_map(|entry| entry.name.to_str()).collect();
        files.extend(["terragrunt.hcl", "terragrunt.hcl.json"].into_iter().filter(|name| folder.has(name)));
        files.sort_unstable();
        // A deleted root has no files, and nor has a unit that a stack would generate.
        if files.is_empty() {
            files.push("main.tf");
        }
        let inside = inside.to_string_lossy();
        let mut path: Vec<_> = inside.split('/').filter(|name| !name.is_empty()).collect();
        let depth = path.len();
        for file in files {
            path.truncate(depth);
            path.push(file);
            for owner in self.of_file(&path) {
                if !owners.contains(owner) {
                    owners.push(owner.clone());
                }
            }
        }
        owners
    }

    /// The last rule that matches decides.
    fn of_file(&self, path: &[&str]) -> &[String] {
        let candidates = path.iter().chain([&""]).filter_map(|name| self.by_name.get(*name));
        let matching = candidates.filter_map(|rules| rules.iter().rfind(|&&it| self.rules[it].pattern.matches(path)));
        matching.max().map_or(&[], |&rule| &self.rules[rule].owners)
    }
}

impl Rule {
    /// `None` for a comment, and for a line that is not valid, which GitHub skips too.
    fn parse(line: &str) -> Option<Self> {
        let line = line.replace("\\ ", "\0");
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let pattern = Pattern::new(&words.next()?.replace('\0', " "))?;
        let is_owner = |word: &str| word.split_once('@').is_some_and(|(_, name)| !name.is_empty());
        let owners = words.map(|word| is_owner(word).then(|| word.to_owned())).collect::<Option<_>>()?;
        Some(Self { pattern, owners })
    }
}
