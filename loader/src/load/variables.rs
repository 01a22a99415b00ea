//! The values given for a root's variables.

use std::path::Path;

use tfwave_core::diagnostic::{Diagnostic, Place};
use tfwave_core::id::{Id, Table};
use tfwave_core::ir::{Module, SourceFile, Span, Variable, VariableId};
use tfwave_core::job::{Given, Locate};
use tfwave_core::value::{Type, Value};

use super::{Loading, VariableFlag};
use crate::config::to_value;
use crate::disk::{Kind, place_after, private_place};
use crate::{lower, terragrunt};

/// More would bury the plan when many roots share one file.
const MAX_UNDECLARED_NAMES: usize = 5;

/// Only the winning offer is read, so a mistake in one that is overridden is no error.
#[derive(Clone, Copy)]
enum Offer<'o, 'a> {
    Text(&'o str),
    Toml(&'o toml::Value),
    /// One of Terragrunt's `inputs`.
    Input(Value<'a>),
    Assigned(Value<'a>, Assignment<'a>),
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

impl<'a> Loading<'_, '_, 'a> {
    /// Goes from the weakest source to the strongest.
    pub(super) fn variables(&mut self, module: &'a Module<'a>) -> Table<'a, VariableId, Option<Given<'a>>> {
        let (loader, root, declared) = (self.loader, self.root, module.declared.variables);
        let cli_args = self.cli_args();
        let mut offers = Offers { declared, latest: vec![None; declared.len()] };
        let (unit, listing) = (self.unit, self.listing());
        let inputs = unit
            .iter()
            .flat_map(|unit| declared.rows.iter().filter_map(|it| Some((it.name, unit.inputs.get(it.name)?))));
        for (name, input) in inputs.clone() {
            offers.add(name, input.as_str().map_or(Offer::Input(input), Offer::Text));
        }
        let exported = root.env.iter().filter_map(|(name, text)| Some((name.strip_prefix("TF_VAR_")?, &**text)));
        for (name, text) in loader.repository.environment.with_prefix("TF_VAR_").chain(exported) {
            offers.add(name, Offer::Text(text));
        }
        let standard = ["terraform.tfvars", "terraform.tfvars.json"].into_iter().filter(|name| listing.has(name));
        let automatic = (listing.entries.iter())
            .filter(|entry| entry.kind != Kind::Folder)
            .filter(|entry| entry.ends_with(".auto.tfvars") || entry.ends_with(".auto.tfvars.json"))
            .map(|entry| Path::new(&entry.name));
        standard.for_each(|name| self.offer_file(&mut offers, Path::new(name)));
        // Terragrunt puts the null inputs in a file, whose name comes before those of other automatic files.
        inputs.filter(|(_, input)| input.is_null()).for_each(|(name, null)| _ = offers.add(name, Offer::Input(null)));
        for path in automatic.chain(root.settings.var_files.iter().map(Path::new)) {
            self.offer_file(&mut offers, path);
        }
        for (name, value) in &root.settings.vars {
            offers.add(name, Offer::Toml(value));
        }
        let extra = unit.iter().flat_map(|unit| &unit.arguments.variables);
        for flag in cli_args.variables.iter().chain(extra).chain(&loader.inputs.variables) {
            match flag {
                VariableFlag::Value { name, text } => drop(offers.add(name, Offer::Text(text))),
                VariableFlag::File(path) => self.offer_file(&mut offers, path),
            }
        }
        let arena = self.arena;
        let given = declared.rows.iter().zip(offers.latest).map(|(variable, offer)| self.accept(variable, offer?));
        Table::new(arena.collect(given))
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
        self.diagnostics.push(Diagnostic::warning("Value for an undeclared variable", detail).at(first.place()));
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
            Offer::Toml(value) => to_value(self.arena, value),
            Offer::Input(value) => terragrunt::as_variable(self.arena, value, is_primitive),
        };
        Some(Given { value, place: None })
    }

    /// The value of `text` as HCL. Errors are reported in a file called `name`.
    pub(super) fn expression(&mut self, name: &str, text: &str) -> Option<Value<'a>> {
        lower::constant(self.arena, text).map_err(|error| self.diagnostics.push(error.at(place_after(name, "")))).ok()
    }
}
