//! Terragrunt's own functions.

use std::path::Path;

use path_clean::PathClean;
use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::eval::hosted;
use tfwave_core::ir::SourceFile;
use tfwave_core::value::{Cause, Type, Value};
use tfwave_fetch::version::Constraints;

use super::inputs::{CONVERTED_NULL, Depth, merge, through_json};
use super::layers::Layer;
use super::{Config, errors};
use crate::environment;
use crate::error::{Checked, UnitError};
use crate::names::{FILE, STACK_FILE, VALUES_FILE};
use tfwave_loader::lower;

/// An error can be caught by `try`, and a [`UnitError`] cannot.
pub(crate) type Answer<'a> = Result<Value<'a>, EvalError>;

/// Each function that tfwave has, with the fewest and the most arguments that it takes.
const FUNCTIONS: [(&str, usize, usize); 35] = [
    ("abspath", 1, 1),
    ("constraint_check", 2, 2),
    ("deep_merge", 0, usize::MAX),
    ("find_in_parent_folders", 0, 2),
    ("get_aws_account_alias", 0, 0),
    ("get_aws_account_id", 0, 0),
    ("get_aws_caller_identity_arn", 0, 0),
    ("get_aws_caller_identity_user_id", 0, 0),
    ("get_default_retryable_errors", 0, 0),
    ("get_env", 1, 2),
    ("get_original_terragrunt_dir", 0, 0),
    ("get_parent_terragrunt_dir", 0, 1),
    ("get_path_from_repo_root", 0, 0),
    ("get_path_to_repo_root", 0, 0),
    ("get_platform", 0, 0),
    ("get_repo_root", 0, 0),
    ("get_terraform_cli_args", 0, 0),
    ("get_terraform_command", 0, 0),
    ("get_terraform_commands_that_need_input", 0, 0),
    ("get_terraform_commands_that_need_locking", 0, 0),
    ("get_terraform_commands_that_need_parallelism", 0, 0),
    ("get_terraform_commands_that_need_vars", 0, 0),
    ("get_terragrunt_dir", 0, 0),
    ("get_terragrunt_source_cli_flag", 0, 0),
    ("get_working_dir", 0, 0),
    ("mark_as_read", 1, 1),
    ("path_relative_from_include", 0, 1),
    ("path_relative_to_include", 0, 1),
    ("read_terragrunt_config", 1, 2),
    ("read_tfvars_file", 1, 1),
    ("run_cmd", 1, usize::MAX),
    ("sops_decrypt_file", 1, 1),
    ("tobool", 1, 1),
    ("tonumber", 1, 1),
    ("tostring", 1, 1),
];

