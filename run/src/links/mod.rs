//! The monorepo as one graph: which roots read which, and which of them a change reaches.

mod affected;
mod changes;
mod deleted;
mod instance;
mod kept_backend;
mod ownership;
mod reads;
mod survey;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use affected::Tracer;
pub use changes::Changes;
pub use deleted::{DeletedRoot, are_owned};
use hashbrown::{HashMap, HashSet};
pub use kept_backend::{KeptBackend, is_public_setting};
pub use ownership::{SharedStates, show_state};
use rayon::prelude::*;
pub use reads::is_path_argument;
use serde::Serialize;
use survey::{StateRead, Survey};
pub use survey::{may_be_any_path, may_be_in_repository};
use tfwave_backends::StateAddress;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::{Inputs, Loader, Repository, Root, reach, some_of};

const PLACING_ADVICE: &str =
    "Give the variables and backend settings in tfwave.toml, which `tfwave roots --suggest` drafts";

/// One way in which a root depends on another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    /// A position in [`Graph::roots`].
    pub upstream: usize,
    pub kind: LinkKind,
    /// The address of the block that makes it.
    pub through: String,
    /// False if the state that is read may be another root's.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    RemoteState,
    TfeOutputs,
    /// A Terragrunt `dependency` whose outputs are read.
    Dependency,
    /// Terragrunt or `after` only puts the upstream root first.
    Order,
}

/// How much a [`Graph`] finds out.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The links among the given roots.
    Given,
    /// Those to the rest of the repository too.
    Upstream,
    /// And the files that each root reads, for [`Graph::affected`].
    Files,
}

pub struct Graph<'r> {
    repository: &'r Repository,
    /// Those that were given, and then any others of the repository.
    pub roots: Vec<Root>,
    /// For each root, sorted.
    pub links: Vec<Vec<Link>>,
    surveys: Vec<Survey>,
    by_state: HashMap<Option<String>, Vec<usize>>,
    /// The roots whose backends say nothing of where their states are, which are in no link.
    unplaced: HashMap<StateAddress, Vec<usize>>,
    /// The roots that read a state of which nothing is known, by what little is. These reads make no link either.
    blank_reads: HashMap<StateAddress, Vec<usize>>,
    /// By real path.
    by_folder: HashMap<PathBuf, Vec<usize>>,
}

impl<'r> Graph<'r> {
    /// Uses the current rayon pool. `workspace` is the one that the command line chooses.
    pub fn new(
        repository: &'r Repository,
        inputs: Inputs,
        roots: &[Root],
        workspace: Option<&str>,
        extent: Extent,
    ) -> Self {
        let arenas = repository.arenas();
        let loader = Loader::new(&arenas, repository, Inputs { expand: true, ..inputs });
        loader.expect(roots);
        let mut graph = Self {
            repository,
            roots: Vec::new(),
            links: Vec::new(),
            surveys: Vec::new(),
            by_state: HashMap::new(),
            unplaced: HashMap::new(),
            blank_reads: HashMap::new(),
            by_folder: HashMap::new(),
        };
        let survey = |root: &Root| Survey::of(repository, &loader, root, extent == Extent::Files);
        graph.add(roots.to_vec(), &survey);
        if extent != Extent::Given && (0..roots.len()).any(|root| graph.looks_outside(root)) {
            let mut others =
                repository.top().and_then(|top| repository.discover(&[top], workspace).ok()).unwrap_or_default();
            let given: HashSet<_> = roots.iter().map(|root| (&root.name, &root.workspace)).collect();
            let folders: HashSet<_> = roots.iter().map(|root| &root.name).collect();
            others.retain(|root| match root.known_workspace() {
                Some(_) => !given.contains(&(&root.name, &root.workspace)),
                None => !folders.contains(&root.name),
            });
            graph.add(others, &survey);
        }
        // Where links set the order of a run, it is safer to have too many.
        for (root, survey) in graph.surveys.iter().enumerate().filter(|_| extent != Extent::Given) {
            for read in survey.remote_states.iter().filter(|read| read.state.is_blank()) {
                graph.blank_reads.entry(read.state.clone()).or_default().push(root);
            }
        }
        graph.links = (0..graph.roots.len()).into_par_iter().map(|root| graph.links_of(root)).collect();
        graph
    }

