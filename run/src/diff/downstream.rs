//! How far a root's changes reach: to the blocks that read them, to its outputs, and to the roots that read those.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tfwave_core::compare::{Action, Change, Kind, UsedOutputs, without_keys};
use tfwave_loader::{Accounted, some_of};

use super::results::DiffStatus;
use super::revisions::Finding;
use crate::links::{Graph, LinkKind};

/// What the changes of one root reach inside it.
pub(super) struct Reach {
    /// The blocks that change, or whose data may, with no instance keys.
    sources: BTreeSet<String>,
    /// Whether any of its resources may plan differently.
    has_all_resources: bool,
    has_all_outputs: bool,
}

/// A move alone changes nothing that reads the object.
fn has_effect(change: &Change) -> bool {
    change.action != Action::Move || !change.attributes.is_empty()
}

/// The block that `change` is to. That of an import is its target.
fn block_of(change: &Change) -> String {
    without_keys(
        change.address.strip_prefix("import.").filter(|_| change.kind == Kind::Import).unwrap_or(&change.address),
    )
}

impl Reach {
    fn of(finding: &Finding) -> Self {
        let diff = &finding.diff;
        let is_whole = !matches!(diff.status, DiffStatus::Changed | DiffStatus::Same) || finding.doubts_inputs;
        let has = |kinds: &[Kind]| diff.changes.iter().any(|change| kinds.contains(&change.kind));
        let sources = diff.changes.iter().filter(|change| has_effect(change)).map(block_of);
        let is_general =
            has(&[Kind::Backend, Kind::Environment, Kind::Moved, Kind::Provider, Kind::Removed, Kind::Version]);
        Self {
            sources: sources.collect(),
            has_all_resources: is_whole || is_general || !diff.doubts.is_empty(),
            has_all_outputs: is_whole || has(&[Kind::Backend]),
        }
    }

    /// The blocks that read the sources.
    fn readers<'f>(&self, finding: &'f Finding) -> BTreeSet<&'f str> {
        finding.dependencies.readers_of(self.sources.iter().map(String::as_str))
    }

    /// The names of the outputs that may change. `None` if any may.
    fn outputs(&self, finding: &Finding) -> Option<BTreeSet<String>> {
        let mut reached = self.readers(finding);
        if self.has_all_resources {
            reached.extend(finding.dependencies.readers_of(finding.dependencies.blocks()));
        }
        let blocks = reached.into_iter().chain(self.sources.iter().map(String::as_str));
        let names = blocks.filter_map(|block| block.strip_prefix("output.")).map(str::to_owned);
        (!self.has_all_outputs).then(|| names.collect())
    }

    /// The changes in the root's plan that the branch may account for. `None` if it may for any.
    pub fn accounted(&self, finding: &Finding) -> Option<Accounted> {
        let diff = &finding.diff;
        let hides_objects = diff.changes.iter().any(|it| it.kind == Kind::Module && it.action == Action::Remove);
        if self.has_all_resources || hides_objects {
            return None;
        }
        let mut accounted = Accounted::default();
        for change in &diff.changes {
            let addresses = [&change.address].into_iter().chain(&change.previous_address);
            accounted.instances.extend(addresses.cloned());
            if change.kind == Kind::Import || change.has_unknown_instances {
                accounted.blocks.insert(block_of(change));
            }
        }
        accounted.blocks.extend(diff.dependents.iter().cloned());
        Some(accounted)
    }
}

/// Marks as changed each root that reads an output which may change, and lists the dependents in every root.
///
/// `findings` are in the order of the graph's roots. It returns what the changes reach in each.
pub(super) fn follow(graph: &Graph<'_>, findings: &mut [Finding]) -> Vec<Reach> {
    let mut reaches: Vec<_> = findings.iter().map(Reach::of).collect();
    let mut unvisited: VecDeque<_> =
        (0..findings.len()).filter(|&it| findings[it].diff.status != DiffStatus::Same).collect();
    let readers = graph.readers();
    let mut doubts = BTreeMap::new();
    while let Some(upstream) = unvisited.pop_front() {
        let outputs = reaches[upstream].outputs(&findings[upstream]);
        if outputs.as_ref().is_some_and(BTreeSet::is_empty) {
            continue;
        }
        let unplaced = graph.possible_links_to(upstream);
        for (reader, link) in readers[upstream].iter().chain(&unplaced) {
            let finding = &mut findings[*reader];
            let block = without_keys(&link.through);
            let used = match link.kind {
                LinkKind::Dependency => Some(&UsedOutputs::All),
                _ => finding.used_outputs.get(&block),
            };
            let read = match (used, &outputs) {
                _ if !matches!(finding.diff.status, DiffStatus::Same | DiffStatus::Changed) => None,
                (None, _) => None,
                (Some(UsedOutputs::All), None) => Some("the outputs".to_owned()),
                (Some(UsedOutputs::All), Some(changed)) => listed(changed.iter()),
                (Some(UsedOutputs::Named(used)), None) => listed(used.iter()),
                (Some(UsedOutputs::Named(used)), Some(changed)) => listed(used.intersection(changed)),
            };
            let Some(read) = read else { continue };
            let verb = if link.is_certain { "reads" } else { "may read" };
            let source = graph.roots[upstream].label();
            let doubt = format!("{} {verb} {read} of {source}, which may change", link.through);
            doubts.insert((*reader, upstream, link.through.clone()), doubt);
            finding.diff.status = DiffStatus::Changed;
            let reach = &mut reaches[*reader];
            let mut has_grown = reach.sources.insert(block);
            if link.kind == LinkKind::Dependency {
                has_grown |= !reach.has_all_outputs;
                reach.has_all_outputs = true;
                reach.has_all_resources = true;
            }
            unvisited.extend(has_grown.then_some(*reader));
        }
    }
    for ((reader, ..), doubt) in doubts {
        findings[reader].diff.doubts.push(doubt);
    }
    for (finding, reach) in findings.iter_mut().zip(&reaches) {
        let is_dependent = |block: &&str| block.rsplit('.').nth(1) != Some("module");
        finding.diff.dependents = reach.readers(finding).into_iter().filter(is_dependent).map(str::to_owned).collect();
    }
    reaches
}

fn listed<'n>(names: impl Iterator<Item = &'n String>) -> Option<String> {
    some_of(&names.map(|name| format!("output.{name}")).collect::<Vec<_>>())
}
