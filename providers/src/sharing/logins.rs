//! The files that a provider opens to find its endpoint and its credentials.

use std::path::{Path, PathBuf};

use tfwave_core::value::Value;

use super::{Surroundings, is_relative, strings_in};

/// Go's own library reads these for every provider.
const COMMON_VARIABLES: [&str; 3] = ["HOME", "SSL_CERT_DIR", "SSL_CERT_FILE"];

/// Where asdf and mise look for the versions of programs, in the current folder and those above it.
const PIN_FILES: [&str; 3] = [".mise.toml", ".tool-versions", "mise.toml"];

/// One way of logging in, which several providers, or the programs that they run, may have in common.
pub struct Login {
    /// Arguments and variables that hold paths.
    pub paths: Inputs,
    /// Those that hold a path or its file's content, or a part of a command.
    pub words: Inputs,
    /// Those of either kind that give settings, in which there may be more paths.
    pub settings: Inputs,
    /// Each is read unless the variable at the same place in `settings` is set.
    pub usual_settings: &'static [&'static str],
    pub settings_need_folder: fn(&str, &Surroundings<'_>) -> bool,
    /// Parts of the names of the programs that it may run.
    pub helpers: &'static [&'static str],
}

pub struct Inputs {
    pub arguments: &'static [&'static str],
    pub variables: &'static [&'static str],
}

impl Login {
    pub const NONE: Self = Self {
        paths: Inputs::NONE,
        words: Inputs::NONE,
        settings: Inputs::NONE,
        usual_settings: &[],
        settings_need_folder: any_word_leads_to_folder,
        helpers: &[],
    };

    pub fn needs_folder(&self, config: Value<'_>, around: &Surroundings<'_>) -> bool {
        let mut paths = self.paths.values(config, around);
        paths.extend(COMMON_VARIABLES.iter().filter_map(|name| around.variable(name)));
        // A variable may hold a list.
        let names_folder = paths.iter().flat_map(|list| list.split(':')).any(|path| around.is_tied_path(path))
            || self.words.values(config, around).iter().any(|text| any_word_leads_to_folder(text, around));
        names_folder
            || self.has_pinned_helper(around)
            || self.read_settings(config, around).iter().any(|text| (self.settings_need_folder)(text, around))
    }

    /// The pins in the home folder hold everywhere.
    fn has_pinned_helper(&self, around: &Surroundings<'_>) -> bool {
        if self.helpers.is_empty() {
            return false;
        }
        let home = around.variable("HOME").map(PathBuf::from);
        let folders = around.folder.ancestors().filter(|&folder| Some(folder) != home.as_deref());
        let mut pins = folders.flat_map(|folder| PIN_FILES.map(|name| folder.join(name))).filter_map(read_text);
        pins.any(|text| self.helpers.iter().any(|helper| text.contains(helper)))
    }

    fn read_settings(&self, config: Value<'_>, around: &Surroundings<'_>) -> Vec<String> {
        let home = around.variable("HOME");
        let read = move |path: &str| {
            let in_home = path.strip_prefix("~/").zip(home.as_ref()).map(|(rest, home)| Path::new(home).join(rest));
            read_text(in_home.unwrap_or_else(|| PathBuf::from(path)))
        };
        let mut lists = self.settings.values(config, around);
        let is_replaced =
            |at: usize| self.settings.variables.get(at).is_some_and(|name| around.variable(name).is_some());
        let usual = self.usual_settings.iter().enumerate().filter(|&(at, _)| !is_replaced(at));
        lists.extend(usual.map(|(_, &path)| path.to_owned()));
        lists.iter().flat_map(|list| list.split(':')).filter_map(read).collect()
    }
}

impl Inputs {
    pub const NONE: Self = Self { arguments: &[], variables: &[] };

    fn values(&self, config: Value<'_>, around: &Surroundings<'_>) -> Vec<String> {
        let arguments = strings_in(config, self.arguments).into_iter().map(str::to_owned);
        arguments.chain(self.variables.iter().filter_map(|name| around.variable(name))).collect()
    }
}

fn read_text(path: PathBuf) -> Option<String> {
    // Reading a pipe would block, or take what the provider is meant to get.
    let bytes = path.is_file().then(|| std::fs::read(path))?.ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// For a command, or for settings in YAML or JSON, any word of which may be a file.
fn any_word_leads_to_folder(text: &str, around: &Surroundings<'_>) -> bool {
    let is_separator = |letter: char| letter.is_whitespace() || "\"'=,:;[]{}()<>@\\".contains(letter);
    around.leads_to_folder(text) || text.split(is_separator).any(|word| around.leads_to_folder(word))
}

pub fn aws_profile_needs_folder(text: &str, _: &Surroundings<'_>) -> bool {
    text.lines().filter_map(|line| line.split_once('=')).any(|(name, value)| match name.trim() {
        "ca_bundle" | "web_identity_token_file" => is_relative(value.trim()),
        // Any word of a command may be a file, as in `python credentials.py`.
        "credential_process" => {
            let mut words = value.split([' ', '\t', '"', '\'', '=']);
            words.any(|word| is_relative(word) && word.contains(['/', '.']) && !word.contains(':'))
        }
        _ => false,
    })
}
