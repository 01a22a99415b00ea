//! Rego, as OPA evaluates it. `regorus` is the interpreter, and this module closes the gaps between the two:
//! with built-ins of its own, and by rewriting the policies. `corpora/policy` holds it to what conftest answers.

mod builtins;
mod calls;
mod heads;
mod negation;
mod operands;
mod syntax;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use regorus::unstable::{Expr, Module, Ref, Rule, RuleHead};
use regorus::utils::get_path_string;
use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, LimitError, PolicyLengthConfig, Value};

const ENTRY_FILE: &str = "(tfwave)";
const ENTRY_PACKAGE: &str = "tfwave_entry";

/// How many steps the interpreter takes between two looks at the clock.
const STEPS_PER_CHECK: NonZeroU32 = NonZeroU32::new(64).unwrap();

/// Why policies did not compile, or did not run to their end.
pub enum RegoError {
    OutOfTime,
    /// The interpreter's words, which may quote values.
    Failed(String),
}

/// Files that have been parsed.
pub struct Parsed(Engine);

/// Some rules of `package main`, ready to be evaluated by any number of threads.
pub struct Program(Engine);

impl Parsed {
    /// `files` are names and texts. Each rewriting needs the syntax tree of the one before, so they are parsed again.
    pub fn new(files: impl IntoIterator<Item = (String, String)>) -> Result<Self, String> {
        let parse = || {
            let mut engine = interpreter(files)?;
            calls::check(engine.get_modules())?;
            for rewrite in [heads::simplified, negation::guarded, operands::filtered] {
                let rewritten =
                    |module: &Ref<Module>| Ok((module.package.span.source.file().clone(), rewrite(module)?));
                let files: Vec<_> = engine.get_modules().iter().map(rewritten).collect::<anyhow::Result<_>>()?;
                engine = interpreter(files)?;
            }
            Ok(Self(engine))
        };
        parse().map_err(words)
    }

    /// The names of the rules of `package main` that are not functions, each once.
    pub fn rules(&mut self) -> Vec<String> {
        let modules = self.0.get_modules().iter().filter(|module| package_of(module) == "data.main");
        let mut names: Vec<_> = modules.flat_map(|module| &module.policy).filter_map(|rule| name_of(rule)).collect();
        names.sort();
        names.dedup();
        names
    }

    /// One evaluation then gives all of `rules`, so that they share the work of the rules that they have in common.
    pub fn compile(mut self, rules: &[String], time_limit: Duration) -> Result<Program, String> {
        let entries: String = rules.iter().map(|rule| format!("{rule:?}: [v | v := data.main.{rule}],\n")).collect();
        // New data would have the interpreter compile everything again, so `data.tfwave` arrives with the input.
        let entry = format!(
            "package {ENTRY_PACKAGE}
             values := {{\n{entries}}}
             answer := found if {{
                 given := input
                 found := values with input as given.input with data.tfwave as given.tfwave
             }}"
        );
        self.0.add_policy(ENTRY_FILE.to_owned(), entry).map_err(words)?;
        self.0.set_execution_timer_config(ExecutionTimerConfig { limit: time_limit, check_interval: STEPS_PER_CHECK });
        self.0.compile_with_entrypoint(&entry_rule().into()).map_err(words)?;
        Ok(Program(self.0))
    }
}

impl Program {
    /// An object with a list for each rule, which holds the rule's value unless that is undefined.
    pub fn evaluate(&self, input: Value, tfwave: Value) -> Result<Value, RegoError> {
        let mut engine = self.0.clone();
        engine.set_input(object([("input", input), ("tfwave", tfwave)]));
        match engine.eval_rule(entry_rule()) {
            Ok(Value::Undefined) => Err(RegoError::Failed("The rules gave no answer.".to_owned())),
            Ok(answer) => Ok(answer),
            Err(error) if matches!(error.downcast_ref(), Some(LimitError::TimeLimitExceeded { .. })) => {
                Err(RegoError::OutOfTime)
            }
            Err(error) => Err(RegoError::Failed(words(error))),
        }
    }
}

fn interpreter(files: impl IntoIterator<Item = (String, String)>) -> anyhow::Result<Engine> {
    let mut engine = Engine::new();
    // OPA has no limits on a file's size, and lists of allowed values make long lines.
    engine.set_policy_length_config(PolicyLengthConfig {
        max_col: NonZeroU32::MAX,
        max_file_bytes: NonZeroUsize::MAX,
        max_lines: NonZeroUsize::MAX,
    });
    // As in OPA, a built-in that gets a wrong type, as from an attribute that is null, is merely undefined.
    engine.set_strict_builtin_errors(false);
    // What `print` is given may be a secret, so it is gathered and never shown.
    engine.set_gather_prints(true);
    for &(name, arity, function) in builtins::ALL {
        engine.add_extension(name.to_owned(), arity, Box::new(move |arguments: Vec<Value>| function(&arguments)))?;
    }
    for (name, text) in files {
        engine.add_policy(name, text)?;
    }
    Ok(engine)
}

pub fn object<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::from(entries.into_iter().map(|(key, value)| (Value::from(key), value)).collect::<BTreeMap<_, _>>())
}

/// The items of an array or a set, or the values of an object.
pub fn children(value: &Value) -> Box<dyn Iterator<Item = &Value> + '_> {
    match value {
        Value::Array(items) => Box::new(items.iter()),
        Value::Set(items) => Box::new(items.iter()),
        Value::Object(entries) => Box::new(entries.values()),
        _ => Box::new(std::iter::empty()),
    }
}

fn entry_rule() -> String {
    format!("data.{ENTRY_PACKAGE}.answer")
}

fn words(error: anyhow::Error) -> String {
    format!("{error:#}").trim().to_owned()
}

fn package_of(module: &Module) -> String {
    get_path_string(&module.package.refr, Some("data")).unwrap_or_default()
}

/// `deny` for `deny contains x`, and also for `deny[x]` and `deny.x`.
fn name_of(rule: &Rule) -> Option<String> {
    let mut head: &Expr = match rule {
        Rule::Spec { head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. }, .. } => refr,
        Rule::Default { refr, args, .. } if args.is_empty() => refr,
        _ => return None,
    };
    while let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } = head {
        head = refr;
    }
    Some(head.span().text().to_owned())
}
