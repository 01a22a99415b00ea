//! What a workflow of Atlantis or Digger gives to `init` and `plan`.
//!
//! Its values may be secrets, so one is copied only if its name and its text both show that it is not.

use serde_json::Value as Json;

use super::projects::{Project, items, text};
use super::setting::{self, Setting};
use super::{Doubts, Subject};
use crate::{TerraformCommand, TerraformFlags, VariableFlag};

const PUBLIC_BACKEND_SETTINGS: [&str; 16] = [
    "bucket",
    "container_name",
    "dynamodb_table",
    "encrypt",
    "key",
    "organization",
    "path",
    "prefix",
    "profile",
    "region",
    "resource_group_name",
    "schema_name",
    "storage_account_name",
    "use_azuread_auth",
    "use_lockfile",
    "workspace_key_prefix",
];
const PUBLIC_ENVIRONMENT: [&str; 6] =
    ["AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_REGION", "GOOGLE_PROJECT", "GOOGLE_REGION", "GOOGLE_ZONE"];
/// A variable's value is copied only if its name ends in one of these words.
const PUBLIC_VARIABLE_WORDS: [&str; 14] = [
    "app",
    "cluster",
    "count",
    "enabled",
    "env",
    "environment",
    "location",
    "name",
    "profile",
    "project",
    "region",
    "stage",
    "workspace",
    "zone",
];
/// Longer runs of letters and digits are more often keys than names.
const LONGEST_WORD: usize = 24;

pub(super) struct Workflow<'w> {
    pub project: &'w Project<'w>,
    pub subject: &'w Subject<'w>,
    pub doubts: &'w mut Doubts,
    pub setting: Setting,
}

