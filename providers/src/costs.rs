//! How long providers took, and at what.

use std::collections::BTreeMap;
use std::time::Duration;

use prost::Message;

use crate::wire::Method;

/// The times are summed, so work that overlaps counts more than once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// From the start of a process to its greeting.
    Launch,
    Schemas,
    /// Validating a provider's configuration, and configuring it.
    Configuration,
    /// The calls about one type of resource or data source, or one function.
    Type(String),
}

/// By the source address of the provider.
pub type Costs = BTreeMap<(String, Work), Cost>;

/// The start of every request about a type or a function.
#[derive(Message)]
struct Named {
    #[prost(string, tag = "1")]
    name: String,
}

impl Work {
    pub(crate) fn of(method: Method, request: &[u8]) -> Self {
        let name = match method {
            Method::SCHEMA | Method::IDENTITY_SCHEMAS => return Self::Schemas,
            Method::VALIDATE_PROVIDER | Method::CONFIGURE => return Self::Configuration,
            Method::MOVE => crate::wire::messages::MoveRequest::decode(request).map(|it| it.target_type_name),
            _ => Named::decode(request).map(|it| it.name),
        };
        Self::Type(name.unwrap_or_default())
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.time += other.time;
    }
}
