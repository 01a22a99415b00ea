//! The user's `.netrc`, which gives credentials for downloads.

use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use url::{Position, Url};

use crate::{Environment, Error, Result};

#[derive(Default)]
pub(crate) struct Logins(Vec<Login>);

#[derive(Default)]
struct Login {
    /// `None` for the `default` entry.
    machine: Option<String>,
    user: String,
    password: String,
}

impl Logins {
    /// Reads the file that `NETRC` names, or else `~/.netrc`. Like Terraform, passes over one that cannot be opened.
    pub fn read(environment: &Environment) -> Result<Self> {
        let named: Option<PathBuf> = environment.get("NETRC").map(|path| environment.current_folder.join(path));
        let Some(path) = named.or_else(|| Some(Path::new(environment.home()?).join(".netrc"))) else {
            return Ok(Self::default());
        };
        let bytes = match fs::read(&path) {
            Err(error) if is_absent(&error) => return Ok(Self::default()),
            read => read.map_err(Error::of_io("read", &path))?,
        };
        let logins = Self::parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
        logins.ok_or_else(|| Error::new(format!("{} is not a valid .netrc file.", path.display())))
    }

    fn parse(text: &str) -> Option<Self> {
        // A macro goes on to the next empty line.
        let mut is_in_macro = false;
        let lines = text.lines().map(str::trim).filter(|line| {
            is_in_macro = line.starts_with("macdef") || is_in_macro && !line.is_empty();
            !is_in_macro
        });
        let mut words = lines.flat_map(|line| line.split_whitespace().take_while(|word| !word.starts_with('#')));
        let mut logins: Vec<Login> = Vec::new();
        while let Some(word) = words.next() {
            match word {
                "machine" => logins.push(Login { machine: Some(words.next()?.to_owned()), ..Login::default() }),
                "default" => logins.push(Login::default()),
                "login" => logins.last_mut()?.user = words.next()?.to_owned(),
                "password" => logins.last_mut()?.password = words.next()?.to_owned(),
                "account" => _ = words.next()?,
                _ => return None,
            }
        }
        Some(Self(logins))
    }

    /// The `Authorization` header for `url`, unless that has a user of its own. A machine's name includes any port.
    pub fn authorization(&self, url: &Url) -> Option<String> {
        let find = |machine: Option<&str>| self.0.iter().find(|login| login.machine.as_deref() == machine);
        let login = find(Some(&url[Position::BeforeHost..Position::AfterPort])).or_else(|| find(None));
        let login = login.filter(|_| url.username().is_empty())?;
        Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", login.user, login.password))))
    }
}

fn is_absent(error: &io::Error) -> bool {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), IsADirectory | NotADirectory | NotFound | PermissionDenied)
}
