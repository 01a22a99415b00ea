//! Comparing two revisions of a root's configuration, with no provider, state or credentials.
//!
//! Each revision is evaluated to a set of *entries*: one for each resource instance, output, provider configuration
//! and so on. An unknown in an entry carries a *term*, which says how it is made, and two unknowns are the same if
//! their terms are. The engine must have expanded both revisions without an error.
//!
//! Where the entries agree, a second, stricter look is taken: see [`instances::Trust`] and [`assumptions`].

mod assumptions;
mod bodies;
mod dependencies;
mod differences;
mod entries;
mod expressions;
mod instances;
mod loops;
mod moves;
mod providers;
mod secrets;
mod show;
mod state_reads;
mod terms;
mod touched;
mod variables;

use std::collections::BTreeMap;

use assumptions::Assumptions;
pub use dependencies::Dependencies;
use entries::Configuration;
use instances::{Evaluation, Trust};
use moves::Moves;
use serde::Serialize;
pub use state_reads::UsedOutputs;
pub use terms::Term;
use terms::{Form, Terms};
use touched::Touched;

use crate::arena::Arena;
use crate::host::{Files, Syntax};
use crate::id::Table;
use crate::ir::{ModuleTree, VariableId};
use crate::job::Given;
use crate::value::Value;

/// One revision of one root.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub tree: &'a ModuleTree<'a>,
    pub variables: Table<'a, VariableId, Option<Given<'a>>>,
    /// Whether a server may give the root's variables other values.
    pub has_server_variables: bool,
    /// `None` if only the backend could name it.
    pub workspace: Option<&'a str>,
    pub files: &'a dyn Files,
    pub syntax: &'a dyn Syntax,
    /// What loading has settled, such as the backend: the kind and address of each, and an object with no unknowns.
    pub settings: &'a [(Kind, &'a str, Value<'a>)],
}

/// What differs at one address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub kind: Kind,
    /// For a block whose instances are unknown, that of the block.
    pub address: String,
    /// For a move.
    pub previous_address: Option<String>,
    pub action: Action,
    /// Whether it stands for any instance of its block, since a `count` or `for_each` is unknown.
    pub has_unknown_instances: bool,
    /// For an addition or a removal, all that is set.
    pub attributes: Vec<AttributeChange>,
}

/// What a [`Change`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An instance of a resource, a data source, an ephemeral resource or an action.
    Resource,
    Output,
    /// A call's `depends_on`, its unknown `count` or `for_each`, or all of it if the module is missing.
    Module,
    Import,
    Removed,
    Moved,
    Check,
    /// A rule that a variable may break, or a root's need of a value.
    Variable,
    Provider,
    /// A provider's version, or that of Terraform itself.
    Version,
    Backend,
    /// The variables that `tfwave.toml` or Terragrunt adds to the root's environment.
    Environment,
}

/// In the order in which reports list them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Remove,
    Change,
    Move,
    Add,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttributeChange {
    /// Such as `tags.Name` or `rule[0].port`.
    pub path: String,
    /// `None` where it is not set, and on both sides if it is sensitive.
    pub before: Option<Shown>,
    pub after: Option<Shown>,
    pub is_sensitive: bool,
}

/// A value with no secret in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shown {
    /// In Terraform's syntax, on one line.
    pub text: String,
    /// As JSON, in which each unknown is a string that holds its expression.
    pub json: String,
    pub is_known: bool,
}

/// What evaluating a revision has shown of its dealings with the world outside it.
#[derive(Default)]
pub struct Contacts<'a> {
    /// Each argument that goes to a provider's program or to a missing module, by name. Either may open files.
    pub handed_on: Vec<(&'a str, Value<'a>)>,
    /// Whether a function reads a file whose path is unknown.
    pub reads_unknown_file: bool,
    /// By the address of each data source that reads another root's outputs, with no instance keys.
    pub used_outputs: BTreeMap<String, UsedOutputs>,
    /// The addresses of the module instances that could not be loaded.
    pub missing_modules: Vec<String>,
    /// False if a limit has kept part of either revision from being evaluated, so that nothing is known.
    pub is_whole: bool,
}

pub struct Comparison<'a> {
    pub changes: Vec<Change>,
    /// Each says why the two revisions may plan differently, in a way that `changes` do not show.
    pub doubts: Vec<String>,
    /// Those of the later revision.
    pub contacts: Contacts<'a>,
}

/// A revision, evaluated.
#[derive(Default)]
struct Evaluated<'a> {
    configuration: Configuration<'a>,
    assumptions: Assumptions,
    contacts: Contacts<'a>,
    has_trusted: bool,
    is_cut_short: bool,
}

