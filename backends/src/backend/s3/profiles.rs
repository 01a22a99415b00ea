//! AWS's shared configuration and credentials files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use ini::{Ini, ParseOption};
use tfwave_fetch::Memo;

use crate::access::RootEnv;
use crate::arguments::Arguments;
use crate::error::Error;

/// The sections of all the files, merged. A profile's is called `profile NAME`.
pub(super) struct Profiles {
    sections: BTreeMap<String, Section>,
    pub selected_name: String,
}

#[derive(Default)]
pub(super) struct Section {
    settings: BTreeMap<String, String>,
    /// The last configuration file that has the section.
    pub config_file: Option<PathBuf>,
}

impl Section {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }
}

/// Which files to read, and which profile to take from them.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Choice {
    config_files: Vec<PathBuf>,
    credentials_files: Vec<PathBuf>,
    profile: Option<String>,
}

impl Choice {
    fn new(arguments: Arguments<'_>, env: &RootEnv) -> Result<Self, Error> {
        let paths = |given: Vec<String>, variables, usual: &str| {
            let fallback = || vec![env.var(variables).unwrap_or_else(|| usual.to_owned())];
            if given.is_empty() { fallback() } else { given }.iter().map(|path| env.path(path)).collect()
        };
        let config_files = arguments.list("shared_config_files")?;
        let mut credentials_files = arguments.list("shared_credentials_files")?;
        credentials_files.extend(arguments.text("shared_credentials_file")?);
        Ok(Self {
            config_files: paths(config_files, "AWS_SHARED_CONFIG_FILE AWS_CONFIG_FILE", "~/.aws/config"),
            credentials_files: paths(credentials_files, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
            profile: arguments.text_or("profile", env, "AWS_PROFILE AWS_DEFAULT_PROFILE")?,
        })
    }

    fn read(&self) -> Result<Profiles, Error> {
        let selected_name = self.profile.clone().unwrap_or_else(|| "default".to_owned());
        let mut profiles = Profiles { sections: BTreeMap::new(), selected_name };
        self.config_files.iter().try_for_each(|path| profiles.merge(path, true))?;
        self.credentials_files.iter().try_for_each(|path| profiles.merge(path, false))?;
        Ok(profiles)
    }
}

/// The files as they were first read. That will do for endpoints, but not for keys, which other programs renew.
#[derive(Default)]
pub(crate) struct SharedFiles(Memo<Choice, Result<Arc<Profiles>, Error>>);

impl SharedFiles {
    pub(super) fn profiles(&self, arguments: Arguments<'_>, env: &RootEnv) -> Result<Arc<Profiles>, Error> {
        let choice = Choice::new(arguments, env)?;
        self.0.get(&choice, || choice.read().map(Arc::new))
    }
}

impl Profiles {
    pub fn load(arguments: Arguments<'_>, env: &RootEnv) -> Result<Self, Error> {
        let choice = Choice::new(arguments, env)?;
        let profiles = choice.read()?;
        if let Some(name) = &choice.profile {
            profiles.get(name)?;
        }
        Ok(profiles)
    }

    fn merge(&mut self, path: &Path, is_config: bool) -> Result<(), Error> {
        let unreadable = |reason: String| Error::credentials(format!("{} cannot be read: {reason}.", path.display()));
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            read => read.map_err(|error| unreadable(error.to_string()))?,
        };
        let options = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        let ini = Ini::load_from_str_opt(&flatten(&text), options);
        let ini = ini.map_err(|error| unreadable(format!("line {} is not valid", error.line)))?;
        for (title, settings) in ini.iter() {
            let title = title.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
            let title = if is_config && title != "default" { title } else { format!("profile {title}") };
            let section = self.sections.entry(title).or_default();
            section.settings.extend(settings.iter().map(|(name, value)| (name.to_lowercase(), value.to_owned())));
            if is_config {
                section.config_file = Some(path.to_owned());
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Result<&Section, Error> {
        let profile = self.sections.get(&format!("profile {name}"));
        profile.ok_or_else(|| Error::credentials(format!("The AWS profile `{name}` is in none of the shared files.")))
    }

    /// Empty if no profile was named and there is no `default`.
    pub fn selected(&self) -> &Section {
        static EMPTY: Section = Section { settings: BTreeMap::new(), config_file: None };
        self.get(&self.selected_name).unwrap_or(&EMPTY)
    }

    /// The selected profile's endpoint for `service`.
    pub fn endpoint(&self, service: &str) -> Option<&str> {
        let profile = self.selected();
        let services = profile.get("services").and_then(|name| self.sections.get(&format!("services {name}")));
        let url = services.and_then(|it| it.get(&format!("{service}.endpoint_url"))).or(profile.get("endpoint_url"));
        url.filter(|_| profile.get("ignore_configured_endpoint_urls") != Some("true"))
    }
}

/// Rewrites AWS's dialect as plain INI, line for line: a setting indented under `s3 =` becomes `s3.setting`, and
/// a comment after a value or a title goes.
fn flatten(text: &str) -> String {
    let mut parent = None;
    let lines = text.trim_start_matches('\u{feff}').lines().map(|line| {
        let end = [" #", " ;", "\t#", "\t;"].iter().filter_map(|mark| line.find(mark)).min();
        let content = line[..end.unwrap_or(line.len())].trim();
        match parent {
            _ if content.is_empty() || content.starts_with(['#', ';']) => "\n".to_owned(),
            Some(parent) if line.starts_with([' ', '\t']) && !content.starts_with('[') => {
                format!("{parent}.{content}\n")
            }
            _ => {
                parent = content.split_once('=').filter(|(_, value)| value.is_empty()).map(|(name, _)| name.trim());
                format!("{content}\n")
            }
        }
    });
    lines.collect()
}