impl<'a> Config<'_, 'a> {
    pub(crate) fn call(&self, layer: &Layer<'a>, name: &str, arguments: &[Value<'a>]) -> Checked<Answer<'a>> {
        let reading = self.reading;
        let arena = self.reading.arena;
        let Some(&(_, fewest, most)) = FUNCTIONS.iter().find(|function| function.0 == name) else {
            return Err(match name {
                "mark_glob_as_read" => UnitError::unsupported("the experimental function `mark_glob_as_read`"),
                _ => UnitError::unheard_of("function", name),
            });
        };
        if !(fewest..=most).contains(&arguments.len()) {
            return Ok(Err(failure(format!("{name} cannot take {} arguments.", arguments.len()))));
        }
        match name {
            "deep_merge" => return Ok(self.deep_merge(arguments)),
            "tobool" => return Ok(self.convert(arguments[0], &Type::Bool)),
            "tonumber" => return Ok(self.convert(arguments[0], &Type::Number)),
            "tostring" => return Ok(self.convert(arguments[0], &Type::String)),
            _ => {}
        }
        let is_config = name == "read_terragrunt_config";
        let (texts, default) = arguments.split_at(if is_config { 1 } else { arguments.len() });
        if let Some(&unknown) = texts.iter().find(|text| text.holds_unknown()) {
            if !matches!(name, "abspath" | "constraint_check" | "get_env") {
                reading.doubt(|| format!("{name}() has an unknown argument"));
            }
            let ty = match name {
                "constraint_check" => &Type::Bool,
                _ if is_config => &Type::Any,
                _ => &Type::String,
            };
            return Ok(Ok(reading.unknown_like(ty, unknown)));
        }
        let texts = texts.iter().map(|text| arena.convert(text.bare(), &Type::String).ok()?.as_str());
        let Some(texts) = texts.collect::<Option<Vec<_>>>() else {
            return Ok(Err(failure(format!("The arguments of {name} must be strings."))));
        };
        match name {
            "read_terragrunt_config" => self.read_config(texts[0], default.first().copied()),
            "run_cmd" => self.run_cmd(&texts),
            "sops_decrypt_file" => self.decrypt(texts[0]),
            "get_env" => self.variable(&texts),
            _ if name.starts_with("get_aws_") => self.ask_aws(layer, name),
            "get_working_dir" => Ok(Ok(reading.path_value(&self.working_folder(&self.origin()?)?))),
            _ => Ok(self.call_plain(layer, name, &texts)),
        }
    }

    fn call_plain(&self, layer: &Layer<'a>, name: &str, texts: &[&'a str]) -> Answer<'a> {
        let reading = self.reading;
        let arena = self.reading.arena;
        let here = self.folder();
        let way = |from: &Path, to: &Path| reading.path_value(&pathdiff::diff_paths(to, from).unwrap_or_default());
        let list = |words: &'static str| {
            let words: Vec<_> = words.split(' ').map(|word| arena.shared_string(word)).collect();
            arena.list(&Type::String, arena.slice(&words))
        };
        let top = || {
            let top = here.ancestors().find(|folder| folder.join(".git").exists());
            top.ok_or_else(|| failure("The unit is not in a git repository."))
        };
        Ok(match name {
            // It starts where Terragrunt is run, whichever file calls it.
            "abspath" => reading.path_value(&self.unit.join(texts[0]).clean()),
            "constraint_check" => {
                let allows = || Ok(Constraints::parse(texts[1])?.allows(&texts[0].parse()?));
                Value::Bool(allows().map_err(|error: tfwave_fetch::Error| failure(error.to_string()))?)
            }
            "find_in_parent_folders" => self.find_above(texts)?,
            "get_default_retryable_errors" => {
                let patterns: Vec<_> = errors::default_retryable().map(|pattern| arena.string(&pattern)).collect();
                arena.list(&Type::String, arena.slice(&patterns))
            }
            "get_original_terragrunt_dir" => reading.path_value(&self.unit),
            "get_parent_terragrunt_dir" => reading.path_value(self.included_folder(layer, texts)?),
            "get_path_from_repo_root" => way(top()?, here),
            "get_path_to_repo_root" => way(here, top()?),
            "get_platform" => arena.string(&std::env::consts::OS.replace("macos", "darwin")),
            "get_repo_root" => reading.path_value(top()?),
            "get_terraform_cli_args" => list(reading.running),
            "get_terraform_command" => arena.string(reading.running),
            "get_terraform_commands_that_need_input" => list("apply import init plan refresh"),
            "get_terraform_commands_that_need_locking" => list("apply destroy import plan refresh taint untaint"),
            "get_terraform_commands_that_need_parallelism" => list("apply plan destroy"),
            "get_terraform_commands_that_need_vars" => list("apply console destroy import plan push refresh"),
            "get_terragrunt_dir" => reading.path_value(here),
            "mark_as_read" => {
                reading.real(&here.join(texts[0]).clean());
                arena.string(texts[0])
            }
            "path_relative_from_include" => way(here, self.included_folder(layer, texts)?),
            "path_relative_to_include" => way(self.included_folder(layer, texts)?, here),
            "read_tfvars_file" => self.read_tfvars(&here.join(texts[0]).clean())?,
            _ => Value::EMPTY_STRING,
        })
    }

    /// In an included file, its own folder. In the including one, that of the include that `texts` picks.
    fn included_folder(&self, layer: &Layer<'a>, texts: &[&str]) -> Result<&'a Path, EvalError> {
        match &self.includes[..] {
            _ if layer.label.is_some() => Ok(layer.folder()),
            [] => Ok(self.folder()),
            [only] => Ok(only.folder()),
            several => (several.iter().find(|include| include.label == texts.first().copied()))
                .map(Layer::folder)
                .ok_or_else(|| failure("With several include blocks, it takes the label of one.")),
        }
    }

    fn find_above(&self, texts: &[&str]) -> Answer<'a> {
        let given = texts.first().map(|name| name.trim_start_matches('/')).filter(|name| !name.is_empty());
        let name = given.unwrap_or(FILE);
        let inside = |folder: &Path| given.map_or_else(|| self.reading.unit_file(folder), |it| folder.join(it).clean());
        let mut paths = self.folder().ancestors().skip(1).map(inside);
        match (paths.find(|path| self.reading.disk().exists(&self.reading.real(path))), texts.get(1)) {
            (Some(path), _) => Ok(self.reading.path_value(&path)),
            (None, Some(fallback)) => Ok(self.reading.arena.string(fallback)),
            (None, None) => {
                Err(absence(name, format!("No folder above {} holds {name}.", self.reading.show(self.folder()))))
            }
        }
    }

    fn variable(&self, texts: &[&str]) -> Checked<Answer<'a>> {
        let reading = self.reading;
        let name = texts[0];
        let added = self.ambient()?.split_off(self.env.len());
        let provided = added.iter().rfind(|(provided, _)| provided == name).map(|(_, text)| text);
        let set = provided.or_else(|| reading.repository.environment.variables.get(name));
        Ok(match set.map(String::as_str).or(texts.get(1).copied()) {
            Some(text) => Ok(reading.arena.string(text)),
            None if reading.is_lenient => {
                Ok(reading.lacking(&Type::String, Cause::Variable, &format!("get_env({name:?})")))
            }
            None => Err(failure(format!("The environment variable {name} is not set."))),
        })
    }

    /// Terragrunt has these from an old Terraform, in which a bare `null` gives an unknown.
    fn convert(&self, value: Value<'a>, ty: &'a Type<'a>) -> Answer<'a> {
        match value {
            Value::Null(Type::Any) => Ok(self.reading.lacking(&Type::Any, Cause::Data, CONVERTED_NULL)),
            Value::Unknown(_) => Ok(self.reading.unknown_like(ty, value)),
            _ => {
                self.reading.arena.convert(value, ty).map_err(|_| failure(format!("It cannot be converted to a {ty}.")))
            }
        }
    }

    fn deep_merge(&self, maps: &[Value<'a>]) -> Answer<'a> {
        let arena = self.reading.arena;
        if !environment::has_experiment(&self.reading.repository.environment, "deep-merge") {
            return Err(failure("deep_merge needs the experiment deep-merge in TG_EXPERIMENT."));
        }
        maps.iter().filter(|map| !map.is_null()).try_fold(Value::EMPTY_OBJECT, |merged, &map| {
            match arena.unmark_deep(map) {
                map if map.is_known() && map.as_record().is_none() => {
                    Err(failure("deep_merge takes only maps and objects."))
                }
                map => Ok(through_json(arena, merge(arena, merged, map, Depth::MapsAndLists))),
            }
        })
    }

    fn read_tfvars(&self, path: &Path) -> Answer<'a> {
        let arena = self.reading.arena;
        let name = &self.reading.show(path);
        if !self.reading.is_file(path) {
            return Err(absence(name, format!("There is no file at {name}.")));
        }
        let text = &self
            .reading
            .disk()
            .read_source(&self.reading.real(path), name, arena.limits())
            .map_err(|error| failure(error.detail))?;
        if name.ends_with("json") {
            return Ok(arena.string(text));
        }
        let assignments = lower::assignments(arena, &SourceFile { name, text }).map_err(|errors| {
            let line = errors.first().and_then(|error| error.place.as_ref()).map_or(1, |place| place.start.line);
            failure(format!("{name} has an error on line {line}."))
        })?;
        let mut entries: Vec<_> = assignments.into_iter().map(|(name, value, _)| (name, value)).collect();
        hosted::jsonencode(arena, arena.object_from(&mut entries))
    }

    fn read_config(&self, path: &str, default: Option<Value<'a>>) -> Checked<Answer<'a>> {
        let reading = self.reading;
        let mut path = self.folder().join(path).clean();
        if reading.is_folder(&path) {
            path = reading.unit_file(&path);
        }
        let folder = path.parent().unwrap_or(&path);
        if path.ends_with(VALUES_FILE)
            && let Some(values) = reading.values(folder)?
        {
            return Ok(Ok(values));
        }
        let name = reading.show(&path);
        if !reading.is_file(&path) {
            return Ok(default.ok_or_else(|| failure(format!("There is no file at {name}."))));
        }
        let read = || match path.ends_with(STACK_FILE) {
            true => Config::of_stack(reading, folder)?.exposed_stack(),
            false => {
                let mut config = Config::open(reading, &path, &self.unit, self.env)?;
                config.is_read_by_function = true;
                config.exposed(&config.merged())
            }
        };
        reading.configs.get(reading, (self.unit.clone(), path.clone()), &name, read).map(Ok)
    }

    fn run_cmd(&self, words: &[&str]) -> Checked<Answer<'a>> {
        let reading = self.reading;
        reading.doubt(|| "run_cmd() may read any file".to_owned());
        match &reading.terragrunt.commands {
            Some(commands) => {
                let env = self.ambient()?;
                let output = commands.remember(self.folder(), words, |it| reading.output(it, self.folder(), &env));
                Ok(output.map(|text| reading.arena.string(text.strip_suffix('\n').unwrap_or(&text))).map_err(failure))
            }
            None if reading.is_lenient => Ok(Ok(reading.lacking(&Type::String, Cause::Data, "run_cmd()"))),
            None => {
                Err(UnitError::refused(Code::RunCmdIsNotAllowed, "It runs a program, so it needs --allow-run-cmd."))
            }
        }
    }
}

fn absence(name: &str, detail: String) -> EvalError {
    // `expand` goes on from this error, as files of variables are often kept out of a repository.
    if name.trim_end_matches(".json").ends_with(".tfvars") {
        EvalError::new(Code::MissingFileOfVariables, detail)
    } else {
        failure(detail)
    }
}

pub(crate) fn failure(detail: impl Into<String>) -> EvalError {
    EvalError::new(Code::TerragruntFunctionFailed, detail.into())
}