fn evaluate<'t, 'a>(
    arena: &'t Arena<'a>,
    terms: &mut Terms<'t, 'a>,
    revision: Option<&Revision<'a>>,
    moves: Option<&Moves<'_, 'a>>,
    trust: Trust,
    touched: Option<&Touched<'a>>,
) -> Evaluated<'a> {
    let Some(revision) = revision else { return Evaluated::default() };
    let mut evaluation = Evaluation::new(arena, terms, revision, moves, trust);
    let configuration = evaluation.configuration(touched);
    evaluation.assume_encryption_keys();
    let Evaluation { assumptions, handed_on, reads_unknown_file, has_trusted, is_cut_short, .. } = evaluation;
    let missing_modules = configuration.missing_modules.iter().map(ToString::to_string).collect();
    let contacts = Contacts {
        handed_on,
        reads_unknown_file,
        used_outputs: BTreeMap::new(),
        missing_modules,
        is_whole: !is_cut_short,
    };
    Evaluated { configuration, assumptions, contacts, has_trusted, is_cut_short }
}

/// The changes between the two revisions, and each as it was evaluated.
fn look<'a>(
    arena: &Arena<'a>,
    [before, after]: [Option<&Revision<'a>>; 2],
    trust: Trust,
    touched: Option<&Touched<'a>>,
) -> (Vec<Change>, [Evaluated<'a>; 2]) {
    let mut terms = Terms::new(arena);
    let later = evaluate(arena, &mut terms, after, None, trust, touched);
    let moves = Moves::new(after.map(|after| after.tree), &later.configuration);
    let earlier = evaluate(arena, &mut terms, before, Some(&moves), trust, touched);
    let changes = match earlier.is_cut_short || later.is_cut_short {
        true => Vec::new(),
        false => differences::between(arena, &earlier.configuration, &later.configuration, &moves),
    };
    drop(moves);
    (changes, [earlier, later])
}

/// A revision is `None` if it does not have the root. With no changes, no doubts and nothing left out, the two plan the same, given
/// the same state, data and inputs, and the same files wherever [`Contacts`] lead.
///
/// If the revisions differ only in their code, the `dependencies` of the later one let it pass over what the edit cannot
/// reach. The contacts of a root that has changes are then only those of the rest.
pub fn compare<'a>(
    arena: &Arena<'a>,
    before: Option<&Revision<'a>>,
    after: Option<&Revision<'a>>,
    dependencies: Option<&Dependencies>,
) -> Comparison<'a> {
    let touched = before
        .zip(after)
        .zip(dependencies)
        .and_then(|((before, after), graph)| Touched::between(before.tree, after.tree, graph));
    let in_part = touched.map(|touched| look(arena, [before, after], Trust::Configuration, Some(&touched)));
    let (mut changes, [mut earlier, mut later]) = in_part
        .filter(|(changes, _)| !changes.is_empty())
        .unwrap_or_else(|| look(arena, [before, after], Trust::Configuration, None));
    let mut contacts = std::mem::take(&mut later.contacts);
    contacts.used_outputs = state_reads::used_outputs(&later.configuration);
    let mut doubts = Vec::new();
    let mut missing = std::mem::take(&mut earlier.contacts.missing_modules);
    missing.extend_from_slice(&contacts.missing_modules);
    for change in changes.iter().filter(|change| change.kind == Kind::Module && missing.contains(&change.address)) {
        doubts.push(format!("the source of {} is not to be had, so its resources cannot be compared", change.address));
    }
    if changes.is_empty() && (earlier.has_trusted || later.has_trusted) && !(earlier.is_cut_short || later.is_cut_short)
    {
        (changes, [earlier, later]) = look(arena, [before, after], Trust::Nothing, None);
    }
    contacts.is_whole = !earlier.is_cut_short && !later.is_cut_short;
    if let Some((before, after)) = before.zip(after).filter(|_| changes.is_empty() && contacts.is_whole) {
        earlier.assumptions.add_facts_of(before.tree);
        later.assumptions.add_facts_of(after.tree);
        doubts.extend(earlier.assumptions.differences(&later.assumptions));
    }
    Comparison { changes, doubts, contacts }
}

/// The contacts of a revision that there is no need to compare.
pub fn contacts<'a>(arena: &Arena<'a>, revision: &Revision<'a>) -> Contacts<'a> {
    let evaluated = evaluate(arena, &mut Terms::new(arena), Some(revision), None, Trust::Configuration, None);
    let used_outputs = state_reads::used_outputs(&evaluated.configuration);
    Contacts { used_outputs, ..evaluated.contacts }
}

/// `module.a.aws_vpc.b` for `module.a["x"].aws_vpc.b[0]`. A provider's address keeps its source.
pub fn without_keys(address: &str) -> String {
    let mut block = String::with_capacity(address.len());
    let mut rest = address;
    while let Some((name, key)) = rest.split_once('[') {
        let mut is_escaped = false;
        let is_closing_quote = |it: char| {
            let closes = it == '"' && !is_escaped;
            is_escaped = it == '\\' && !is_escaped;
            closes
        };
        let quoted = key.strip_prefix('"').and_then(|text| text.find(is_closing_quote)).map_or(0, |end| end + 2);
        let end = key[quoted..].find(']').map_or(key.len(), |at| quoted + at + 1);
        let is_source = name.rsplit('.').next() == Some("provider") && key[..end].contains('/');
        block.push_str(if is_source { &rest[..name.len() + 1 + end] } else { name });
        rest = &key[end..];
    }
    block + rest
}
