//! The variables that a workspace keeps on the server, in HCP Terraform's order of precedence.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;
use tfwave_fetch::http::escape;

use super::{Answers, Hosted, Record};
use crate::access::Expiring;
use crate::backend::Config;
use crate::error::{Error, ErrorKind};

/// A variable of a workspace, or of a variable set that applies to it.
#[derive(Clone)]
pub struct WorkspaceVariable {
    pub name: String,
    pub category: VariableCategory,
    /// `None` if it is sensitive, since the server then withholds it.
    pub value: Option<String>,
    /// Whether the value is an expression, and not a plain string.
    pub is_hcl: bool,
    /// Whether it is from a priority set, and so outranks the command line.
    pub has_priority: bool,
    /// The name of its variable set.
    pub set: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VariableCategory {
    Terraform,
    Env,
}

/// How a set comes to apply to a workspace, from the widest way to the narrowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Global,
    OrganizationsForProject,
    OrganizationsForWorkspace,
    ProjectsForProject,
    ProjectsForWorkspace,
}

struct Set<'j> {
    id: &'j str,
    name: &'j str,
    has_priority: bool,
    reach: Reach,
}

impl<'j> Set<'j> {
    fn new(set: &'j Json, workspace: &Record) -> Option<Self> {
        let attributes = &set["attributes"];
        let relationships = &set["relationships"];
        let is_for = |relationship: &str, id: &str| {
            relationships[relationship]["data"].as_array().into_iter().flatten().any(|target| target["id"] == id)
        };
        let has_priority = attributes["priority"] == true;
        let is_for_project = workspace.project.as_deref().is_some_and(|project| is_for("projects", project));
        // A set that applies in both ways takes the stronger, which for a priority set is the wider.
        let is_for_workspace = is_for("workspaces", &workspace.id) && !(has_priority && is_for_project);
        let reach = match (relationships["parent"]["data"]["type"] == "projects", is_for_workspace) {
            _ if attributes["global"] == true => Reach::Global,
            (false, false) => Reach::OrganizationsForProject,
            (false, true) => Reach::OrganizationsForWorkspace,
            (true, false) => Reach::ProjectsForProject,
            (true, true) => Reach::ProjectsForWorkspace,
        };
        Some(Self { id: set["id"].as_str()?, name: attributes["name"].as_str()?, has_priority, reach })
    }
}

impl Hosted {
    pub fn variables(&self, config: &Config<'_>) -> Result<Option<Vec<WorkspaceVariable>>, Error> {
        if self.record.runs_locally {
            return Ok(None);
        }
        let list = |what: &str, path: String| {
            let ask = || self.api.list(what, &path, "").map(Arc::new).map(Expiring::never);
            config.shared.get::<Answers>().lists.get(&config.env, (self.api.clone(), path.clone()), ask)
        };
        let workspace = format!("workspaces/{}", escape(&self.record.id));
        let own = list("its variables", format!("{workspace}/vars"))?;
        let sets = list("its variable sets", format!("{workspace}/varsets"))?;
        let sets: Option<Vec<_>> = sets.iter().map(|set| Set::new(set, &self.record)).collect();
        let (mut priority, mut ordinary): (Vec<_>, Vec<_>) =
            sets.ok_or_else(malformed)?.into_iter().partition(|set| set.has_priority);
        priority.sort_by_key(|set| (set.reach, set.name));
        ordinary.sort_by_key(|set| (std::cmp::Reverse(set.reach), set.name));

        let mut variables = Vec::new();
        for set in priority.iter().map(Some).chain([None]).chain(ordinary.iter().map(Some)) {
            let items = match set {
                Some(set) => list("its variable sets", format!("varsets/{}/relationships/vars", escape(set.id)))?,
                None => Arc::clone(&own),
            };
            for item in items.iter() {
                variables.push(variable(item, set)?);
            }
        }
        let mut seen = HashSet::new();
        variables.retain(|variable| seen.insert((variable.category, variable.name.clone())));
        Ok(Some(variables))
    }
}

fn variable(item: &Json, set: Option<&Set<'_>>) -> Result<WorkspaceVariable, Error> {
    #[derive(Deserialize)]
    struct Attributes {
        key: String,
        value: Option<String>,
        category: VariableCategory,
        hcl: Option<bool>,
        sensitive: Option<bool>,
    }

    let Attributes { key, value, category, hcl, sensitive } =
        Attributes::deserialize(&item["attributes"]).map_err(|_| malformed())?;
    Ok(WorkspaceVariable {
        name: key,
        category,
        value: (sensitive != Some(true)).then(|| value.unwrap_or_default()),
        is_hcl: hcl == Some(true),
        has_priority: set.is_some_and(|set| set.has_priority),
        set: set.map(|set| set.name.to_owned()),
    })
}

fn malformed() -> Error {
    Error::new(ErrorKind::Unreadable, "Its variables are not in the form that the API has.")
}