    fn add(&mut self, roots: Vec<Root>, survey: &(dyn Fn(&Root) -> Survey + Sync)) {
        let surveys: Vec<_> = roots.par_iter().map(survey).collect();
        for (root, survey) in roots.into_iter().zip(surveys) {
            let namesakes = match survey.state.is_blank() {
                true => self.unplaced.entry(survey.state.clone()).or_default(),
                false => self.by_state.entry(survey.state.name().map(str::to_owned)).or_default(),
            };
            namesakes.push(self.roots.len());
            self.by_folder.entry(self.real(&root.folder)).or_default().push(self.roots.len());
            self.roots.push(root);
            self.surveys.push(survey);
        }
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.repository.links.real(path).unwrap_or_else(|_| path.to_owned())
    }

    /// The roots that keep `state`. More than one is a mistake.
    pub fn owners_of(&self, state: &StateAddress) -> Vec<usize> {
        let namesakes = state.name().and_then(|name| self.by_state.get(&Some(name.to_owned()))).into_iter().flatten();
        let owners: Vec<_> = namesakes.copied().filter(|&root| self.surveys[root].state.may_be(state)).collect();
        // A root whose backend cannot be read is taken to own a local state in its folder.
        let beside =
            state.file().filter(|_| owners.is_empty()).and_then(|file| self.by_folder.get(&self.real(file.parent()?)));
        let unreadable =
            beside.into_iter().flatten().copied().filter(|&root| self.surveys[root].state.name().is_none());
        owners.iter().copied().chain(unreadable.filter(|&root| self.surveys[root].state.may_be(state))).collect()
    }

    /// The Terragrunt unit in `folder`, in the workspace of `reader` unless either has one of its own.
    pub fn unit(&self, folder: &Path, reader: usize) -> Option<usize> {
        let is_it = |unit: &&usize| {
            let [unit, reader] = [**unit, reader].map(|root| &self.roots[root]);
            unit.is_wrapped()
                && (unit.workspace == reader.workspace || unit.has_own_workspace || reader.has_own_workspace)
        };
        self.by_folder.get(&self.real(folder))?.iter().find(is_it).copied()
    }

    /// The root in `folder` that has the workspace of `reader` or, if none has, all the roots there.
    fn roots_in(&self, folder: &Path, reader: usize) -> Vec<usize> {
        let all = self.by_folder.get(&self.real(folder)).map_or(&[][..], Vec::as_slice);
        let same = all.iter().find(|&&root| self.roots[root].workspace == self.roots[reader].workspace);
        same.map_or(all, std::slice::from_ref).to_vec()
    }

    /// The roots that read a state which no root is known to own, and which could be `blank`.
    fn possible_readers(&self, blank: &StateAddress) -> impl Iterator<Item = usize> {
        let may_read = |read: &StateRead| read.state.may_be(blank) && self.owners_of(&read.state).is_empty();
        (0..self.roots.len()).filter(move |&root| self.surveys[root].remote_states.iter().any(may_read))
    }

    /// A warning, if links may be missing because the places of some states are not known.
    pub fn doubt(&self) -> Option<Diagnostic> {
        let unplaced = self.unplaced.iter().filter(|(blank, _)| self.possible_readers(blank).next().is_some());
        let in_doubt: BTreeSet<_> = unplaced.chain(&self.blank_reads).flat_map(|(_, roots)| roots).collect();
        let names: Vec<_> = in_doubt.into_iter().map(|&root| self.roots[root].label()).collect();
        let detail = format!(
            "tfwave cannot tell where these roots keep their states, or which states they read: {}. {PLACING_ADVICE}.",
            some_of(&names)?
        );
        Some(Diagnostic::warning(Code::LinksMayBeMissing, detail))
    }

    fn looks_outside(&self, root: usize) -> bool {
        let survey = &self.surveys[root];
        survey.remote_states.iter().any(|read| self.owners_of(&read.state).is_empty())
            || self.roots[root].after.iter().any(|folder| self.roots_in(folder, root).is_empty())
            || survey
                .watched
                .dependencies
                .keys()
                .chain(&self.roots[root].predecessors)
                .any(|folder| self.unit(folder, root).is_none())
    }

