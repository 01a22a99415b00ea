//! A repository in a temporary folder, described by one string.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use tempfile::TempDir;
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::value::Value;
use tfwave_loader::{Cohort, Environment, Inputs, Loaded, Loader, Repository};

pub struct Fixture {
    _folder: TempDir,
    pub top: PathBuf,
    pub environment: Environment,
    pub inputs: Inputs,
}

impl Fixture {
    /// Each `#- path` line starts a file, and `#- path -> target` makes a link. `$TOP` is the repository's folder.
    pub fn new(description: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let top = folder.path().canonicalize().unwrap().join("repository");
        let cache = folder.path().join("cache").display().to_string();
        let variables = [("TFWAVE_CACHE_DIR".to_owned(), cache), ("PATH".to_owned(), std::env::var("PATH").unwrap())];
        let environment = Environment { current_folder: top.clone(), variables: variables.into() };
        let fixture = Self { _folder: folder, top, environment, inputs: Inputs::default() };
        for section in description.replace("$TOP", fixture.top.to_str().unwrap()).split("#- ").skip(1) {
            let (header, text) = section.split_once('\n').unwrap_or((section, ""));
            match header.split_once(" -> ") {
                Some((path, target)) => symlink(target, fixture.place(path)).unwrap(),
                None => fixture.write(header, text),
            }
        }
        fixture
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::write(self.place(path), content).unwrap();
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.environment.variables.insert(name.to_owned(), value.to_owned());
    }

    pub fn repository(&self) -> Repository {
        Repository::open(self.environment.clone(), None).map_err(|error| error.detail).unwrap()
    }

    /// For each root, its diagnostics and then whatever `describe` says of it.
    pub fn load(&self, describe: impl Fn(&Loaded<'_>) -> String) -> String {
        let repository = self.repository();
        let run = Arenas::default();
        let cohort = Arenas::default();
        let roots = repository.discover(&[], None).unwrap();
        let loader = Loader::new(&run, &repository, self.inputs.clone());
        let cohort = Cohort::new(&cohort);
        let mut out = String::new();
        for root in &roots {
            let lines: Vec<_> = match loader.load(&cohort, root, None) {
                Ok(loaded) => loaded.warnings.iter().map(brief).chain([describe(&loaded)]).collect(),
                Err(diagnostics) => diagnostics.iter().map(brief).collect(),
            };
            lines.iter().flat_map(|text| text.lines()).for_each(|line| writeln!(out, "{}: {line}", root.name).unwrap());
        }
        out.replace(self.top.to_str().unwrap(), "$TOP")
    }
}

/// A diagnostic that shows its source line is marked with `*`.
pub fn brief(diagnostic: &Diagnostic) -> String {
    let place = diagnostic.place.as_ref().map_or(String::new(), |place| {
        format!(" at {}:{}{}", place.filename, place.start.line, if place.line_text.is_empty() { "" } else { "*" })
    });
    format!("{:?}{place}: {}", diagnostic.severity, diagnostic.summary)
}

pub fn show(value: Value<'_>) -> String {
    match (value, value.as_record()) {
        (_, Some(record)) => {
            format!(
                "{{{}}}",
                record.entries().map(|(key, value)| format!("{key}={}", show(value))).collect::<Vec<_>>().join(" ")
            )
        }
        (Value::Str(text), _) => format!("{text:?}"),
        (Value::Int(number), _) => number.to_string(),
        (Value::Bool(flag), _) => flag.to_string(),
        (Value::Tuple(seq), _) => format!("[{}]", seq.items.iter().copied().map(show).collect::<Vec<_>>().join(" ")),
        _ => format!("{value:?}"),
    }
}
