//! The values given for a root's variables.

use std::path::Path;

use tfwave_backends::WorkspaceVariable;
use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_core::id::{Id, Table};
use tfwave_core::ir::{Module, SourceFile, Span, Variable, VariableId};
use tfwave_core::job::{Given, Locate};
use tfwave_core::value::{Cause, Outside, Type, Value};

use super::workspace_variables::{WorkspaceVariables, withheld};
use super::{Handover, Loading};
use crate::config::{UNKNOWN_WORKSPACE, needs_workspace, to_value};
use crate::disk::{Kind, place_after, private_place};
use crate::lower;
use crate::terraform_flags::VariableFlag;

/// More would bury the plan when many roots share one file.
const MAX_UNDECLARED_NAMES: usize = 5;

/// Only the winning offer is read, so a mistake in one that is overridden is no error.
#[derive(Clone, Copy)]
enum Offer<'o, 'a> {
    Text(&'o str),
    Toml(&'o toml::Value),
    /// It depends on the workspace, which is not known.
    Unknown,
    /// From the root's wrapper.
    Input(Value<'a>),
    Assigned(Value<'a>, Assignment<'a>),
    Workspace(&'o WorkspaceVariable),
}

/// Where a file sets a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Assignment<'a> {
    file: SourceFile<'a>,
    span: Span,
}

impl Locate for Assignment<'_> {
    fn place(&self) -> Place {
        private_place(&self.file, self.span)
    }
}

struct Offers<'o, 'a> {
    declared: Table<'a, VariableId, Variable<'a>>,
    latest: Vec<Option<Offer<'o, 'a>>>,
}

impl<'o, 'a> Offers<'o, 'a> {
    /// False if no variable has that name.
    fn add(&mut self, name: &str, offer: Offer<'o, 'a>) -> bool {
        let id = self.declared.find(name, |variable| variable.name);
        id.inspect(|id| self.latest[id.index()] = Some(offer)).is_some()
    }
}

impl<'l, 'a> Loading<'l, '_, 'a> {
    /// For a root that Terraform would run on this machine.
    pub(super) fn variables(&mut self, module: &'a Module<'a>) -> Table<'a, VariableId, Option<Given<'a>>> {
        self.variables_with(module, None)
    }

    /// Goes from the weakest source to the strongest. The order differs for a root that would run on a `server`.
    pub(super) fn variables_with(
        &mut self,
        module: &'a Module<'a>,
        server: Option<&WorkspaceVariables>,
    ) -> Table<'a, VariableId, Option<Given<'a>>> {
        let root = self.root;
        let declared = module.declared.variables;
        let cli_args = self.cli_args();
        let mut offers = Offers { declared, latest: vec![None; declared.len()] };
        let (priority, ordinary): (Vec<_>, Vec<_>) =
            server.iter().flat_map(|server| &server.terraform).partition(|variable| variable.has_priority);
        if let Some(server) = server {
            for variable in &server.environment {
                if let Some(name) = variable.name.strip_prefix("TF_VAR_") {
                    offers.add(name, variable.value.as_deref().map_or(Offer::Workspace(variable), Offer::Text));
                }
            }
            self.offer_automatic_files(&mut offers);
            // The user's own value stands in for one that is withheld, even from a priority set.
            for variable in ordinary.iter().chain(&priority) {
                offers.add(&variable.name, Offer::Workspace(variable));
            }
            self.offer_environment(&mut offers);
            self.offer_flags(&mut offers, &server.flags);
        } else {
            self.offer_environment(&mut offers);
            self.offer_automatic_files(&mut offers);
        }
        for path in &root.settings.var_files {
            match path.contains(UNKNOWN_WORKSPACE) {
                true => offers.latest.fill(Some(Offer::Unknown)),
                false => self.offer_file(&mut offers, Path::new(path)),
            }
        }
        for (name, value) in &root.settings.vars {
            offers.add(name, if needs_workspace(value) { Offer::Unknown } else { Offer::Toml(value) });
        }
        let extra = self.handover.map_or(&[][..], |handover| &handover.flags().variables);
        for flags in [&cli_args.variables, extra, &self.loader.inputs.variables] {
            self.offer_flags(&mut offers, flags);
        }
        for variable in priority.iter().filter(|variable| variable.value.is_some()) {
            offers.add(&variable.name, Offer::Workspace(variable));
        }
        let arena = self.arena;
        let given = declared.rows.iter().zip(offers.latest).map(|(variable, offer)| self.accept(variable, offer?));
        Table::new(arena.collect(given))
    }

    /// A wrapper passes its inputs in the environment too.
    fn offer_environment<'o>(&self, offers: &mut Offers<'o, 'a>)
    where
        'l: 'o,
        'a: 'o,
    {
        for (name, input) in self.inputs(offers.declared) {
            offers.add(name, input.as_str().map_or(Offer::Input(input), Offer::Text));
        }
        let exported = self.root.env.iter().filter_map(|(name, text)| Some((name.strip_prefix("TF_VAR_")?, &**text)));
        for (name, text) in self.loader.repository.environment.with_prefix("TF_VAR_").chain(exported) {
            offers.add(name, if text.contains(UNKNOWN_WORKSPACE) { Offer::Unknown } else { Offer::Text(text) });
        }
    }

    fn inputs(&self, declared: Table<'a, VariableId, Variable<'a>>) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let given = move |handover: &'l dyn Handover<'a>| {
            declared.rows.iter().filter_map(|it| Some((it.name, handover.input(it.name)?)))
        };
        self.handover.into_iter().flat_map(given)
    }