impl Workflow<'_> {
    pub fn read(&mut self, workflow: &Json) {
        let variables = ["state", "commands"].into_iter().flat_map(|part| items(&workflow["env_vars"][part]));
        variables.for_each(|variable| self.export(variable));
        for step in items(&workflow["plan"]["steps"]) {
            for (name, command) in [("init", TerraformCommand::Init), ("plan", TerraformCommand::Plan)] {
                // Digger also takes the arguments beside the step's name.
                if let Some(body) = step.get(name) {
                    let words = items(step.get("extra_args").unwrap_or(&body["extra_args"])).iter().filter_map(text);
                    let line = words.collect::<Vec<_>>().join(" ");
                    self.add_flags(command, &shlex::split(&line).unwrap_or_else(|| vec![line]));
                }
            }
            if let Some(variable) = step.get("env") {
                self.export(variable);
            }
            if let Some(run) = step.get("run").or(step.get("multienv")) {
                self.run(&text(run.get("command").unwrap_or(run)).unwrap_or_default());
            }
        }
    }

    fn doubt(&mut self, what: &str) {
        self.doubts.about(self.subject, format!("A workflow of {} {what}.", self.project.file));
    }

    fn run(&mut self, script: &str) {
        for line in script.replace("\\\n", " ").lines().flat_map(|line| line.split("&&")) {
            let words = shlex::split(line).unwrap_or_else(|| vec![line.to_owned()]);
            let words: Vec<_> = words.into_iter().take_while(|word| !word.starts_with(['|', '>', ';'])).collect();
            let Some(program) = words.first() else { continue };
            self.setting.is_tofu |= program.starts_with("tofu");
            let is_engine = program.starts_with("terraform") || program.starts_with("tofu");
            match words.get(1).map(String::as_str).filter(|_| is_engine) {
                Some("init") => self.add_flags(TerraformCommand::Init, &words[2..]),
                Some("plan") => self.add_flags(TerraformCommand::Plan, &words[2..]),
                Some("fmt" | "show" | "validate") => {}
                _ => self.doubt("runs commands of its own, whose effects are not in this file"),
            }
        }
    }

    fn add_flags(&mut self, command: TerraformCommand, words: &[String]) {
        let mut flags = TerraformFlags::default();
        // The reason is left out, since a stray word of a secret could pass for a flag's name.
        if flags.read(&[command], words.iter().map(String::as_str)).is_err() {
            self.doubt("has arguments that were not understood, so some of its settings may be missing");
        }
        for name in flags.planning.differences(&Default::default()) {
            self.doubt(&format!("passes {name}, which belongs on tfwave's command line"));
        }
        for flag in flags.variables {
            match flag {
                VariableFlag::Value { name, text } => self.set_variable(&name, Some(&text)),
                VariableFlag::File(path) => {
                    let path = self.path(&path.to_string_lossy());
                    self.setting.var_files.extend(path);
                }
            }
        }
        for flag in flags.backend_config {
            let Some((name, text)) = flag.split_once('=') else {
                let path = self.path(&flag);
                self.setting.backend_files.extend(path);
                continue;
            };
            match self.harmless(text).filter(|_| PUBLIC_BACKEND_SETTINGS.contains(&name)) {
                Some(text) => _ = self.setting.backend.insert(name.to_owned(), text),
                None => self.withhold("the backend's", name),
            }
        }
    }

    fn export(&mut self, variable: &Json) {
        let Some(name) = text(&variable["name"]) else { return };
        let value = text(&variable["value"]);
        if let Some(variable) = name.strip_prefix("TF_VAR_") {
            return self.set_variable(variable, value.as_deref());
        }
        match value.and_then(|text| self.harmless(&text)).filter(|_| PUBLIC_ENVIRONMENT.contains(&name.as_str())) {
            Some(text) => _ = self.setting.env.insert(name, text),
            None if name == "TF_IN_AUTOMATION" => {}
            None => self.withhold("the environment variable", &name),
        }
    }

    fn set_variable(&mut self, name: &str, text: Option<&str>) {
        let Some(needs) = self.subject.needs.as_ref().filter(|needs| needs.declared.contains(name)) else { return };
        let last_word = name.rsplit(['_', '-']).next().unwrap_or(name);
        let is_public = needs.public.contains(name) && PUBLIC_VARIABLE_WORDS.contains(&last_word);
        match text.and_then(|text| self.harmless(text)).filter(|_| is_public) {
            Some(text) => _ = self.setting.vars.insert(name.to_owned(), text),
            None => self.withhold("the variable", name),
        }
    }

    fn withhold(&mut self, kind: &str, name: &str) {
        self.doubt(&format!("sets {kind} {name}, which is left out because it is computed or could be a secret"));
    }

    fn path(&mut self, written: &str) -> Option<String> {
        let path = self.expanded(written);
        if path.is_none() {
            self.doubt("names a file by way of a shell variable");
        }
        path
    }

    /// The text to write for a value that looks like a name or a path.
    fn harmless(&self, written: &str) -> Option<String> {
        let is_plain = |word: &str| word.len() <= LONGEST_WORD && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        self.expanded(written).filter(|text| text.split(['-', '_', '.', '/', '{', '}']).all(is_plain))
    }

    /// The text to write for `written`, unless it uses a shell variable that only the server knows.
    fn expanded(&self, written: &str) -> Option<String> {
        let workspace = &self.project.workspace;
        let known = [
            ("WORKSPACE", Some(workspace.clone())),
            ("PROJECT_NAME", text(&self.project.keys["name"])),
            ("REPO_REL_DIR", Some(self.subject.name())),
            ("DIR", Some(".".to_owned())),
        ];
        let value_of = |name: &str| known.iter().find(|(known, _)| *known == name)?.1.as_ref();
        let text = shellexpand::env_with_context_no_errors(written, value_of);
        (!text.contains(['$', '`'])).then(|| match workspace.as_str() {
            "default" if !written.contains("WORKSPACE") => setting::literal(&text),
            _ => setting::for_any_workspace(&text, workspace),
        })
    }
}
