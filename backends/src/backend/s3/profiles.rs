//! AWS's shared configuration and credentials files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use ini::{Ini, ParseOption};

use crate::access::Site;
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

impl Profiles {
    pub fn load(arguments: Arguments<'_>, site: &Site) -> Result<Self, Error> {
        let paths = |given: Vec<String>, variables, usual: &str| {
            let fallback = || vec![site.var(variables).unwrap_or_else(|| usual.to_owned())];
            if given.is_empty() { fallback() } else { given }.into_iter().map(|path| site.path(&path))
        };
        let mut credentials_files = arguments.list("shared_credentials_files")?;
        credentials_files.extend(arguments.text("shared_credentials_file")?);
        let named = arguments.text_or("profile", site, "AWS_PROFILE AWS_DEFAULT_PROFILE")?;
        let selected_name = named.clone().unwrap_or_else(|| "default".to_owned());
        let mut profiles = Self { sections: BTreeMap::new(), selected_name };
        let config_variables = "AWS_SHARED_CONFIG_FILE AWS_CONFIG_FILE";
        for path in paths(arguments.list("shared_config_files")?, config_variables, "~/.aws/config") {
            profiles.merge(path, true)?;
        }
        for path in paths(credentials_files, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials") {
            profiles.merge(path, false)?;
        }
        if let Some(name) = named {
            profiles.get(&name)?;
        }
        Ok(profiles)
    }

    fn merge(&mut self, path: PathBuf, is_config: bool) -> Result<(), Error> {
        let unreadable = |reason: String| Error::credentials(format!("{} cannot be read: {reason}.", path.display()));
        let text = match fs::read_to_string(&path) {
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
                section.config_file = Some(path.clone());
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
