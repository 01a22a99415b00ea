//! Why a change to the repository has a root chosen.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use tfwave_core::compare::without_keys;

/// The changes in a root's plan that a branch may account for. Any other was pending before it.
#[derive(Default)]
pub struct Accounted {
    pub instances: BTreeSet<String>,
    /// With no instance keys. Each stands for all its instances.
    pub blocks: BTreeSet<String>,
}

impl Accounted {
    pub fn covers(&self, address: &str) -> bool {
        self.instances.contains(address) || self.blocks.contains(&without_keys(address))
    }
}

/// One reason why a change reaches a root. It displays as a short phrase.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Affected {
    pub route: Route,
    /// The changed file from the current folder, the upstream root, what is in doubt, or what a sweep found.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Own,
    Module,
    File,
    Config,
    Beside,
    Link,
    Doubt,
    /// A saved sweep found something in it.
    Sweep,
    /// Its evaluated configuration differs at the address.
    Change,
}

impl fmt::Display for Affected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.route {
            Route::Own => "has",
            Route::Module => "loads",
            Route::File => "reads",
            Route::Config => "is set up by",
            Route::Beside => "has a provider that may open",
            Route::Link => "depends on",
            Route::Change => "changes",
            Route::Sweep => return f.write_str(&self.cause),
            Route::Doubt => "is in doubt, since",
        };
        write!(f, "{verb} {}", self.cause)
    }
}