    fn offer_automatic_files(&mut self, offers: &mut Offers<'_, 'a>) {
        let listing = self.listing();
        for name in ["terraform.tfvars", "terraform.tfvars.json"].into_iter().filter(|name| listing.has(name)) {
            self.offer_file(offers, Path::new(name));
        }
        // A wrapper puts the null inputs in a file, whose name comes before those of other automatic files.
        for (name, null) in self.inputs(offers.declared).filter(|(_, input)| input.is_null()) {
            offers.add(name, Offer::Input(null));
        }
        for entry in listing.entries.iter().filter(|entry| entry.kind != Kind::Folder) {
            if entry.ends_with(".auto.tfvars") || entry.ends_with(".auto.tfvars.json") {
                self.offer_file(offers, Path::new(&entry.name));
            }
        }
    }

    fn offer_flags<'o>(&mut self, offers: &mut Offers<'o, 'a>, flags: &'o [VariableFlag]) {
        for flag in flags {
            match flag {
                VariableFlag::Value { name, text } => drop(offers.add(name, Offer::Text(text))),
                VariableFlag::File(path) => self.offer_file(offers, path),
            }
        }
    }

    fn offer_file(&mut self, offers: &mut Offers<'_, 'a>, path: &Path) {
        let mut undeclared = Vec::new();
        for (name, value, assignment) in self.assignments(path) {
            if !offers.add(name, Offer::Assigned(value, assignment)) {
                undeclared.push((name, assignment));
            }
        }
        let Some((_, first)) = undeclared.first() else { return };
        let mut names: Vec<_> =
            undeclared.iter().take(MAX_UNDECLARED_NAMES).map(|(name, _)| format!("{name:?}")).collect();
        if undeclared.len() > names.len() {
            names.push(format!("and {} more", undeclared.len() - names.len()));
        }
        let detail = format!("{} sets {}, which this root does not declare.", path.display(), names.join(", "));
        self.diagnostics.push(Diagnostic::warning(Code::ValueForUndeclaredVariable, detail).at(first.place()));
    }

    /// What the file at `path`, from the root, assigns. Nothing if it has errors, which are reported.
    pub(super) fn assignments(&mut self, path: &Path) -> Vec<(&'a str, Value<'a>, Assignment<'a>)> {
        let name = self.arena.str(&path.to_string_lossy());
        let read = self.read_text(path, name).map_err(|error| vec![*error]).and_then(|text| {
            let file = SourceFile { name, text: self.arena.str(&text) };
            let assignments = lower::assignments(self.arena, &file)?;
            Ok(assignments.into_iter().map(|(name, value, span)| (name, value, Assignment { file, span })).collect())
        });
        read.unwrap_or_else(|errors| {
            self.diagnostics.extend(errors);
            Vec::new()
        })
    }

    fn accept(&mut self, variable: &Variable<'a>, offer: Offer<'_, 'a>) -> Option<Given<'a>> {
        let constraint = variable.constraint.unwrap_or(&Type::String);
        let is_primitive = matches!(constraint, Type::String | Type::Number | Type::Bool);
        let value = match offer {
            Offer::Assigned(value, assignment) => {
                return Some(Given { value, place: Some(self.arena.alloc(assignment)) });
            }
            Offer::Text(text) if is_primitive => self.arena.string(text),
            Offer::Text(text) => self.expression(&format!("<value for var.{}>", variable.name), text)?,
            Offer::Workspace(kept) => match &kept.value {
                Some(text) if kept.is_hcl => self.expression(&format!("<workspace's var.{}>", variable.name), text)?,
                Some(text) => self.arena.string(text),
                None => {
                    let name = variable.name;
                    let remedy = format!("Give var.{name} with --var, --var-file, TF_VAR_{name} or tfwave.toml.");
                    self.diagnostics.push(withheld(kept, &remedy));
                    return None;
                }
            },
            Offer::Unknown => {
                let lacking = Outside::Lacking { cause: Cause::Workspace, name: "terraform.workspace" };
                self.arena.from_outside(self.arena.unknown(&Type::Any), lacking)
            }
            Offer::Toml(value) => to_value(self.arena, value),
            Offer::Input(value) => self.handover?.received(self.arena, value, is_primitive),
        };
        Some(Given { value, place: None })
    }

    /// The value of `text` as HCL. Errors are reported in a file called `name`.
    pub(super) fn expression(&mut self, name: &str, text: &str) -> Option<Value<'a>> {
        lower::constant(self.arena, text).map_err(|error| self.diagnostics.push(error.at(place_after(name, "")))).ok()
    }
}
