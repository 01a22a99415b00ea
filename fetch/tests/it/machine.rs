//! A home folder, a cache and an environment that belong to one test.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use tfwave_fetch::module::{Mirrors, Source};
use tfwave_fetch::version::Constraints;
use tfwave_fetch::{Environment, Fetcher, Tool};

pub struct Machine {
    pub home: TempDir,
    pub environment: Environment,
    pub mirrors: Mirrors,
    pub offline: bool,
    pub tool: Tool,
}

impl Machine {
    pub fn new() -> Self {
        let home = TempDir::new().unwrap();
        let environment = Environment { current_folder: home.path().to_owned(), ..Environment::default() };
        let mut machine =
            Self { home, environment, mirrors: Mirrors::default(), offline: false, tool: Tool::Terraform };
        machine.set("HOME", machine.home.path().display().to_string());
        machine.set("XDG_DATA_DIRS", machine.path("shared").display());
        machine.set("PATH", std::env::var("PATH").unwrap());
        machine.set("SSL_CERT_FILE", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/loopback.crt"));
        machine
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.environment.variables.insert(name.to_owned(), value.to_string());
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    /// A new run.
    pub fn fetcher(&self) -> Fetcher {
        Fetcher::new(self.environment.clone(), self.mirrors.clone(), self.offline)
    }

    /// The text of the module's `main.tf` in a new run, or the error.
    pub fn module(&self, source: &str, version: Option<&str>) -> String {
        let constraints = version.map(|text| Constraints::parse(text).unwrap()).unwrap_or_default();
        match self.fetcher().of(self.tool).module(&Source::parse(source).unwrap(), &constraints) {
            Ok(fetched) => fs::read_to_string(fetched.package.join(fetched.subfolder).join("main.tf")).unwrap(),
            Err(error) => error.to_string(),
        }
    }
}

#[track_caller]
pub fn assert_says(message: &str, part: &str) {
    assert!(message.contains(part), "{message:?} does not say {part:?}");
}