    fn links_of(&self, root: usize) -> Vec<Link> {
        let survey = &self.surveys[root];
        let mut links = Vec::new();
        for StateRead { address, kind, state } in &survey.remote_states {
            let mut owners = self.owners_of(state);
            let is_certain = owners.len() == 1;
            if owners.is_empty() && !self.blank_reads.contains_key(state) {
                let candidates = self.by_state.iter().filter(|(name, _)| name.is_none() || state.name().is_none());
                owners.extend(
                    candidates.flat_map(|(_, roots)| roots).filter(|&&it| self.surveys[it].state.may_be(state)),
                );
            }
            let link = |upstream| Link { upstream, kind: *kind, through: address.clone(), is_certain };
            links.extend(owners.into_iter().filter(|&owner| owner != root).map(link));
        }
        let read = survey.watched.dependencies.iter().map(|(folder, block)| (folder, LinkKind::Dependency, &**block));
        let ordered =
            self.roots[root].predecessors.iter().filter(|folder| !survey.watched.dependencies.contains_key(*folder));
        for (folder, kind, through) in read.chain(ordered.map(|folder| (folder, LinkKind::Order, "dependencies"))) {
            links.extend(self.unit(folder, root).map(|upstream| Link {
                upstream,
                kind,
                through: through.to_owned(),
                is_certain: true,
            }));
        }
        let after =
            self.roots[root].after.iter().flat_map(|folder| self.roots_in(folder, root)).filter(|&it| it != root);
        links.extend(after.map(|upstream| Link {
            upstream,
            kind: LinkKind::Order,
            through: "after".to_owned(),
            is_certain: true,
        }));
        links.sort_unstable();
        links.dedup();
        links
    }

    /// Whether some root could not be surveyed in full, and so may have links that are not listed.
    pub fn has_gaps(&self) -> bool {
        !self.blank_reads.is_empty() || self.surveys.iter().any(|survey| survey.watched.doubt.is_some())
    }

    /// The roots in sets that no link leaves, each sorted.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut neighbours = vec![Vec::new(); self.roots.len()];
        for (root, link) in
            self.links.iter().enumerate().flat_map(|(root, links)| links.iter().map(move |it| (root, it)))
        {
            neighbours[root].push(link.upstream);
            neighbours[link.upstream].push(root);
        }
        let mut is_seen = vec![false; neighbours.len()];
        let mut groups: Vec<_> = (0..neighbours.len()).map(|root| reach(root, &neighbours, &mut is_seen)).collect();
        groups.retain(|group| !group.is_empty());
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups
    }

    /// `roots` and all that they surely read, at any distance. Sorted.
    pub fn with_upstream(&self, roots: impl Iterator<Item = usize>) -> Vec<usize> {
        let before = self.certain_upstreams();
        let mut is_seen = vec![false; self.roots.len()];
        let mut all: Vec<_> = roots.flat_map(|root| reach(root, &before, &mut is_seen)).collect();
        all.sort_unstable();
        all
    }

    /// Whether `root` reads the outputs of any root, which need not be known.
    pub fn has_upstream(&self, root: usize) -> bool {
        let survey = &self.surveys[root];
        !survey.remote_states.is_empty() || !survey.watched.dependencies.is_empty()
    }

    /// For each root, whether it is one of `roots` or may be read by one, at any distance.
    pub fn leads_to(&self, roots: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut is_seen = vec![!self.blank_reads.is_empty() || !self.unplaced.is_empty(); self.roots.len()];
        let before: Vec<Vec<_>> =
            self.links.iter().map(|links| links.iter().map(|link| link.upstream).collect()).collect();
        roots.for_each(|root| _ = reach(root, &before, &mut is_seen));
        is_seen
    }

    /// For each root, those that have a link by which they read its outputs.
    pub fn readers(&self) -> Vec<Vec<(usize, Link)>> {
        let mut readers = vec![Vec::new(); self.roots.len()];
        for (root, links) in self.links.iter().enumerate() {
            for link in links.iter().filter(|link| link.kind != LinkKind::Order) {
                readers[link.upstream].push((root, link.clone()));
            }
        }
        readers
    }

    /// The roots that may read the outputs of `upstream` with no link, since too little is known of either's state.
    pub fn possible_links_to(&self, upstream: usize) -> Vec<(usize, Link)> {
        let state = &self.surveys[upstream].state;
        let blind = self.blank_reads.iter().filter(|(read, _)| read.may_be(state)).flat_map(|(_, readers)| readers);
        let mut readers: BTreeSet<_> = blind.copied().collect();
        if state.is_blank() {
            readers.extend(self.possible_readers(state));
        }
        readers.remove(&upstream);
        let links_of = |reader: usize| {
            let reads = self.surveys[reader].remote_states.iter();
            let open = reads.filter(|read| read.state.may_be(state) && self.owners_of(&read.state).is_empty());
            open.map(move |read| {
                (reader, Link { upstream, kind: read.kind, through: read.address.clone(), is_certain: false })
            })
        };
        readers.into_iter().flat_map(links_of).collect()
    }

    /// For each root, those whose outputs it surely reads.
    pub fn certain_upstreams(&self) -> Vec<Vec<usize>> {
        let is_read = |link: &&Link| link.is_certain && link.kind != LinkKind::Order;
        self.links.iter().map(|links| links.iter().filter(is_read).map(|link| link.upstream).collect()).collect()
    }
}
